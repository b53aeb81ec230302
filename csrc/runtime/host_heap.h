/* The sizes of the host's own heap blocks, so that a copy past the end of one can be told. */
#pragma once

#include <stdint.h>

/* Of the live block from malloc() or `new` that starts at this address; 0 if none is known. */
uint64_t host_block_bytes(uint64_t address);
