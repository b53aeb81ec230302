/* Line information. Of the DWARF sections, only the names of inlined functions are read here. */
#include <stdio.h>
#include <string.h>

#include "ptx/parser.h"

typedef struct Place {
    PtxLocation location;
    uint32_t depth;       /* of its chain of calls */
    const Name *function; /* a label in .debug_str, which comes last in the text */
    int64_t function_offset;
} Place;

typedef struct DebugLabel {
    uint32_t offset;
} DebugLabel;

/* file = ".file" count string string? ("," literal "," literal)? */
void parse_file(Parser *p) {
    lex_expect(&p->lexer, ".file");
    PtxFile file = {.number = parse_count(p)};
    file.path = lex_string(&p->lexer);
    if (p->lexer.token.kind == TOKEN_STRING) { /* clang gives the folder first */
        const char *folder = file.path, *name = lex_string(&p->lexer);
        size_t size = strlen(folder) + strlen(name) + 2;
        char *joined = NEW_ARRAY(p->arena, char, size);
        (void)snprintf(joined, size, "%s/%s", folder, name);
        file.path = name[0] == '/' ? name : joined;
    }
    while (lex_accept(&p->lexer, ",")) parse_literal(p);
    PUSH(p->arena, p->module->files, file);
}

/* position = count count count: the file, line and column. Its Name is those numbers' bytes. */
static Name *parse_position(Parser *p, SourceLine *source) {
    uint32_t key[4] = {0}; /* the zeros keep it from looking like any identifier */
    for (int i = 0; i < 3; i++) key[i] = parse_count(p);
    *source = (SourceLine){key[0], key[1]};
    return intern(p, (const char *)key, sizeof key);
}

/* The call is the latest .loc at that position, which may itself be inlined. */
static void parse_inlined_at(Parser *p, Place *place) {
    SourceLine source;
    const Place *call = parse_position(p, &source)->place;
    if (!call) {
        Place *unseen = NEW(p->arena, Place);
        unseen->location.source = source;
        call = unseen;
    }
    /* A call without a line says nothing, and a chain that is too long loses its middle. */
    bool is_skipped = !source.line || call->depth + 1 >= LIMIT_NESTING;
    place->location.inlined_at = is_skipped ? call->location.inlined_at : &call->location;
    place->depth = call->depth + !is_skipped;
}

/* loc = ".loc" position ("," "function_name" label offset "," "inlined_at" position)? */
void parse_loc(Parser *p) {
    lex_expect(&p->lexer, ".loc");
    Place *place = NEW(p->arena, Place);
    Name *position = parse_position(p, &place->location.source);
    if (lex_accept(&p->lexer, ",")) {
        lex_expect(&p->lexer, "function_name");
        if (!lex_accept(&p->lexer, ".debug_str")) place->function = parse_name(p);
        place->function_offset = parse_offset(p);
        lex_expect(&p->lexer, ",");
        lex_expect(&p->lexer, "inlined_at");
        parse_inlined_at(p, place);
        PUSH(p->scratch, p->inlined_places, place);
    }
    position->place = place;
    if (place->location.source.line) p->location = &place->location;
}

/* strings = "{" (name ":" | ".b8" constant ("," constant)*)* "}" */
static void parse_debug_strings(Parser *p) {
    lex_expect(&p->lexer, "{");
    while (!lex_accept(&p->lexer, "}")) {
        if (lex_accept(&p->lexer, ".b8")) {
            do PUSH(p->scratch, p->debug_strings, (uint8_t)parse_literal(p).bits);
            while (lex_accept(&p->lexer, ","));
        } else {
            DebugLabel *label = NEW(p->scratch, DebugLabel);
            label->offset = p->debug_strings.count;
            parse_name(p)->string = label;
            lex_expect(&p->lexer, ":");
        }
    }
}

/* section = ".section" (".debug_str" strings | directive "{" anything "}") */
void parse_section(Parser *p) {
    lex_expect(&p->lexer, ".section");
    Token name = lex_expect_kind(&p->lexer, TOKEN_DIRECTIVE, "a section's name");
    if (token_is(name, ".debug_str"))
        parse_debug_strings(p);
    else
        lex_skip_braces(&p->lexer);
}

void name_inlined_functions(Parser *p) {
    uint32_t size = p->debug_strings.count;
    if (!size) return;
    const char *strings = arena_string(p->arena, (const char *)p->debug_strings.items, size);
    for (uint32_t i = 0; i < p->inlined_places.count; i++) {
        Place *place = p->inlined_places.items[i];
        uint64_t offset = (uint64_t)place->function_offset;
        if (place->function && !place->function->string) continue;
        if (place->function) offset += place->function->string->offset;
        if (offset < size) place->location.function = strings + offset;
    }
}
