/* A module's header and its top-level items. */
#include <string.h>

#include "ptx/parser.h"

enum { MAX_TARGET = 100000 };

typedef struct {
    Parser parser;
    const char *text;
    size_t length;
} Job;

/* target = ".target" name ("," name)* */
static void parse_target(Parser *p) {
    lex_expect(&p->lexer, ".target");
    do {
        const char *name = parse_name(p)->text;
        if (strcmp(name, "debug") == 0) p->module->is_debug = true;
        if (strncmp(name, "sm_", 3) != 0) continue;
        uint32_t target = 0;
        for (name += 3; is_digit(*name) && target < MAX_TARGET; name++)
            target = target * 10 + (uint32_t)(*name - '0');
        p->module->target = target;
    } while (lex_accept(&p->lexer, ","));
}

/* header = ".version" number target ".address_size" "64" */
static void parse_header(Parser *p) {
    lex_expect(&p->lexer, ".version");
    lex_expect_kind(&p->lexer, TOKEN_NUMBER, "a version");
    parse_target(p);
    uint32_t line = p->lexer.token.line;
    if (!lex_accept(&p->lexer, ".address_size") || parse_count(p) != 64)
        fail_at(&p->lexer, line, DIAG_UNSUPPORTED, "only PTX with .address_size 64 is supported");
}

/* declaration = (".extern" | ".visible" | ".weak" | ".common")? (function | variables) */
static void parse_declaration(Parser *p) {
    Lexer *lexer = &p->lexer;
    bool is_extern = lex_accept(lexer, ".extern");
    bool is_visible = is_extern || lex_accept(lexer, ".visible") || lex_accept(lexer, ".weak") ||
                      lex_accept(lexer, ".common");
    if (lex_at(lexer, ".entry") || lex_at(lexer, ".func"))
        parse_function(p, is_visible);
    else
        parse_variables(p, is_extern);
}

/* item = file | loc | section | pragma | alias | declaration */
static void parse_item(Parser *p) {
    if (lex_at(&p->lexer, ".file"))
        parse_file(p);
    else if (lex_at(&p->lexer, ".loc"))
        parse_loc(p);
    else if (lex_at(&p->lexer, ".section"))
        parse_section(p);
    else if (lex_at(&p->lexer, ".pragma"))
        parse_pragma(p);
    else if (lex_at(&p->lexer, ".alias"))
        parse_alias(p);
    else
        parse_declaration(p);
}

/* module = header item* */
static void parse_module(void *context) {
    Job *job = context;
    Parser *p = &job->parser;
    if (!p->scratch) arena_fail(p->arena, DIAG_NO_MEMORY, "out of memory");
    if (job->length > LIMIT_PTX_BYTES)
        arena_fail(p->arena, DIAG_LIMIT, "the PTX is larger than %d MB", LIMIT_PTX_BYTES >> 20);
    arena_fail_with(p->scratch, p->arena);
    p->module = NEW(p->arena, PtxModule);
    p->module->arena = p->arena;

    lex_start(&p->lexer, p->arena, job->text, job->length);
    parse_header(p);
    while (p->lexer.token.kind != TOKEN_END) parse_item(p);
    name_inlined_functions(p);
}

PtxModule *ptx_parse(const char *text, size_t length, Diag *diag) {
    Job job = {{.arena = arena_new(), .scratch = arena_new()}, text, length};
    bool parsed = arena_try(job.parser.arena, diag, parse_module, &job);
    arena_free(job.parser.scratch);
    if (parsed) return job.parser.module;
    arena_free(job.parser.arena);
    return NULL;
}

void ptx_free(PtxModule *module) {
    if (module) arena_free(module->arena);
}
