/* PTX text as tokens, one at a time, and the parser's failure exit. */
#pragma once

#include <stdint.h>

#include "support/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,      /* a name or an opcode, with any dotted suffixes: %tid.x, ld.global.f32 */
    TOKEN_DIRECTIVE, /* .reg, .b32 */
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
    TOKEN_SIGN,   /* punctuation and operators */
} TokenKind;

typedef struct {
    TokenKind kind;
    uint32_t line, length;
    const char *text; /* in the source, so not NUL-terminated */
} Token;

typedef struct {
    Arena *arena;
    const char *cursor, *end;
    uint32_t line;    /* of the cursor */
    Token token;      /* the next one to be taken */
    bool reads_notes; /* whether `// smemlab.` starts an instruction rather than a comment */
} Lexer;

/* The two arguments of a "%.*s". */
#define SPELLING(token) (int)(token).length, (token).text

void lex_start(Lexer *lexer, Arena *arena, const char *text, size_t length);
Token lex_take(Lexer *lexer);

bool token_is(Token token, const char *spelling);
bool lex_at(const Lexer *lexer, const char *spelling);
bool lex_accept(Lexer *lexer, const char *spelling);
void lex_expect(Lexer *lexer, const char *spelling);
Token lex_expect_kind(Lexer *lexer, TokenKind kind, const char *what);

/* Takes a string, and returns it without its quotes and escapes. */
const char *lex_string(Lexer *lexer);

/* Takes everything from a `{` to the first `}`, without making tokens of it. */
void lex_skip_braces(Lexer *lexer);

_Noreturn void fail_at(Lexer *lexer, uint32_t line, DiagKind kind, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
_Noreturn void fail_expected(Lexer *lexer, const char *what);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
