/* Much code includes this out of habit. The driver API itself is not offered. */
#pragma once

#include <cuda_runtime.h>

#define CUDA_VERSION CUDART_VERSION
