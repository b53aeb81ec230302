#include "ptx/lexer.h"

#include <stdio.h>
#include <string.h>

#include "support/bits.h"

enum { QUOTED_BYTES = 60 }; /* of a token in a message */

void fail_at(Lexer *lexer, uint32_t line, DiagKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    arena_diag(lexer->arena)->ptx_line = line;
    arena_vfail(lexer->arena, kind, format, arguments);
}

void fail_expected(Lexer *lexer, const char *what) {
    Token found = lexer->token;
    if (found.kind == TOKEN_END)
        fail_at(lexer, found.line, DIAG_INVALID, "expected %s, but the text ends here", what);
    if (found.kind == TOKEN_STRING) /* which may hold any bytes */
        fail_at(lexer, found.line, DIAG_INVALID, "expected %s, found a string", what);
    found.length = MIN(found.length, QUOTED_BYTES);
    fail_at(lexer, found.line, DIAG_INVALID, "expected %s, found '%.*s'", what, SPELLING(found));
}

static bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

/* NUL past the end. */
static char peek(const Lexer *lexer, size_t ahead) {
    if (ahead >= (size_t)(lexer->end - lexer->cursor)) return '\0';
    return lexer->cursor[ahead];
}

static bool looking_at(const Lexer *lexer, const char *text) {
    for (size_t i = 0; text[i]; i++)
        if (peek(lexer, i) != text[i]) return false;
    return true;
}

/* The next `c` before `limit`, or else `limit`. */
static const char *find(const Lexer *lexer, char c, const char *limit) {
    const char *found = memchr(lexer->cursor, c, (size_t)(limit - lexer->cursor));
    return found ? found : limit;
}

static void move_to(Lexer *lexer, const char *target) {
    uint32_t lines = 0;
    for (const char *c = lexer->cursor; c < target; c++) lines += *c == '\n';
    lexer->line += lines;
    lexer->cursor = target;
}

static void skip_block_comment(Lexer *lexer) {
    uint32_t line = lexer->line;
    lexer->cursor += 2;
    while (!looking_at(lexer, "*/")) {
        if (lexer->cursor == lexer->end)
            fail_at(lexer, line, DIAG_INVALID, "this comment is never closed");
        move_to(lexer, lexer->cursor + 1);
    }
    lexer->cursor += 2;
}

static bool skip_comment(Lexer *lexer) {
    if (lexer->reads_notes && looking_at(lexer, "// smemlab."))
        lexer->cursor += 2;
    else if (looking_at(lexer, "//"))
        lexer->cursor = find(lexer, '\n', lexer->end);
    else if (looking_at(lexer, "/*"))
        skip_block_comment(lexer);
    else
        return false;
    return true;
}

static void skip_blanks(Lexer *lexer) {
    for (;;) {
        char c = peek(lexer, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r'))
            move_to(lexer, lexer->cursor + 1);
        else if (c != '/' || !skip_comment(lexer))
            return;
    }
}

/* part = character+ ("::" character+)* */
static void scan_part(Lexer *lexer) {
    for (;; lexer->cursor += 2) {
        while (is_word_character(peek(lexer, 0))) lexer->cursor++;
        if (!looking_at(lexer, "::")) return;
    }
}

/* directive = "." part */
static bool scan_directive(Lexer *lexer) {
    if (peek(lexer, 0) != '.' || !is_word_character(peek(lexer, 1))) return false;
    lexer->cursor++;
    scan_part(lexer);
    return true;
}

/* word = "%"? part directive* */
static void scan_word(Lexer *lexer) {
    lexer->cursor++;
    scan_part(lexer);
    while (scan_directive(lexer)) continue;
}

/* Takes whatever may be a number, as C's preprocessor does; expressions.c judges it. */
static void scan_number(Lexer *lexer) {
    bool is_decimal = true;
    for (char c; (c = peek(lexer, 0)) == '.' || is_word_character(c); lexer->cursor++) {
        if (is_decimal && (c == 'e' || c == 'E') &&
            (peek(lexer, 1) == '+' || peek(lexer, 1) == '-'))
            lexer->cursor++;
        is_decimal &= is_digit(c) || c == '.';
    }
}

/* string = '"' (character | "\" character)* '"' */
static void scan_string(Lexer *lexer) {
    for (lexer->cursor++; peek(lexer, 0) != '"'; lexer->cursor++) {
        if (peek(lexer, 0) == '\\') lexer->cursor++;
        if (peek(lexer, 0) == '\n' || peek(lexer, 0) == '\0')
            fail_at(lexer, lexer->line, DIAG_INVALID, "this string is never closed");
    }
    lexer->cursor++;
}

static void scan_sign(Lexer *lexer) {
    static const char *const pairs[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    unsigned char c = (unsigned char)*lexer->cursor;
    if (c < '!' || c > '~')
        fail_at(lexer, lexer->line, DIAG_INVALID, "PTX is ASCII text, and has no byte 0x%02X", c);
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (looking_at(lexer, pairs[i])) length = 2;
    lexer->cursor += length;
}

static TokenKind scan(Lexer *lexer) {
    if (lexer->cursor == lexer->end) return TOKEN_END;
    char c = *lexer->cursor;
    if (is_digit(c)) {
        scan_number(lexer);
        return TOKEN_NUMBER;
    }
    if (is_word_character(c) || (c == '%' && is_word_character(peek(lexer, 1)))) {
        scan_word(lexer);
        return TOKEN_WORD;
    }
    if (c == '"') {
        scan_string(lexer);
        return TOKEN_STRING;
    }
    if (scan_directive(lexer)) return TOKEN_DIRECTIVE;
    scan_sign(lexer);
    return TOKEN_SIGN;
}

Token lex_take(Lexer *lexer) {
    Token taken = lexer->token;
    skip_blanks(lexer);
    const char *start = lexer->cursor;
    TokenKind kind = scan(lexer);
    lexer->token = (Token){kind, lexer->line, (uint32_t)(lexer->cursor - start), start};
    return taken;
}

void lex_start(Lexer *lexer, Arena *arena, const char *text, size_t length) {
    /* NVRTC counts its terminator as part of the text, and editors add byte-order marks. */
    while (length && text[length - 1] == '\0') length--;
    *lexer = (Lexer){.arena = arena, .cursor = text, .end = text + length, .line = 1};
    if (looking_at(lexer, "\xEF\xBB\xBF")) lexer->cursor += 3;
    lex_take(lexer);
}

bool token_is(Token token, const char *spelling) {
    return token.length && token.text[0] == spelling[0] && strlen(spelling) == token.length &&
           memcmp(token.text, spelling, token.length) == 0;
}

bool lex_at(const Lexer *lexer, const char *spelling) {
    return token_is(lexer->token, spelling);
}

bool lex_accept(Lexer *lexer, const char *spelling) {
    if (!lex_at(lexer, spelling)) return false;
    lex_take(lexer);
    return true;
}

void lex_expect(Lexer *lexer, const char *spelling) {
    if (lex_accept(lexer, spelling)) return;
    char quoted[QUOTED_BYTES];
    (void)snprintf(quoted, sizeof quoted, "'%s'", spelling);
    fail_expected(lexer, quoted);
}

Token lex_expect_kind(Lexer *lexer, TokenKind kind, const char *what) {
    if (lexer->token.kind != kind) fail_expected(lexer, what);
    return lex_take(lexer);
}

/* escape = octal digit{1,3} | character, after its backslash and before a closing quote */
static char unescape(const char **cursor) {
    unsigned value = 0;
    int digits = 0;
    for (; digits < 3 && **cursor >= '0' && **cursor <= '7'; digits++)
        value = value * 8 + (unsigned)(*(*cursor)++ - '0');
    if (digits) return (char)value;
    char c = *(*cursor)++;
    switch (c) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return c;
    }
}

const char *lex_string(Lexer *lexer) {
    Token token = lex_expect_kind(lexer, TOKEN_STRING, "a string");
    char *string = NEW_ARRAY(lexer->arena, char, token.length);
    char *out = string;
    for (const char *c = token.text + 1; *c != '"'; out++) {
        *out = *c++;
        if (*out == '\\') *out = unescape(&c);
    }
    return string;
}

void lex_skip_braces(Lexer *lexer) {
    if (!lex_at(lexer, "{")) fail_expected(lexer, "'{'");
    const char *close = find(lexer, '}', lexer->end);
    while (lexer->cursor != close) {
        move_to(lexer, find(lexer, '/', close));
        if (lexer->cursor != close && !skip_comment(lexer)) lexer->cursor++;
        if (lexer->cursor > close) close = find(lexer, '}', lexer->end); /* it was in a comment */
    }
    lex_take(lexer);
    lex_expect(lexer, "}");
}
