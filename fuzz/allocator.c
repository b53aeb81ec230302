/* The linker sends the core's allocations through here, so that any one of them can be failed. */
#include <stdbool.h>

#include "fuzz.h"

static _Thread_local unsigned countdown;

void fail_allocation(unsigned nth) {
    countdown = nth;
}

static bool is_due(void) {
    return countdown && --countdown == 0;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return is_due() ? NULL : __real_##name arguments;                                          \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
