// Reverses an array through shared memory. Without -DFIXED it has a bug.
__global__ void reverse(int *d, int n) {
    extern __shared__ int s[];
    int t = threadIdx.x;
    s[t] = d[t];
#ifdef FIXED
    __syncthreads();
#endif
    d[t] = s[n - 1 - t];
}
