"""The CUDA backend: the same launch on a real GPU. csrc/cuda does the work."""
