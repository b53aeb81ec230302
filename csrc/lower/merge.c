/* What the assembler makes of neighbouring shared accesses. */
#include "lower/draft.h"

void merge_shared_accesses(Draft *draft) {
    (void)draft;
}
