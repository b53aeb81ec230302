#include "observe/warp_masks.h"

static Touch touch_in_warp(const Inspection *inspection, const Exchange *exchange, uint32_t lane) {
    return touch_of_thread(inspection, exchange->insns[lane],
                           exchange->first_thread + exchange->warp * WARP_LANES + lane);
}

static bool all_agree(const Exchange *exchange) {
    uint32_t mask = exchange->masks[__builtin_ctz(exchange->lanes)], differences = 0;
    if (exchange->lanes == FULL_WARP)
        for (uint32_t lane = 0; lane < WARP_LANES; lane++) differences |= exchange->masks[lane] ^ mask;
    else
        EACH_BIT(lane, exchange->lanes) differences |= exchange->masks[lane] ^ mask;
    return !differences && !(exchange->lanes & ~mask);
}

static void check_agreement(Inspection *inspection, const Exchange *exchange) {
    EACH_BIT(lane, exchange->lanes)
        EACH_BIT(named, exchange->masks[lane] & exchange->lanes) {
            if (exchange->masks[named] == exchange->masks[lane]) continue;
            Sighting sighting = {
                .kind = "masks-differ",
                .at = touch_in_warp(inspection, exchange, lane),
                .other = touch_in_warp(inspection, exchange, named),
                .facts = {{"mask", exchange->masks[lane]}, {"other_mask", exchange->masks[named]}},
                .count = 1,
            };
            sightings_add(&inspection->sightings, &sighting);
            return;
        }
}

void check_warp_masks(Inspection *inspection, const Exchange *exchange) {
    if (all_agree(exchange)) return;
    uint32_t outsiders = 0;
    EACH_BIT(lane, exchange->lanes) outsiders |= ~exchange->masks[lane] & 1U << lane;
    if (!outsiders) {
        check_agreement(inspection, exchange);
        return;
    }
    uint32_t first = (uint32_t)__builtin_ctz(outsiders);
    Sighting sighting = {
        .kind = "caller-outside-mask",
        .at = touch_in_warp(inspection, exchange, first),
        .facts = {{"mask", exchange->masks[first]}},
        .count = (uint64_t)__builtin_popcount(outsiders),
    };
    sightings_add(&inspection->sightings, &sighting);
}
