/* NVTX under the name that it had before CUDA 12.9. */
#include <nvtx3/nvToolsExt.h>
