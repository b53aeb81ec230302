// The OpenCL twins of varied.cu, statement for statement.
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

__kernel void halo(__global const float *in, __global float *out, int n) {
  __local float s[20][20];
  int tx = get_local_id(0), ty = get_local_id(1);
  int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  int side = get_local_size(0) + 4;
  for (int i = ty * 16 + tx; i < side * side; i += 256) {
    int r = i / side, c = i % side;
    int y = top + r - 2, x = left + c - 2;
    s[r][c] = y >= 0 && y < n && x >= 0 && x < n ? in[y * n + x] : 0;
  }
  SYNC;
  float sum = 0;
  for (int r = 0; r < 5; r++)
    for (int c = 0; c < 5; c++) sum += s[ty + r][tx + c];
  out[(top + ty) * n + left + tx] = sum / 25;
}

__kernel void center(__global const float *in, __global float *out, int n) {
  __local float s[1024];
  int t = get_local_id(0), i = get_group_id(0) * 1024 + t;
  float x = i < n ? in[i] : 0;
  s[t] = x;
  SYNC;
  for (int d = get_local_size(0) / 2; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d];
    SYNC;
  }
  if (i < n) out[i] = x - s[0] / 1024;
}

__kernel void matvec(__global const float *a, __global const float *x, __global float *y, int n) {
  __local float s[64];
  int t = get_local_id(0), row = get_group_id(0);
  float sum = 0;
  for (int j = t; j < n; j += 64) sum += a[row * n + j] * x[j];
  s[t] = sum;
  SYNC;
  for (int d = 32; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d];
    SYNC;
  }
  if (t == 0) y[row] = s[0];
}

// Both OpenCL runtimes run this faster than their own sub_group_shuffle_xor() of 32 lanes.
float shuffle_xor(__local float *lanes, float v, int d) {
  lanes[get_local_id(0)] = v;
  SYNC;
  v = lanes[get_local_id(0) ^ d];
  SYNC;
  return v;
}

__kernel void warpsum(__global const float *in, __global float *out, int n) {
  __local float s[8], lanes[256];
  int t = get_local_id(0), i = get_group_id(0) * 256 + t;
  float v = i < n ? in[i] : 0;
  for (int d = 16; d > 0; d >>= 1) v += shuffle_xor(lanes, v, d);
  if (t % 32 == 0) s[t / 32] = v;
  SYNC;
  v = s[t % 8];
  for (int d = 4; d > 0; d >>= 1) v += shuffle_xor(lanes, v, d);
  if (t == 0) out[get_group_id(0)] = v;
}

__kernel void collatz(__global const int *in, __global int *out, int n) {
  __local int longest;
  int t = get_local_id(0), i = get_group_id(0) * 256 + t;
  if (t == 0) longest = 0;
  SYNC;
  int x = i < n ? in[i] * 256 + t + 1 : 1, steps = 0;
  for (; x != 1; steps++) {
    if (x & 1)
      x = 3 * x + 1;
    else
      x >>= 1;
  }
  atomic_max(&longest, steps);
  SYNC;
  if (i < n) out[i] = longest - steps;
}

__kernel void sgemm(__global const float *a, __global const float *b, __global float *c, int n) {
  __local float as[8][64], bs[8][64];
  int t = get_local_id(0), row = t / 16 * 4, col = t % 16 * 4;
  int top = get_group_id(1) * 64, left = get_group_id(0) * 64;
  float sum[4][4] = {{0}};
  for (int base = 0; base < n; base += 8) {
    for (int i = t; i < 512; i += 256) {
      as[i % 8][i / 8] = a[(top + i / 8) * n + base + i % 8];
      bs[i / 64][i % 64] = b[(base + i / 64) * n + left + i % 64];
    }
    SYNC;
    for (int k = 0; k < 8; k++) {
      float x[4], y[4];
      for (int i = 0; i < 4; i++) x[i] = as[k][row + i], y[i] = bs[k][col + i];
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += x[i] * y[j];
    }
    SYNC;
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + row + i) * n + left + col + j] = sum[i][j];
}
