#include "lower/algebra.h"

#include <string.h>

enum { LESS = RELATION_LESS, EQUAL = RELATION_EQUAL, GREATER = RELATION_GREATER };

/* Spellings without their last type. */
static const struct {
    const char *stem;
    Opcode opcode;
    uint8_t relation;
} on_integers[] =
    {
        {"add", OP_ADD, 0},
        {"sub", OP_SUBTRACT, 0},
        {"mul.lo", OP_MULTIPLY, 0},
        {"mad.lo", OP_MULTIPLY_ADD, 0},
        {"shl", OP_SHIFT_LEFT, 0},
        {"mul.wide", OP_MULTIPLY_WIDE, 0},
        {"mad.wide", OP_MULTIPLY_ADD_WIDE, 0},
        {"cvt.s64", OP_WIDEN, 0},
        {"cvt.u64", OP_WIDEN, 0},
        {"cvt.s32", OP_NARROW, 0},
        {"cvt.u32", OP_NARROW, 0},
        {"setp.eq", OP_COMPARE, EQUAL},
        {"setp.ne", OP_COMPARE, LESS | GREATER},
        {"setp.lt", OP_COMPARE, LESS},
        {"setp.le", OP_COMPARE, LESS | EQUAL},
        {"setp.gt", OP_COMPARE, GREATER},
        {"setp.ge", OP_COMPARE, GREATER | EQUAL},
},
  on_predicates[] = {
      {"and", OP_LOGIC, 0x8},
      {"or", OP_LOGIC, 0xE},
      {"xor", OP_LOGIC, 0x6},
      {"not", OP_LOGIC, 0x5},
};

static bool has_stem(const Operation *operation, const char *stem) {
    size_t length = (size_t)(strrchr(operation->spelling, '.') - operation->spelling);
    return strlen(stem) == length && memcmp(operation->spelling, stem, length) == 0;
}

void recognise_algebra(Insn *insn) {
    const Operation *operation = insn->operation;
    PtxType type = operation->sources[0];
    insn->pure.is_signed = ptx_type_kind(type) == KIND_SIGNED;
    insn->pure.is_wide = ptx_type_bytes(type) == 8;
    insn->opcode = has_stem(operation, "mov")    ? OP_MOVE
                   : has_stem(operation, "selp") ? OP_SELECT
                                                 : OP_COMPUTE;

    bool is_integer = ptx_type_kind(type) != KIND_FLOAT && ptx_type_bytes(type) >= 4;
    size_t count = is_integer ? COUNT_OF(on_integers) : 0;
    if (type == TYPE_PRED) count = COUNT_OF(on_predicates);
    for (size_t i = 0; i < count; i++) {
        const __typeof__(*on_integers) *row = is_integer ? &on_integers[i] : &on_predicates[i];
        if (!has_stem(operation, row->stem)) continue;
        insn->opcode = row->opcode;
        insn->pure.relation = row->relation;
    }
    bool converts = insn->opcode == OP_WIDEN || insn->opcode == OP_NARROW;
    if (converts && ptx_type_bytes(operation->result) == ptx_type_bytes(type))
        insn->opcode = OP_MOVE;
}
