/* What the checkers saw, in bounded memory. Python groups sightings into findings and words them.
 */
#pragma once

#include "observe/objects.h"

typedef struct {
    const char *name;
    int64_t value;
} Fact;

enum { SIGHTING_FACTS = 4 };

/* Sightings with the same kind, variant and instructions are counted as one. The example that is
 * kept is the first of the lowest block, so it does not depend on the workers. */
typedef struct {
    const char *kind;
    uint64_t variant;
    Touch at;    /* where it shows */
    Touch other; /* what led to it, if anything */
    Touch third;
    Fact facts[SIGHTING_FACTS]; /* the numbers that this kind is worded with */
    const char *text;
    const Position *positions;
    uint32_t position_count;

    int64_t reach; /* out of bounds: the end of the highest access among them all */
    uint64_t count, blocks;
    uint64_t last_block;
} Sighting;

/* Start from {0}. */
typedef struct {
    Sighting *items; /* in the order of their first appearance */
    uint32_t count;
    uint32_t *buckets; /* an item's index + 1; twice as many as `items` has room for */
    uint32_t capacity;
    bool failed; /* out of memory */
} Sightings;

/* Keeps a copy of the text and the positions. `blocks` is 0 for a single block's sighting. */
void sightings_add(Sightings *sightings, const Sighting *sighting);
void sightings_clear(Sightings *sightings);
void sightings_free(Sightings *sightings);
