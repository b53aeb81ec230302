/* Which blocks of a grid to check, when not all: the corners, where most bugs are, and then
 * blocks spread evenly over the rest. */
#pragma once

#include "engine/launch.h"

enum { GRID_CORNERS = 8 };

typedef struct {
    uint64_t corners[GRID_CORNERS];
    uint32_t corner_count;
    uint64_t others, others_wanted; /* the blocks that are not among those corners */
} Sample;

/* `count` is at most the grid's size. */
Sample sample_of(Dim3 grid, uint64_t count);
bool sample_has(const Sample *sample, uint64_t block);
