#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/scan.h>

int main() {
    thrust::device_vector<int> values(20000, 3);
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    printf("%d %d\n", (int)values[0], (int)values.back());
}
