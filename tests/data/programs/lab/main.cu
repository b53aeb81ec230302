#include <cstdlib>

#include "lab.h"

__global__ void apply(int *out, int slot) {
    int own[4] = {1, 2, 3, 4};
    out[threadIdx.x] = scale(own[threadIdx.x], slot);
}

int main(int argc, char **argv) {
    int ten = 10, *values;
    cudaMemcpyToSymbol(factor, &ten, sizeof ten);
    cudaMallocManaged(&values, 4 * sizeof(int));
    apply<<<1, 4>>>(values, argc > 1 ? atoi(argv[1]) : 0);
    cudaThreadSynchronize();
    report(GREETING, values, 4);
}
