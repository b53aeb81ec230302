/* Instructions and their operands. */
#include <string.h>

#include "ptx/parser.h"

static PtxOperand parse_operand(Parser *p);

/* Moves the top of the operand stack, from `first` on, into the module. */
static PtxOperand gather(Parser *p, PtxOperandKind kind, uint32_t first) {
    uint32_t count = p->operands.count - first;
    PtxOperand *items = NEW_ARRAY(p->arena, PtxOperand, count);
    for (uint32_t i = 0; i < count; i++) items[i] = p->operands.items[first + i];
    p->operands.count = first;
    return (PtxOperand){.kind = kind, .count = count, .items = items};
}

/* A function, since the operand's own rule may have moved the stack. */
static void push(Parser *p, PtxOperand operand) {
    PUSH(p->scratch, p->operands, operand);
}

/* items = (item ("," item)*)? close */
static PtxOperand parse_items(Parser *p, PtxOperandKind kind, PtxOperand (*item)(Parser *),
                              const char *close) {
    uint32_t first = p->operands.count;
    nest(p);
    if (!lex_at(&p->lexer, close)) {
        do push(p, item(p));
        while (lex_accept(&p->lexer, ","));
    }
    unnest(p);
    lex_expect(&p->lexer, close);
    return gather(p, kind, first);
}

/* symbol = name | "_" */
static PtxOperand parse_symbol(Parser *p) {
    if (lex_accept(&p->lexer, "_")) return (PtxOperand){.kind = OPERAND_SINK};
    PtxOperand symbol = resolve(p, lex_expect_kind(&p->lexer, TOKEN_WORD, "a name"));
    if (symbol.kind == OPERAND_FUNCTION) take_address(p, symbol.function);
    return symbol;
}

static PtxOperand number(Constant constant) {
    return (PtxOperand){.kind = constant.kind, .bits = constant.bits};
}

/* address = "[" (symbol offset | constant) ("," operand)* "]" ".unified"?, after its bracket */
static PtxOperand parse_address(Parser *p) {
    uint32_t first = p->operands.count;
    push(p, at_name(p) ? parse_symbol(p) : number(parse_constant(p)));
    int64_t offset = parse_offset(p);
    nest(p);
    while (lex_accept(&p->lexer, ",")) push(p, parse_operand(p));
    unnest(p);
    lex_expect(&p->lexer, "]");
    lex_accept(&p->lexer, ".unified");
    PtxOperand address = gather(p, OPERAND_ADDRESS, first);
    address.offset = offset;
    return address;
}

/* signed = "!" symbol | "-" symbol | constant
 * Only vmad negates a register, and is left for lowering to refuse. */
static PtxOperand parse_signed(Parser *p) {
    Lexer before = p->lexer;
    Token sign = lex_take(&p->lexer);
    if (!at_name(p)) {
        p->lexer = before;
        return number(parse_constant(p));
    }
    PtxOperand symbol = parse_symbol(p);
    if (token_is(sign, "-")) return (PtxOperand){.kind = OPERAND_SPECIAL, .special = "-register"};
    symbol.negated = true;
    return symbol;
}

/* term = address | "{" items "}" | signed | variable offset | symbol | constant */
static PtxOperand parse_term(Parser *p) {
    if (at_name(p)) {
        PtxOperand symbol = parse_symbol(p);
        if (symbol.kind == OPERAND_VARIABLE) symbol.offset = parse_offset(p);
        return symbol;
    }
    if (lex_accept(&p->lexer, "[")) return parse_address(p);
    if (lex_accept(&p->lexer, "{")) return parse_items(p, OPERAND_VECTOR, parse_operand, "}");
    if (lex_at(&p->lexer, "!") || lex_at(&p->lexer, "-")) return parse_signed(p);
    return number(parse_constant(p));
}

/* operand = term ("|" symbol)? */
static PtxOperand parse_operand(Parser *p) {
    PtxOperand term = parse_term(p);
    if (!lex_accept(&p->lexer, "|")) return term;
    uint32_t first = p->operands.count;
    push(p, term);
    push(p, parse_symbol(p));
    return gather(p, OPERAND_PAIR, first);
}

/* call_operand = "(" items ")" | name; naming the callee does not take its address */
static PtxOperand parse_call_operand(Parser *p) {
    if (lex_accept(&p->lexer, "(")) return parse_items(p, OPERAND_LIST, parse_operand, ")");
    return resolve(p, lex_expect_kind(&p->lexer, TOKEN_WORD, "a function"));
}

/* opcode = word directive*, since inline assembly may put blanks between the modifiers */
static const char *parse_opcode(Parser *p, Token word) {
    if (p->lexer.token.kind != TOKEN_DIRECTIVE) return intern(p, word.text, word.length)->text;
    LIST(char) joined = {0};
    for (Token part = word;; part = lex_take(&p->lexer)) {
        for (uint32_t i = 0; i < part.length; i++) PUSH(p->scratch, joined, part.text[i]);
        if (p->lexer.token.kind != TOKEN_DIRECTIVE)
            return intern(p, joined.items, joined.count)->text;
    }
}

/* guard = ("@" "!"? register)? */
const PtxOperand *parse_guard(Parser *p) {
    if (!lex_accept(&p->lexer, "@")) return NULL;
    bool negated = lex_accept(&p->lexer, "!");
    Token word = lex_expect_kind(&p->lexer, TOKEN_WORD, "a predicate");
    PtxOperand *guard = NEW(p->arena, PtxOperand);
    *guard = resolve(p, word);
    if (guard->kind != OPERAND_REGISTER ||
        p->function->registers.items[guard->reg].type != TYPE_PRED)
        fail_at(&p->lexer, word.line, DIAG_INVALID, "%.*s is not a predicate", SPELLING(word));
    guard->negated = negated;
    return guard;
}

/* instruction = guard opcode items ";", after the opcode's first word */
void parse_instruction(Parser *p, const PtxOperand *guard, Token word) {
    if (p->function->instructions.count == LIMIT_INSTRUCTIONS)
        fail_at(&p->lexer, word.line, DIAG_LIMIT, "a function has more than %d instructions",
                LIMIT_INSTRUCTIONS);
    const char *opcode = parse_opcode(p, word);
    bool is_call = strcmp(opcode, "call") == 0 || strcmp(opcode, "call.uni") == 0;
    PtxOperand list =
        parse_items(p, OPERAND_LIST, is_call ? parse_call_operand : parse_operand, ";");
    PUSH(p->arena, p->function->instructions,
         (PtxInstruction){opcode, guard, list.items, list.count, word.line, p->location});
    if (p->after_nounroll) PUSH(p->arena, p->module->nounroll_lines, word.line);
    p->after_nounroll = false;
}

static PtxOperand parse_label(Parser *p) {
    uint32_t line = p->lexer.token.line;
    return use_label(p, parse_name(p), line);
}

/* branch_targets = ".branchtargets" label ("," label)* ";", after its first word */
PtxOperand parse_branch_targets(Parser *p) {
    return parse_items(p, OPERAND_LIST, parse_label, ";");
}
