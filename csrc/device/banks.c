#include "device/banks.h"

enum { WORD_BYTES = 4, ROW_BYTES = DEVICE_BANKS * WORD_BYTES };

BankRule bank_rule_of(const Architecture *architecture) {
    if (architecture->major >= 7) return BANKS_VOLTA;
    if (architecture->major >= 5) return BANKS_MAXWELL;
    return architecture->major == 3 ? BANKS_KEPLER : BANKS_FERMI;
}

bool bank_rule_covers(BankRule rule, uint32_t width) {
    return width <= WORD_BYTES || rule == BANKS_VOLTA || (rule == BANKS_FERMI && width == 8);
}

static uint32_t address_of(const WarpAccess *access, uint32_t lane) {
    return access->start + (uint32_t)access->offsets[lane];
}

/* Whether each lane has the address of lane ^ distance, unless one of the two is idle. */
static bool lanes_pair_up(const WarpAccess *access, uint32_t distance) {
    EACH_BIT (lane, access->lanes) {
        uint32_t partner = lane ^ distance;
        if (access->lanes >> partner & 1 && access->offsets[lane] != access->offsets[partner])
            return false;
    }
    return true;
}

static uint32_t group_lanes_of(BankRule rule, const WarpAccess *access) {
    if (access->width <= WORD_BYTES) return WARP_LANES;
    bool paired = rule == BANKS_VOLTA && access->is_load &&
                  (lanes_pair_up(access, 1) || lanes_pair_up(access, 2));
    return ROW_BYTES / access->width * (paired ? 2 : 1);
}

/* The most rows that these lanes want from one bank. Accesses are aligned, so two wide ones share
 * all their banks or none, and the first word can stand for the rest. */
static uint32_t deepest_bank(const WarpAccess *access, uint32_t lanes, uint32_t row_bytes) {
    uint32_t rows[DEVICE_BANKS][WARP_LANES], deepest = 0;
    uint8_t depth[DEVICE_BANKS] = {0};
    EACH_BIT (lane, lanes) {
        uint32_t address = address_of(access, lane);
        uint32_t bank = address / WORD_BYTES % DEVICE_BANKS, row = address & -row_bytes, at = 0;
        while (at < depth[bank] && rows[bank][at] != row) at++;
        if (at == depth[bank]) rows[bank][depth[bank]++] = row;
        deepest = MAX(deepest, at + 1);
    }
    return deepest;
}

BankCost bank_cost(BankRule rule, const WarpAccess *access) {
    /* Kepler's banks are 8 bytes wide: words i and i + 32 of an aligned 64 come out together. */
    uint32_t row_bytes = rule == BANKS_KEPLER ? 2 * ROW_BYTES : ROW_BYTES;
    BankCost cost = {.group_lanes = group_lanes_of(rule, access)};
    for (uint32_t first = 0; first < WARP_LANES; first += cost.group_lanes) {
        uint32_t lanes = access->lanes & FULL_WARP >> (WARP_LANES - cost.group_lanes) << first;
        cost.wavefronts += deepest_bank(access, lanes, row_bytes);
        cost.ideal += lanes != 0;
    }
    return cost;
}
