#include "lab.h"

__constant__ int factor;

__device__ int scale(int value, int slot) {
    int parts[2] = {0, 0}, neighbour[2] = {0, 0};
    parts[slot] = value * factor;
    return parts[0] + parts[1] + neighbour[slot % 2];
}
