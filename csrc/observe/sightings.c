#include "observe/sightings.h"

#include <stdlib.h>
#include <string.h>

static uint32_t *bucket_of(const Sightings *sightings, const Sighting *wanted) {
    uint64_t hash = hash_mix(hash_mix(wanted->variant, (uintptr_t)wanted->at.insn),
                             (uintptr_t)wanted->other.insn);
    for (;; hash++) {
        uint32_t *bucket = &sightings->buckets[hash & (2 * sightings->capacity - 1)];
        if (!*bucket) return bucket;
        const Sighting *known = &sightings->items[*bucket - 1];
        if (known->at.insn == wanted->at.insn && known->other.insn == wanted->other.insn &&
            known->variant == wanted->variant && !strcmp(known->kind, wanted->kind))
            return bucket;
    }
}

static bool grow(Sightings *sightings) {
    uint32_t capacity = MAX(16, 2 * sightings->capacity);
    Sighting *items = realloc(sightings->items, capacity * sizeof *items);
    if (!items) return false;
    sightings->items = items;
    uint32_t *buckets = calloc(capacity, 2 * sizeof *buckets);
    if (!buckets) return false;
    free(sightings->buckets);
    sightings->buckets = buckets;
    sightings->capacity = capacity;
    for (uint32_t i = 0; i < sightings->count; i++) *bucket_of(sightings, &items[i]) = i + 1;
    return true;
}

static void *copy_of(Sightings *sightings, const void *bytes, size_t size) {
    if (!size) return NULL;
    void *copy = malloc(size);
    sightings->failed |= !copy;
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static void set_example(Sightings *sightings, Sighting *item, const Sighting *example) {
    *item = *example;
    item->text = copy_of(sightings, example->text, example->text ? strlen(example->text) + 1 : 0);
    item->positions =
        copy_of(sightings, example->positions, example->position_count * sizeof(Position));
}

static void free_example(Sighting *item) {
    free((void *)item->text);
    free((void *)item->positions);
}

void sightings_add(Sightings *sightings, const Sighting *sighting) {
    if (sightings->count == sightings->capacity && !grow(sightings)) {
        sightings->failed = true;
        return;
    }
    uint32_t *bucket = bucket_of(sightings, sighting);
    if (!*bucket) {
        *bucket = ++sightings->count;
        Sighting *item = &sightings->items[*bucket - 1];
        set_example(sightings, item, sighting);
        item->blocks = MAX(sighting->blocks, 1);
        item->last_block = sighting->at.block;
        return;
    }
    Sighting *item = &sightings->items[*bucket - 1];
    uint64_t count = item->count + sighting->count;
    uint64_t blocks = sighting->blocks ? sighting->blocks : item->last_block != sighting->at.block;
    blocks += item->blocks;
    int64_t reach = MAX(item->reach, sighting->reach);
    if (sighting->at.block < item->at.block) {
        free_example(item);
        set_example(sightings, item, sighting);
    }
    item->count = count;
    item->blocks = blocks;
    item->reach = reach;
    item->last_block = sighting->at.block;
}

void sightings_clear(Sightings *sightings) {
    if (!sightings->count) return;
    for (uint32_t i = 0; i < sightings->count; i++) free_example(&sightings->items[i]);
    memset(sightings->buckets, 0, 2 * sizeof *sightings->buckets * sightings->capacity);
    sightings->count = 0;
}

void sightings_free(Sightings *sightings) {
    sightings_clear(sightings);
    free(sightings->items);
    free(sightings->buckets);
}
