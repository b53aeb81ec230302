/* Included in every CUDA source of a whole program. The object registers this variable, whose name
 * tells the runtime which package holds the object's device code. */
__device__ char __SMEMLAB_MARKER__;
