// An error inside a kernel outlives every later call. sticky.txt is an H100's output.
#include <cassert>
#include <cstdio>

#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))

__global__ void insist(int value) {
    assert(value == 1);
}

int main() {
    int *device, host = 0;
    cudaDeviceProp properties;
    cudaEvent_t event;
    cudaMalloc(&device, 4);
    cudaEventCreate(&event);
    insist<<<1, 1>>>(2);
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMemcpy(device, &host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaEventRecord(event));
    SHOW(cudaFree(device));
    SHOW(cudaMalloc(&device, 4));
    SHOW(cudaGetDeviceCount(&host));
    SHOW(cudaGetDevice(&host));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    insist<<<1, 1>>>(1);
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceReset());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&device, 4));
}
