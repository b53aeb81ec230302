/* One worker's checkers behind one Observer. */
#pragma once

#include "observe/aliasing.h"
#include "observe/barriers.h"
#include "observe/bounds.h"
#include "observe/checker.h"
#include "observe/uninitialized.h"

typedef struct {
    Observer observer;
    Observer *races;
    BankRule banks;
    Mask hidden; /* the lanes of the present access that have been found at fault */
    uint64_t blocks_checked;
    Bounds bounds;
    Uninitialized uninitialized;
    Barriers barriers;
    Aliasing aliasing;
    Inspection inspection;
} Inspector;

/* NULL when out of memory. */
Inspector *inspector_new(const Launch *launch, const CheckOptions *options, Observer *races);
void inspector_free(Inspector *inspector);
