/* Plackett-Luce marginals; the twin of lrabstain/kernels/plackett_luce.py. */
#include "machine.h"

#define BLOCK 1024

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
                       uint8_t *restrict relation, double *restrict cutoffs,
                       double *restrict tiles) {
    int64_t padded = (m + 31) / 32 * 32, block = MAX(1, BLOCK / MAX(padded, 1)), left = n * m * m;
    for (int64_t k = 0; k < block * padded; k++) tiles[k] = 0;
    for (int64_t first = 0; first < n; first += block) {
        int64_t rows = MIN(block, n - first);
        for (int64_t k = 0; k < rows * m; k++) {
            double own = weights[k], guess = own / q;
            int64_t steps = (own / guess > q) + (own / neighbor_double(guess, -1) > q) - 1;
            double bar = neighbor_double(guess, steps), before = neighbor_double(bar, -1);
            double halfway = (before - own) + (bar - before) / 2;
            double least = neighbor_double(halfway, own + halfway < bar);
            cutoffs[k] = bar <= own ? 0 : least;
        }
        for (int64_t r = 0; r < rows; r++)
            for (int64_t j = 0; j < m; j++)
                tiles[r * padded + (j & ~31) + (j & 7) * 4 + (j >> 3 & 3)] = weights[r * m + j];
        for (int64_t r = 0; r < rows; r++, weights += m) {
            for (int64_t i = 0; i < m; i++, relation += m, left -= m) {
                double cutoff = cutoffs[r * m + i];
                int64_t done = 0;
                for (; done < m && done + 32 <= left; done += 32)
                    store_32_below(relation + done, tiles + r * padded + done, cutoff);
                for (; done < m; done++) relation[done] = weights[done] < cutoff;
            }
        }
    }
}

int lr_plackett_luce_partial_order(int64_t n, int64_t m, const double *weights, double q,
                                   uint8_t *relation) {
    if ((n | m) < 0) return LR_BAD_SIZE;
    int64_t size = MAX(m + 31, BLOCK);
    RETURN_WITH_SCRATCH(double, 2 * size,
                        partial_order(n, m, weights, q, relation, scratch, scratch + size));
}
