/* The logistic loss on differences of scores; the twin of lrabstain/kernels/logistic.py. */
#include <math.h>

#include "machine.h"

#define WIDEST_GAP 50.0

int lr_pairwise_logistic(int64_t n, int64_t n_instances, int64_t n_orders, int64_t n_weights,
                         int64_t n_entries, int64_t m, const uint32_t *instance,
                         const uint64_t *instance_start, const uint64_t *order_start,
                         const double *order_weight, const uint32_t *label, const uint64_t *tie_end,
                         const double *weights, const uint8_t *in_logs, double *restrict gradient,
                         double *restrict curvature, double *loss) {
    if ((n | n_instances | n_orders | n_weights | n_entries | m) < 0) return LR_BAD_SIZE;
    for (int64_t r = 0; r < n; r++, weights += m, gradient += m, curvature += m) {
        double total = 0;
        int wide = in_logs[r];
        for (int64_t i = 0; i < m; i++) gradient[i] = curvature[i] = 0;
        for (uint64_t c = instance_start[instance[r]]; c < instance_start[instance[r] + 1]; c++) {
            double weight = order_weight[c], likelihood = 1;
            uint64_t start = order_start[c], stop = order_start[c + 1];
            for (uint64_t a = start; a < stop; a++) {
                if (tie_end[a] == stop && tie_end[start] != stop) break;
                uint64_t i = label[a], strict = tie_end[a];
                double own = weights[i], slope = 0, variance = 0;
                for (uint64_t b = a + 1; b < stop; b++) {
                    uint64_t j = label[b];
                    double first = own, second = weights[j];
                    if (wide) {
                        double gap = own - second;
                        double capped = gap < -WIDEST_GAP ? -WIDEST_GAP : gap;
                        if (capped > WIDEST_GAP) capped = WIDEST_GAP;
                        double excess = b < strict ? fabs(gap - capped) / 2 : fmax(capped - gap, 0);
                        total += weight * excess;
                        first = exp(capped), second = 1;
                    }
                    double inverse = 1 / (first + second);
                    double won = first * inverse, lost = second * inverse;
                    double surprise = lost, chance = won;
                    if (b < strict) surprise = lost - 0.5, chance = sqrt(won * lost);
                    gradient[j] += weight * surprise;
                    curvature[j] += weight * (won * lost);
                    slope += surprise;
                    variance += won * lost;
                    likelihood *= chance;
                    if (likelihood < 1e-150) total -= weight * log(likelihood), likelihood = 1;
                }
                gradient[i] -= weight * slope;
                curvature[i] += weight * variance;
            }
            total -= weight * log(likelihood);
        }
        loss[r] = total;
    }
    return LR_OK;
}
