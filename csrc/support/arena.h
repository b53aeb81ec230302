/* Memory that is released all at once, and the one failure exit of the code that fills it.
 *
 * Code that allocates from an arena runs under arena_try(). It never tests for NULL: a failed
 * allocation, like arena_fail(), unwinds to there. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "support/diag.h"

typedef struct Arena Arena;

Arena *arena_new(void); /* NULL when out of memory */
void arena_free(Arena *arena);

/* Calls work(context). Returns false, with `diag` filled in, if it failed. */
bool arena_try(Arena *arena, Diag *diag, void (*work)(void *), void *context);

/* Sends the failures of `scratch` to the arena_try() that `owner` is running under. */
void arena_fail_with(Arena *scratch, const Arena *owner);

_Noreturn void arena_fail(Arena *arena, DiagKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void arena_vfail(Arena *arena, DiagKind kind, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* The diagnosis that a failure would fill in, for its position to be set first. */
Diag *arena_diag(Arena *arena);

/* Zeroed, and aligned for any standard type. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *text, size_t length);

/* Forgets every allocation. */
void arena_reset(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

/* A growing array. Pushing may move the items; the old ones stay readable. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        uint32_t count, capacity;                                                                  \
    }

void *arena_grow(Arena *arena, void *items, uint32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#define PUSH(arena, list, ...)                                                                     \
    do {                                                                                           \
        if ((list).count == (list).capacity)                                                       \
            (list).items = arena_grow(arena, (list).items, &(list).capacity,                       \
                                      sizeof(__typeof__(*(list).items)));                          \
        (list).items[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                            \
    } while (0)
