/* Random bytes seldom get past the parser, so most changes here keep the text well-formed: they
 * move whole lines, and swap a word for another of its kind. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "fuzz.h"
#include "support/bits.h"

enum { PIECE_BYTES = 256, TRIES = 64 };

typedef struct {
    size_t start, length;
} Span;

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    uint64_t random;
} Input;

static size_t below(Input *input, size_t limit) {
    input->random = hash_mix(input->random, 1);
    return input->random % limit;
}

static bool in_line(uint8_t c) {
    return c != '\n';
}

static bool in_word(uint8_t c) {
    return isalnum(c) || c == '_' || c == '$' || c == '%';
}

static bool in_opcode(uint8_t c) {
    return in_word(c) || c == '.' || c == ':';
}

static Span pick(Input *input, bool (*inside)(uint8_t)) {
    size_t start = below(input, input->size), end = start;
    while (start && inside(input->data[start - 1])) start--;
    while (end < input->size && inside(input->data[end])) end++;
    return (Span){start, end - start};
}

static void replace(Input *input, Span span, const void *text, size_t length) {
    uint8_t piece[PIECE_BYTES];
    if (length > sizeof piece || input->size - span.length + length > input->capacity) return;
    memcpy(piece, text, length);
    uint8_t *at = input->data + span.start;
    memmove(at + length, at + span.length, input->size - span.start - span.length);
    memcpy(at, piece, length);
    input->size += length - span.length;
}

static void copy_line(Input *input) {
    Span from = pick(input, in_line), to = pick(input, in_line);
    replace(input, (Span){to.start, 0}, input->data + from.start, from.length);
}

static void drop_line(Input *input) {
    replace(input, pick(input, in_line), "", 0);
}

/* Registers, labels, numbers, modifiers and opcodes are told apart by the characters at their
 * start.
 */
static bool are_alike(const Input *input, Span a, Span b) {
    if (!a.length || !b.length || !a.start || !b.start) return false;
    const uint8_t *x = input->data + a.start, *y = input->data + b.start;
    if (isalpha(*x)) return isalpha(*y) && x[-1] == y[-1];
    return *x == *y || (isdigit(*x) && isdigit(*y));
}

static void swap_word(Input *input) {
    bool (*inside)(uint8_t) = below(input, 4) ? in_word : in_opcode;
    for (int i = 0; i < TRIES; i++) {
        Span to = pick(input, inside), from = pick(input, inside);
        if (!are_alike(input, to, from)) continue;
        replace(input, to, input->data + from.start, from.length);
        return;
    }
}

static void set_number(Input *input) {
    static const char *const edges[] = {
        "0",
        "1",
        "-1",
        "3",
        "16",
        "31",
        "32",
        "33",
        "64",
        "255",
        "1024",
        "-4096",
        "65536",
        "2147483647",
        "-2147483648",
        "4294967295",
        "4294967296",
        "0x7FFFFFFFFFFFFFFF",
        "0x8000000000000000",
    };
    for (int i = 0; i < TRIES; i++) {
        Span word = pick(input, in_word);
        if (!word.length || !isdigit(input->data[word.start])) continue;
        const char *edge = edges[below(input, COUNT_OF(edges))];
        replace(input, word, edge, strlen(edge));
        return;
    }
}

static void change_launch(Input *input) {
    input->data[input->size - 1 - below(input, CHOICE_BYTES)] =
        (uint8_t)('!' + below(input, '~' - '!'));
}

static void change_bytes(Input *input) {
    input->size = LLVMFuzzerMutate(input->data, input->size, input->capacity);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    static void (*const changes[])(Input *) = {
        swap_word, swap_word, swap_word,     set_number,   set_number,
        copy_line, drop_line, change_launch, change_bytes,
    };
    Input input = {data, size, capacity, seed};
    if (size <= CHOICE_BYTES)
        change_bytes(&input);
    else
        changes[below(&input, COUNT_OF(changes))](&input);
    return input.size;
}
