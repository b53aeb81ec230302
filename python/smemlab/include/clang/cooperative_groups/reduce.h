/* Reductions and scans over a tile or a coalesced group. */
#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups {

#define SMEMLAB_COMBINER(name, formula)                                                            \
    template <class Value>                                                                         \
    struct name {                                                                                  \
        SMEMLAB_DEVICE Value operator()(Value a, Value b) const {                                  \
            return formula;                                                                        \
        }                                                                                          \
    };
SMEMLAB_COMBINER(plus, a + b)
SMEMLAB_COMBINER(less, b < a ? b : a)
SMEMLAB_COMBINER(greater, a < b ? b : a)
SMEMLAB_COMBINER(bit_and, a &b)
SMEMLAB_COMBINER(bit_or, a | b)
SMEMLAB_COMBINER(bit_xor, a ^ b)

template <class Group, class Value, class Combine = plus<Value>>
SMEMLAB_DEVICE Value inclusive_scan(const Group &group, Value value, Combine combine = {}) {
    for (unsigned delta = 1; delta < group.size(); delta *= 2) {
        Value below = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta) {
            value = combine(below, value);
        }
    }
    return value;
}

template <class Group, class Value, class Combine = plus<Value>>
SMEMLAB_DEVICE Value exclusive_scan(const Group &group, Value value, Combine combine = {}) {
    Value below = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? below : Value();
}

template <class Value, class Combine>
SMEMLAB_DEVICE Value reduce(const coalesced_group &group, Value value, Combine combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <unsigned Size, class Parent, class Value, class Combine>
SMEMLAB_DEVICE Value reduce(const thread_block_tile<Size, Parent> &tile, Value value,
                            Combine combine) {
#pragma unroll
    for (unsigned bit = Size / 2; bit > 0; bit /= 2) {
        value = combine(value, tile.shfl_xor(value, bit));
    }
    return value;
}

} // namespace cooperative_groups
