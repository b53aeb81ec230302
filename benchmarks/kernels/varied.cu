// Six kernels of other shapes than the classic ones, so that no tuning fits one shape alone.

// A 5x5 box filter. The halo is loaded by a flat loop, with division in its indices.
__global__ void halo(const float *in, float *out, int n) {
  __shared__ float s[20][20];
  int tx = threadIdx.x, ty = threadIdx.y;
  int left = blockIdx.x * 16, top = blockIdx.y * 16;
  int side = blockDim.x + 4;
  for (int i = ty * 16 + tx; i < side * side; i += 256) {
    int r = i / side, c = i % side;
    int y = top + r - 2, x = left + c - 2;
    s[r][c] = y >= 0 && y < n && x >= 0 && x < n ? in[y * n + x] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int r = 0; r < 5; r++)
    for (int c = 0; c < 5; c++) sum += s[ty + r][tx + c];
  out[(top + ty) * n + left + tx] = sum / 25;
}

// Blocks of 1,024 threads: each takes the mean out of its row.
__global__ void center(const float *in, float *out, int n) {
  __shared__ float s[1024];
  int t = threadIdx.x, i = blockIdx.x * 1024 + t;
  float x = i < n ? in[i] : 0;
  s[t] = x;
  __syncthreads();
  for (int d = blockDim.x / 2; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d];
    __syncthreads();
  }
  if (i < n) out[i] = x - s[0] / 1024;
}

// Blocks of 64 threads: each multiplies one row of 256 by a vector.
__global__ void matvec(const float *a, const float *x, float *y, int n) {
  __shared__ float s[64];
  int t = threadIdx.x, row = blockIdx.x;
  float sum = 0;
  for (int j = t; j < n; j += 64) sum += a[row * n + j] * x[j];
  s[t] = sum;
  __syncthreads();
  for (int d = 32; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d];
    __syncthreads();
  }
  if (t == 0) y[row] = s[0];
}

// A block's sum by shuffles, with shared memory only between the warps.
__global__ void warpsum(const float *in, float *out, int n) {
  __shared__ float s[8];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  float v = i < n ? in[i] : 0;
  for (int d = 16; d > 0; d >>= 1) v += __shfl_xor_sync(~0u, v, d);
  if (t % 32 == 0) s[t / 32] = v;
  __syncthreads();
  v = s[t % 8];
  for (int d = 4; d > 0; d >>= 1) v += __shfl_xor_sync(~0u, v, d);
  if (t == 0) out[blockIdx.x] = v;
}

// Heavy divergence: every thread walks its own Collatz sequence, and the block keeps the longest.
__global__ void collatz(const int *in, int *out, int n) {
  __shared__ int longest;
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  if (t == 0) longest = 0;
  __syncthreads();
  int x = i < n ? in[i] * 256 + t + 1 : 1, steps = 0;
  for (; x != 1; steps++) {
    if (x & 1)
      x = 3 * x + 1;
    else
      x >>= 1;
  }
  atomicMax(&longest, steps);
  __syncthreads();
  if (i < n) out[i] = longest - steps;
}

// Register tiling: a block makes 64x64 of the product, and each thread 4x4 of that.
__global__ void sgemm(const float *a, const float *b, float *c, int n) {
  __shared__ float as[8][64], bs[8][64];
  int t = threadIdx.x, row = t / 16 * 4, col = t % 16 * 4;
  int top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sum[4][4] = {{0}};
  for (int base = 0; base < n; base += 8) {
    for (int i = t; i < 512; i += 256) {
      as[i % 8][i / 8] = a[(top + i / 8) * n + base + i % 8];
      bs[i / 64][i % 64] = b[(base + i / 64) * n + left + i % 64];
    }
    __syncthreads();
    for (int k = 0; k < 8; k++) {
      float x[4], y[4];
      for (int i = 0; i < 4; i++) x[i] = as[k][row + i], y[i] = bs[k][col + i];
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += x[i] * y[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + row + i) * n + left + col + j] = sum[i][j];
}
