// A whole program: counts the letters of a text, with one histogram per block in shared memory.
#include <stdio.h>

#define LETTERS 26

__global__ void histogram(const char *text, int length, int *totals) {
    __shared__ int counts[LETTERS];
    if (threadIdx.x < LETTERS) counts[threadIdx.x] = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < length && text[i] >= 'a' && text[i] <= 'z') atomicAdd(&counts[text[i] - 'a'], 1);
    __syncthreads();
    if (threadIdx.x < LETTERS) atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}

int main() {
    const char text[] = "the quick brown fox jumps over the lazy dog";
    int totals[LETTERS];
    char *device_text;
    int *device_totals;
    cudaMalloc(&device_text, sizeof text);
    cudaMalloc(&device_totals, sizeof totals);
    cudaMemcpy(device_text, text, sizeof text, cudaMemcpyHostToDevice);
    cudaMemset(device_totals, 0, sizeof totals);
    histogram<<<2, 32>>>(device_text, sizeof text, device_totals);
    cudaMemcpy(totals, device_totals, sizeof totals, cudaMemcpyDeviceToHost);
    cudaFree(device_text);
    cudaFree(device_totals);

    printf("letters that repeat in \"%s\":", text);
    for (int letter = 0; letter < LETTERS; letter++)
        if (totals[letter] > 1) printf(" %c=%d", 'a' + letter, totals[letter]);
    printf("\n");
    return cudaGetLastError() != cudaSuccess;
}
