/* Prints the Hasse diagram of a Plackett-Luce partial order. Build it with:
 *
 *     CSRC=$(python -c "import lrabstain; print(lrabstain.get_include())")
 *     make -f "$CSRC/Makefile" && cc -I"$CSRC" in_c.c liblrabstain.a -lm
 */
#include <stdio.h>

#include "lrabstain.h"

enum { M = 4 };

int main(void) {
    const double weights[M] = {9.0, 2.0, 1.9, 0.1};
    uint8_t order[M * M], hasse[M * M], acyclic;

    if (lr_plackett_luce_partial_order(1, M, weights, 0.75, order) != LR_OK) return 1;
    if (lr_transitive_reduction(1, M, order, hasse, &acyclic) != LR_OK || !acyclic) return 1;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < M; j++)
            if (hasse[i * M + j]) printf("%d > %d\n", i, j);
    return 0;
}
