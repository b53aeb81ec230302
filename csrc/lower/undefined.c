/* Gives an assignment at the start to each register that some path reads before assigning, so that
 * it holds poison rather than what another thread or block left there. */
#include "lower/emit.h"
#include "lower/flow.h"

void define_undefined(Draft *draft) {
    Flow flow = find_flow(draft);
    find_liveness(draft, &flow);
    const Indices *undefined = &flow.blocks.items[0].live;
    if (!undefined->count) return;

    uint32_t *first_use = NEW_ARRAY(draft->scratch, uint32_t, draft->program->slots.count);
    Rewrite rewrite = rewrite_begin(draft);
    for (uint32_t i = rewrite.count; i-- > 0;)
        for (uint32_t s = 0; s < rewrite.old[i].source_count; s++)
            first_use[rewrite.old[i].source[s]] = i;
    for (uint32_t i = 0; i < undefined->count; i++) {
        Slot slot = undefined->items[i];
        rewrite_at(draft, &rewrite, first_use[slot]);
        emit(draft, (Insn){.opcode = OP_UNDEFINED, .dest_count = 1, .dest = {slot}});
    }
    for (uint32_t i = 0; i < rewrite.count; i++) emit(draft, *rewrite_at(draft, &rewrite, i));
    rewrite_end(draft, &rewrite);
}
