/* A growing string. Start from {0}. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *bytes; /* NUL-terminated once anything is written */
    size_t length, capacity;
    bool failed; /* out of memory: test once, at the end */
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_free(Text *text);
