#pragma once

#ifdef __CUDACC__
extern __constant__ int factor;
__device__ int scale(int value, int slot);
extern "C"
#endif
void report(const char *greeting, const int *values, int count);
