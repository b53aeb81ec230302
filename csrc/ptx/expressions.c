/* Numbers, and the constant expressions made of them (PTX ISA, "Constant Expressions"). */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/parser.h"
#include "support/bits.h"

enum { WARP_SZ = 32, MAX_NUMBER_BYTES = 400, MAX_EXPONENT = 100000 };

typedef enum {
    OR_ELSE,
    AND_ALSO,
    OR,
    XOR,
    AND,
    EQUAL,
    UNEQUAL,
    LESS,
    GREATER,
    AT_MOST,
    AT_LEAST,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    PLUS,
    MINUS,
    TIMES,
    DIVIDE,
    REMAINDER,
    NO_OPERATOR
} Operator;

static const struct {
    const char *spelling;
    int precedence;
} operators[] = {
    [OR_ELSE] = {"||", 1},     [AND_ALSO] = {"&&", 2}, [OR] = {"|", 3},
    [XOR] = {"^", 4},          [AND] = {"&", 5},       [EQUAL] = {"==", 6},
    [UNEQUAL] = {"!=", 6},     [LESS] = {"<", 7},      [GREATER] = {">", 7},
    [AT_MOST] = {"<=", 7},     [AT_LEAST] = {">=", 7}, [SHIFT_LEFT] = {"<<", 8},
    [SHIFT_RIGHT] = {">>", 8}, [PLUS] = {"+", 9},      [MINUS] = {"-", 9},
    [TIMES] = {"*", 10},       [DIVIDE] = {"/", 10},   [REMAINDER] = {"%", 10},
    [NO_OPERATOR] = {"", 0},
};

typedef union {
    uint32_t bits;
    float value;
} Float32;

typedef union {
    uint64_t bits;
    double value;
} Float64;

static Constant integer(uint64_t bits, bool is_unsigned) {
    return (Constant){OPERAND_INTEGER, is_unsigned, bits};
}

static Constant real(double value) {
    return (Constant){.kind = OPERAND_FLOAT64, .bits = (Float64){.value = value}.bits};
}

static double value_of(Constant c) {
    if (c.kind == OPERAND_FLOAT32) return (Float32){.bits = (uint32_t)c.bits}.value;
    if (c.kind == OPERAND_FLOAT64) return (Float64){.bits = c.bits}.value;
    return c.is_unsigned ? (double)c.bits : (double)(int64_t)c.bits;
}

Constant constant_as(Constant constant, PtxOperandKind float_kind) {
    if (constant.kind == float_kind) return constant;
    if (float_kind == OPERAND_FLOAT64) return real(value_of(constant));
    Float32 narrow = {.value = (float)value_of(constant)};
    return (Constant){.kind = OPERAND_FLOAT32, .bits = narrow.bits};
}

static _Noreturn void fail_here(Parser *p, const char *reason) {
    fail_at(&p->lexer, p->lexer.token.line, DIAG_INVALID, "%s", reason);
}

static uint64_t integer_bits(Parser *p, Constant constant) {
    if (constant.kind != OPERAND_INTEGER) fail_here(p, "an integer is needed here");
    return constant.bits;
}

/* float_bits = "0f" hex digit{8} | "0d" hex digit{16} */
static bool read_float_bits(const char *text, size_t digits, Constant *out) {
    *out = (Constant){.kind = digits == 8 ? OPERAND_FLOAT32 : OPERAND_FLOAT64,
                      .bits = strtoull(text, NULL, 16)};
    return strspn(text, "0123456789abcdefABCDEF") == digits && !text[digits];
}

/* integer = ("0x" hex digit+ | "0b" bit+ | "0" octal digit* | digit+) "U"? */
static bool read_integer(const char *text, int base, Constant *out) {
    char *end = NULL;
    errno = 0;
    uint64_t bits = strtoull(text, &end, base);
    *out = integer(bits, *end == 'U' || bits > INT64_MAX);
    return !errno && end != text && !end[*end == 'U'];
}

/* decimal = digit+ ("." digit*)? ("e" sign? digit+)?
 * The point moves into the exponent, since strtod() takes its spelling from the locale. */
static bool read_decimal(const char *text, Constant *out) {
    int whole = (int)strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    int places = (int)strspn(fraction, "0123456789");
    const char *rest = fraction + places;
    long exponent = 0;
    if (*rest) {
        char *end = NULL;
        exponent = strtol(rest + 1, &end, 10);
        if ((*rest != 'e' && *rest != 'E') || end == rest + 1 || *end) return false;
    }
    char plain[2 * MAX_NUMBER_BYTES];
    (void)snprintf(plain, sizeof plain, "%.*s%.*se%ld", whole, text, places, fraction,
                   MAX(exponent, -MAX_EXPONENT) - places);
    *out = real(strtod(plain, NULL));
    return true;
}

static bool read_number(Token token, Constant *out) {
    char text[MAX_NUMBER_BYTES];
    if (token.length >= sizeof text) return false;
    memcpy(text, token.text, token.length);
    text[token.length] = '\0';
    switch (text[0] == '0' ? text[1] : '\0') {
    case 'f':
    case 'F': return read_float_bits(text + 2, 8, out);
    case 'd':
    case 'D': return read_float_bits(text + 2, 16, out);
    case 'x':
    case 'X': return read_integer(text, 16, out);
    case 'b':
    case 'B': return read_integer(text + 2, 2, out);
    default: return strpbrk(text, ".eE") ? read_decimal(text, out) : read_integer(text, 0, out);
    }
}

/* literal = integer | float_bits | decimal | "WARP_SZ" */
Constant parse_literal(Parser *p) {
    if (lex_accept(&p->lexer, "WARP_SZ")) return integer(WARP_SZ, false);
    Constant constant;
    if (p->lexer.token.kind != TOKEN_NUMBER || !read_number(p->lexer.token, &constant))
        fail_expected(&p->lexer, "a number");
    lex_take(&p->lexer);
    return constant;
}

static Constant negate(Constant c) {
    if (c.kind == OPERAND_INTEGER) return integer(-c.bits, c.is_unsigned);
    c.bits ^= (uint64_t)1 << (c.kind == OPERAND_FLOAT32 ? 31 : 63);
    return c;
}

static Constant parse_unary(Parser *p);

/* parenthesised = "(" constant ")" | "(" (".s64" | ".u64") ")" unary */
static Constant parse_parenthesised(Parser *p) {
    bool to_unsigned = lex_accept(&p->lexer, ".u64");
    if (to_unsigned || lex_accept(&p->lexer, ".s64")) {
        lex_expect(&p->lexer, ")");
        return integer(integer_bits(p, parse_unary(p)), to_unsigned);
    }
    Constant inner = parse_constant(p);
    lex_expect(&p->lexer, ")");
    return inner;
}

static Constant parse_prefixed(Parser *p) {
    if (lex_accept(&p->lexer, "+")) return parse_unary(p);
    if (lex_accept(&p->lexer, "-")) return negate(parse_unary(p));
    if (lex_accept(&p->lexer, "!")) return integer(!integer_bits(p, parse_unary(p)), false);
    if (lex_accept(&p->lexer, "~")) return integer(~integer_bits(p, parse_unary(p)), true);
    if (lex_accept(&p->lexer, "(")) return parse_parenthesised(p);
    return parse_literal(p);
}

/* unary = ("+" | "-" | "!" | "~") unary | parenthesised | literal */
static Constant parse_unary(Parser *p) {
    nest(p);
    Constant result = parse_prefixed(p);
    unnest(p);
    return result;
}

static Constant apply_to_floats(Parser *p, Operator op, double a, double b) {
    switch (op) {
    case PLUS: return real(a + b);
    case MINUS: return real(a - b);
    case TIMES: return real(a * b);
    case DIVIDE: return real(a / b);
    case EQUAL: return integer(a == b, false);
    case UNEQUAL: return integer(a != b, false);
    case LESS: return integer(a < b, false);
    case GREATER: return integer(a > b, false);
    case AT_MOST: return integer(a <= b, false);
    case AT_LEAST: return integer(a >= b, false);
    default: fail_here(p, "this operator takes only integers");
    }
}

static uint64_t shift_right(Constant a, uint64_t count) {
    if (a.is_unsigned) return count < 64 ? a.bits >> count : 0;
    return (uint64_t)((int64_t)a.bits >> MIN(count, 63));
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_unsigned) {
    if (is_unsigned) return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static Constant apply_to_integers(Parser *p, Operator op, Constant left, Constant right) {
    uint64_t a = left.bits, b = right.bits;
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    switch (op) {
    case OR_ELSE: return integer(a || b, false);
    case AND_ALSO: return integer(a && b, false);
    case OR: return integer(a | b, true);
    case XOR: return integer(a ^ b, true);
    case AND: return integer(a & b, true);
    case EQUAL: return integer(a == b, false);
    case UNEQUAL: return integer(a != b, false);
    case LESS: return integer(less, false);
    case GREATER: return integer(!less && a != b, false);
    case AT_MOST: return integer(less || a == b, false);
    case AT_LEAST: return integer(!less, false);
    case SHIFT_LEFT: return integer(b < 64 ? a << b : 0, left.is_unsigned);
    case SHIFT_RIGHT: return integer(shift_right(left, b), left.is_unsigned);
    case PLUS: return integer(a + b, is_unsigned);
    case MINUS: return integer(a - b, is_unsigned);
    case TIMES: return integer(a * b, is_unsigned);
    default:
        if (!b) fail_here(p, "a constant is divided by zero");
        return op == DIVIDE ? integer(divide(a, b, is_unsigned), is_unsigned)
                            : integer(a % b, false);
    }
}

static Operator next_operator(const Parser *p) {
    Operator op = OR_ELSE;
    while (op != NO_OPERATOR && !lex_at(&p->lexer, operators[op].spelling)) op++;
    return op;
}

/* binary = unary (operator unary)*, of the operators that bind tighter than `floor` */
static Constant parse_binary(Parser *p, Constant left, int floor) {
    for (Operator op; operators[op = next_operator(p)].precedence > floor;) {
        lex_take(&p->lexer);
        Constant right = parse_binary(p, parse_unary(p), operators[op].precedence);
        left = left.kind == OPERAND_INTEGER && right.kind == OPERAND_INTEGER
                   ? apply_to_integers(p, op, left, right)
                   : apply_to_floats(p, op, value_of(left), value_of(right));
    }
    return left;
}

Constant parse_rest_of_constant(Parser *p, Constant first) {
    Constant condition = parse_binary(p, first, 0);
    if (!lex_accept(&p->lexer, "?")) return condition;
    nest(p);
    Constant if_true = parse_constant(p);
    lex_expect(&p->lexer, ":");
    Constant if_false = parse_constant(p);
    unnest(p);
    return integer_bits(p, condition) ? if_true : if_false;
}

/* constant = binary ("?" constant ":" constant)? */
Constant parse_constant(Parser *p) {
    return parse_rest_of_constant(p, parse_unary(p));
}

/* count = integer, of at most 32 bits */
uint32_t parse_count(Parser *p) {
    uint64_t count = integer_bits(p, parse_literal(p));
    if (count > UINT32_MAX) fail_here(p, "this number does not fit in 32 bits");
    return (uint32_t)count;
}

/* offset = (("+" | "-") constant)? */
int64_t parse_offset(Parser *p) {
    if (!lex_at(&p->lexer, "+") && !lex_at(&p->lexer, "-")) return 0;
    return (int64_t)integer_bits(p, parse_constant(p));
}
