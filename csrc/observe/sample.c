#include "observe/sample.h"

static bool is_corner(const Sample *sample, uint64_t block) {
    for (uint32_t i = 0; i < sample->corner_count; i++)
        if (sample->corners[i] == block) return true;
    return false;
}

Sample sample_of(Dim3 grid, uint64_t count) {
    static const uint8_t far_sides[GRID_CORNERS] = {0, 7, 1, 2, 4, 3, 5, 6}; /* bits: z, y, x */
    Sample sample = {0};
    for (uint32_t i = 0; i < GRID_CORNERS && sample.corner_count < count; i++) {
        uint64_t x = far_sides[i] & 1 ? grid.x - 1 : 0, y = far_sides[i] & 2 ? grid.y - 1 : 0,
                 z = far_sides[i] & 4 ? grid.z - 1 : 0;
        uint64_t block = x + grid.x * (y + grid.y * z);
        if (!is_corner(&sample, block)) sample.corners[sample.corner_count++] = block;
    }
    sample.others = dim3_volume(grid) - sample.corner_count;
    sample.others_wanted = count - sample.corner_count;
    return sample;
}

bool sample_has(const Sample *sample, uint64_t block) {
    if (is_corner(sample, block)) return true;
    uint64_t rank = block;
    for (uint32_t i = 0; i < sample->corner_count; i++) rank -= sample->corners[i] < block;
    /* As a line is drawn on a raster: a block is taken each time its share wraps around. */
    __uint128_t share = (__uint128_t)rank * sample->others_wanted + sample->others / 2;
    return share % sample->others + sample->others_wanted >= sample->others;
}
