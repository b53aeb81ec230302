/* mbarrier objects, built from atomics, so that the race detector follows them like any others.
 *
 * An object is two words. The first counts the arrivals still pending. The second holds the count
 * that each phase expects, and the phase's parity in its top bit. Waiters read only the second, and
 * so learn of no arrival until its phase is over. A token is the two words before an arrival. */
#include "lower/translate/translation.h"

enum { PENDING = 0, EXPECTED = 4, PARITY_BIT = 31 };

static Slot word(Draft *draft, uint32_t value) {
    return number(draft, CLASS_32, value);
}

static Insn object_at(Translation *t, uint32_t index, Space space) {
    Insn object = access_at(t, OP_LOAD, operand(t, index), space);
    object.memory.bytes = 4;
    object.memory.scope = SCOPE_BLOCK;
    object.memory.uncounted = true;
    return object;
}

static Slot access_word(Draft *draft, Insn access, uint32_t which, Order order) {
    access.memory.offset = (int64_t)((uint64_t)access.memory.offset + which);
    access.memory.order = order;
    access.dest[access.dest_count++] = new_register(draft, CLASS_32);
    emit(draft, access);
    return access.dest[0];
}

/* Returns what the word was. */
static Slot add_to_word(Draft *draft, Insn object, uint32_t which, Slot addend, Order order) {
    object.opcode = OP_ATOMIC;
    object.memory.atomic = ATOMIC_ADD_INTEGER;
    object.source[object.source_count++] = addend;
    return access_word(draft, object, which, order);
}

static void begin_next_phase(Draft *draft, Insn object) {
    Slot expected = access_word(draft, object, EXPECTED, ORDER_RELAXED);
    expected = COMPUTE(draft, "and.b32", expected, word(draft, ~(1U << PARITY_BIT)));
    add_to_word(draft, object, PENDING, expected, ORDER_ACQ_REL);
    add_to_word(draft, object, EXPECTED, word(draft, 1U << PARITY_BIT), ORDER_RELEASE);
}

/* Returns the token. */
static Slot arrive(Translation *t, Insn object, Slot count, Order order) {
    Draft *draft = t->draft;
    Slot phase = access_word(draft, object, EXPECTED, ORDER_RELAXED);
    Slot pending = add_to_word(draft, object, PENDING, COMPUTE(draft, "neg.s32", count), order);
    uint32_t done = new_labels(t, 1);
    emit_branch(t, COMPUTE(draft, "setp.ne.s32", pending, count), false, done);
    begin_next_phase(draft, object);
    place_label(t, done);
    Slot high = COMPUTE(draft, "shl.b64", resized(draft, phase, CLASS_64, false), word(draft, 32));
    return COMPUTE(draft, "or.b64", high, resized(draft, pending, CLASS_64, false));
}

void signal_copies(Translation *t, uint32_t object_operand, Space space, bool counts) {
    Insn object = object_at(t, object_operand, space), tie = object;
    tie.memory.copy = COPY_TIE;
    access_word(t->draft, tie, EXPECTED, ORDER_RELAXED);
    if (counts)
        arrive(t, object, word(t->draft, 1), ORDER_RELEASE);
    else
        add_to_word(t->draft, object, PENDING, word(t->draft, 0), ORDER_RELEASE);
}

static Order take_order(Translation *t, Order usual) {
    MemoryOp memory = {.order = usual};
    take_ordering(t, &memory);
    return memory.order;
}

/* mbarrier.init [object], count */
static void translate_init(Translation *t, Space space) {
    Insn store = object_at(t, 0, space);
    store.opcode = OP_STORE;
    store.memory.count = 2;
    for (int i = 0; i < 2; i++) store.source[store.source_count++] = read_at(t, 1, TYPE_U32);
    emit(t->draft, store);
}

/* mbarrier.{arrive|arrive_drop} token, [object]{, count} */
static void translate_arrive(Translation *t, Space space, bool drops) {
    Draft *draft = t->draft;
    take(t, "noComplete");
    Insn object = object_at(t, 1, space);
    Slot count = t->source->operand_count > 2 ? read_at(t, 2, TYPE_U32) : word(draft, 1);
    if (drops)
        add_to_word(draft, object, EXPECTED, COMPUTE(draft, "neg.s32", count), ORDER_RELAXED);
    write_operand(t, operand(t, 0), TYPE_B64,
                  arrive(t, object, count, take_order(t, ORDER_RELEASE)));
}

/* mbarrier.{test_wait|try_wait}{.parity} over, [object], token or parity */
static void translate_wait(Translation *t, Space space) {
    Draft *draft = t->draft;
    Slot awaited =
        take(t, "parity")
            ? COMPUTE(draft, "shl.b32", read_at(t, 2, TYPE_U32), word(draft, PARITY_BIT))
            : resized(draft, COMPUTE(draft, "shr.u64", read_at(t, 2, TYPE_B64), word(draft, 32)),
                      CLASS_32, false);
    Insn poll = object_at(t, 1, space);
    poll.memory.copy = COPY_POLL;
    Slot now = access_word(draft, poll, EXPECTED, take_order(t, ORDER_ACQUIRE));
    Slot changes = COMPUTE(draft, "xor.b32", now, awaited);
    write_operand(t, operand(t, 0), TYPE_PRED,
                  COMPUTE(draft, "setp.lt.s32", changes, word(draft, 0)));
}

void translate_mbarrier(Translation *t) {
    Space space = take_space(t);
    take(t, "b64");
    if (take(t, "expect_tx")) {
        /* A copy is over as soon as it is issued, so there are never bytes left to expect. */
        if (!is_in_memcpy_async(t))
            unsupported(t, "bulk copies (the instruction %s)", t->source->opcode);
        take_order(t, ORDER_RELAXED);
    } else if (take(t, "init")) {
        translate_init(t, space);
    } else if (take(t, "arrive")) {
        translate_arrive(t, space, false);
    } else if (take(t, "arrive_drop")) {
        translate_arrive(t, space, true);
    } else if (TAKE_ONE_OF(t, "test_wait", "try_wait") >= 0) {
        translate_wait(t, space);
    } else if (take(t, "pending_count")) {
        write_operand(t, operand(t, 0), TYPE_U32,
                      resized(t->draft, read_at(t, 1, TYPE_B64), CLASS_32, false));
    } else if (!take(t, "inval")) {
        unsupported_instruction(t);
    }
}
