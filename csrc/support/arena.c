#include "support/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 << 10, FIRST_CAPACITY = 8 };

typedef struct Chunk {
    struct Chunk *next;
    max_align_t bytes[];
} Chunk;

typedef struct {
    jmp_buf jump;
    Diag *diag;
} Exit;

struct Arena {
    Chunk *chunks;
    char *next;
    size_t left;
    Exit *exit;
};

Arena *arena_new(void) {
    return calloc(1, sizeof(Arena));
}

void arena_reset(Arena *arena) {
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    arena->next = NULL;
    arena->left = 0;
}

void arena_free(Arena *arena) {
    if (!arena) return;
    arena_reset(arena);
    free(arena);
}

bool arena_try(Arena *arena, Diag *diag, void (*work)(void *), void *context) {
    *diag = (Diag){.kind = DIAG_NONE};
    if (!arena) {
        *diag = (Diag){.kind = DIAG_NO_MEMORY, .message = "out of memory"};
        return false;
    }
    Exit exit = {.diag = diag};
    arena->exit = &exit;
    if (!setjmp(exit.jump)) work(context);
    arena->exit = NULL;
    return diag->kind == DIAG_NONE;
}

void arena_fail_with(Arena *scratch, const Arena *owner) {
    scratch->exit = owner->exit;
}

Diag *arena_diag(Arena *arena) {
    return arena->exit->diag;
}

void arena_vfail(Arena *arena, DiagKind kind, const char *format, va_list arguments) {
    Diag *diag = arena_diag(arena);
    diag->kind = kind;
    (void)vsnprintf(diag->message, sizeof diag->message, format, arguments);
    longjmp(arena->exit->jump, 1);
}

void arena_fail(Arena *arena, DiagKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    arena_vfail(arena, kind, format, arguments);
}

static void *new_chunk(Arena *arena, size_t bytes) {
    Chunk *chunk = calloc(1, sizeof(Chunk) + bytes);
    if (!chunk) arena_fail(arena, DIAG_NO_MEMORY, "out of memory");
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        arena_fail(arena, DIAG_NO_MEMORY, "out of memory");
#ifdef SANITIZED /* which sees an overrun only at the end of a chunk */
    return new_chunk(arena, bytes);
#endif
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (bytes > CHUNK_BYTES / 4) return new_chunk(arena, bytes);
    if (bytes >= arena->left) {
        arena->next = new_chunk(arena, CHUNK_BYTES);
        arena->left = CHUNK_BYTES;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

void *arena_grow(Arena *arena, void *items, uint32_t *capacity, size_t size) {
    if (*capacity > UINT32_MAX / 2) arena_fail(arena, DIAG_NO_MEMORY, "out of memory");
    uint32_t larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    void *moved = arena_alloc(arena, larger, size);
    if (items) memcpy(moved, items, *capacity * size);
    *capacity = larger;
    return moved;
}
