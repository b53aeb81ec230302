#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(Text *text, size_t length) {
    if (text->failed) return false;
    if (text->length + length < text->capacity) return true;
    size_t capacity = 2 * (text->length + length) + 64;
    char *bytes = realloc(text->bytes, capacity);
    text->failed = !bytes;
    if (!bytes) return false;
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void text_append(Text *text, const char *bytes, size_t length) {
    if (!length || !make_room(text, length)) return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_printf(Text *text, const char *format, ...) {
    va_list measure, write;
    va_start(measure, format);
    va_copy(write, measure);
    int length = vsnprintf(NULL, 0, format, measure);
    if (length > 0 && make_room(text, (size_t)length))
        text->length += vsnprintf(text->bytes + text->length, (size_t)length + 1, format, write);
    va_end(write);
    va_end(measure);
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}
