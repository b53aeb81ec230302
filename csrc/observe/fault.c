#include "observe/fault.h"

#include "observe/records.h"
#include "support/json.h"

Sighting fault_sighting(const Fault *fault) {
    static const char *const kinds[] = {
        [FAULT_WILD] = "out-of-bounds",
        [FAULT_MISALIGNED] = "misaligned",
        [FAULT_READ_ONLY] = "read-only",
        [FAULT_ASSERT] = "assert",
        [FAULT_TRAP] = "trap",
        [FAULT_BAD_CALL] = "bad-call",
        [FAULT_BAD_FREE] = "bad-free",
        [FAULT_BAD_BARRIER] = "bad-barrier",
        [FAULT_UNSUPPORTED] = "unsupported",
        [FAULT_STACK_OVERFLOW] = "stack-overflow",
        [FAULT_DEADLOCK] = "deadlock",
    };
    Sighting sighting = {
        .kind = kinds[fault->kind],
        .at = {fault->insn, fault->block, fault->thread},
        .count = MAX(fault->thread_count, 1),
    };
    if (fault->kind <= FAULT_READ_ONLY) {
        sighting.at.space = fault->space;
        sighting.at.address = fault->address;
        sighting.reach =
            (int64_t)(fault->address + (is_access(fault->insn) ? access_width(fault->insn) : 1));
    } else if (fault->kind == FAULT_ASSERT || fault->kind == FAULT_UNSUPPORTED) {
        sighting.text = fault->text;
    } else if (fault->kind == FAULT_DEADLOCK) {
        sighting.at.insn = fault->positions[0].insn;
        sighting.count = 1;
        sighting.positions = fault->positions;
        sighting.position_count = fault->position_count;
    }
    return sighting;
}

static Sighting stop_sighting(const Fault *fault) {
    return (Sighting){.kind = "stopped",
                      .at.block = fault->block,
                      .positions = fault->positions,
                      .position_count = fault->position_count};
}

void json_fault(Text *out, const char *key, const Launch *launch, const Outcome *outcome) {
    const Fault *fault = &outcome->fault;
    Recorder recorder = {out, launch, fault->program ? fault->program : launch->program};
    Sighting sighting =
        outcome->status == LAUNCH_FAULTED ? fault_sighting(fault) : stop_sighting(fault);
    sighting.blocks = 1;

    json_object(out, key);
    record_launch(&recorder);
    json_bool(out, "waited_for_unstarted", outcome->waited_for_unstarted);
    json_array(out, "sightings");
    record_sighting(&recorder, &sighting);
    json_end_array(out);
    json_end_object(out);
}
