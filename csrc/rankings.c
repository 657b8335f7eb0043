/* Operations on rank vectors; the twin of lrabstain/kernels/rankings.py. */
#include "machine.h"

HOT void places(int64_t n, int64_t m, const double *restrict keys, uint32_t *restrict place,
                uint8_t *restrict strict) {
    for (int64_t r = 0; r < n; r++, keys += m, place += m) {
        int64_t total = 0;
        for (int64_t i = 0; i < m; i++) {
            double key = keys[i];
            int64_t below = 0;
            for (int64_t j = 0; j < m; j++) below += keys[j] < key;
            place[i] = (uint32_t)below;
            total += below + (key == key);
        }
        strict[r] = total == m * (m + 1) / 2;
        if (!strict[r])
            for (int64_t i = 0; i < m; i++)
                for (int64_t j = 0; j < i; j++) place[i] += keys[j] == keys[i];
    }
}

int lr_places(int64_t n, int64_t m, const double *keys, uint32_t *place, uint8_t *strict) {
    if ((n | m) < 0) return LR_BAD_SIZE;
    places(n, m, keys, place, strict);
    return LR_OK;
}

HOT void vote_fractions(int64_t n, int64_t k, int64_t m, const double *restrict ranks,
                        double *restrict P, double *restrict counted) {
    for (int64_t r = 0; r < n; r++, ranks += k * m) {
        for (int64_t i = 0; i < m; i++, P += m) {
            for (int64_t j = 0; j < m; j++) P[j] = counted[j] = 0;
            for (int64_t voter = 0; voter < k; voter++) {
                double own = ranks[voter * m + i];
                for (int64_t j = 0; j < m; j++) {
                    double other = ranks[voter * m + j];
                    P[j] += (own < other ? 1.0 : 0.0) + (own <= other ? 1.0 : 0.0);
                    counted[j] += own + other >= 0 ? 2.0 : 0.0;
                }
            }
            for (int64_t j = 0; j < m; j++) P[j] = counted[j] > 0 ? P[j] / counted[j] : 0.5;
        }
    }
}

int lr_vote_fractions(int64_t n, int64_t k, int64_t m, const double *ranks, double *P) {
    if ((n | k | m) < 0) return LR_BAD_SIZE;
    RETURN_WITH_SCRATCH(double, m, vote_fractions(n, k, m, ranks, P, scratch));
}
