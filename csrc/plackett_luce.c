/* Plackett-Luce marginals; the twin of lrabstain/kernels/plackett_luce.py. */
#include "machine.h"

#define BLOCK 512

HOT void pairwise(int64_t n, int64_t m, const double *restrict weights, double *restrict P) {
    for (int64_t r = 0; r < n; r++, weights += m) {
        for (int64_t i = 0; i < m; i++, P += m) {
            double own = weights[i];
            if (m < 4) {
                for (int64_t j = 0; j < m; j++) P[j] = own / (own + weights[j]);
                continue;
            }
            for (int64_t j = 0; j < m - 4; j += 4) store_shares(P + j, own, weights + j);
            store_shares(P + m - 4, own, weights + m - 4);
        }
    }
}

int lr_plackett_luce_pairwise(int64_t n, int64_t m, const double *weights, double *P) {
    if ((n | m) < 0) return LR_BAD_SIZE;
    pairwise(n, m, weights, P);
    return LR_OK;
}

HOT void partial_order(int64_t n, int64_t m, const double *restrict weights, double q,
                       uint8_t *restrict relation, double *restrict bars) {
    int64_t block = MAX(1, BLOCK / MAX(m, 1));
    for (int64_t first = 0; first < n; first += block) {
        int64_t rows = MIN(block, n - first);
        for (int64_t k = 0; k < rows * m; k++) {
            double own = weights[k], guess = own / q;
            int64_t steps = (own / guess > q) + (own / neighbor_double(guess, -1) > q) - 1;
            bars[k] = neighbor_double(guess, steps);
        }
        for (int64_t r = 0; r < rows; r++, weights += m) {
            for (int64_t i = 0; i < m; i++, relation += m) {
                double own = weights[i], bar = bars[r * m + i];
                if (m >= 16) {
                    for (int64_t j = 0; j < m - 16; j += 16)
                        store_16_sums_below(relation + j, own, weights + j, bar);
                    store_16_sums_below(relation + m - 16, own, weights + m - 16, bar);
                } else if (m >= 4) {
                    for (int64_t j = 0; j < m - 4; j += 4)
                        store_4_sums_below(relation + j, own, weights + j, bar);
                    store_4_sums_below(relation + m - 4, own, weights + m - 4, bar);
                } else {
                    for (int64_t j = 0; j < m; j++) relation[j] = own + weights[j] < bar;
                }
            }
        }
    }
}

int lr_plackett_luce_partial_order(int64_t n, int64_t m, const double *weights, double q,
                                   uint8_t *relation) {
    if ((n | m) < 0) return LR_BAD_SIZE;
    RETURN_WITH_SCRATCH(double, MAX(m, BLOCK), partial_order(n, m, weights, q, relation, scratch));
}
