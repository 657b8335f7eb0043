/* What the kernels need beyond plain C; the twin of lrabstain/kernels/_machine.py. Private. */
#ifndef LRABSTAIN_MACHINE_H
#define LRABSTAIN_MACHINE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lrabstain.h"

/* Hot loops are built twice and chosen at load time: -march=native would crash on older nodes. */
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__has_attribute)
#if __has_attribute(target_clones)
#define HOT static __attribute__((target_clones("avx2", "default")))
#endif
#endif
#ifndef HOT
#define HOT static
#endif

#ifdef __GNUC__
#define INLINED static inline __attribute__((always_inline))
#else
#define INLINED static inline
#endif

#ifdef _MSC_VER
#define restrict __restrict
#endif

#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((b) > (a) ? (b) : (a))

/* Runs `call` with `count` entries of `type` named `scratch`, and returns the status. */
#define RETURN_WITH_SCRATCH(type, count, call)                                                    \
    do {                                                                                          \
        type *scratch = malloc(((size_t)(count) + 1) * sizeof(type));                             \
        if (!scratch) return LR_OUT_OF_MEMORY;                                                    \
        call;                                                                                     \
        free(scratch);                                                                            \
        return LR_OK;                                                                             \
    } while (0)

INLINED int64_t lowest_bit(uint64_t word) {
#ifdef __GNUC__
    return __builtin_ctzll(word);
#else
    int64_t position = 0;
    while (!(word >> position & 1)) position++;
    return position;
#endif
}

INLINED double neighbor_double(double value, int64_t steps) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += steps;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

INLINED uint64_t little_endian(uint64_t word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    return __builtin_bswap64(word);
#else
    return word;
#endif
}

INLINED uint64_t load_bytes(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return little_endian(word);
}

INLINED void store_bytes(uint8_t *bytes, uint64_t word) {
    word = little_endian(word);
    memcpy(bytes, &word, sizeof word);
}

INLINED void store_shares(double *restrict out, double own, const double *restrict others) {
    for (int k = 0; k < 4; k++) out[k] = own / (own + others[k]);
}

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>

/* GCC does not find a good way from four comparisons of doubles to four bytes by itself. */
INLINED __m128i four_sums_below(double own, const double *others, double bar) {
    __m128d mine = _mm_set1_pd(own), bars = _mm_set1_pd(bar);
    __m128d first = _mm_cmplt_pd(_mm_add_pd(mine, _mm_loadu_pd(others)), bars);
    __m128d second = _mm_cmplt_pd(_mm_add_pd(mine, _mm_loadu_pd(others + 2)), bars);
    return _mm_packs_epi32(_mm_castpd_si128(first), _mm_castpd_si128(second));
}

INLINED void store_4_sums_below(uint8_t *out, double own, const double *others, double bar) {
    __m128i below = four_sums_below(own, others, bar);
    below = _mm_packs_epi32(below, below);
    int32_t flags = _mm_cvtsi128_si32(_mm_packs_epi16(below, below)) & 0x01010101;
    memcpy(out, &flags, sizeof flags);
}

INLINED void store_16_sums_below(uint8_t *out, double own, const double *others, double bar) {
    __m128i first = _mm_packs_epi32(four_sums_below(own, others, bar),
                                    four_sums_below(own, others + 4, bar));
    __m128i second = _mm_packs_epi32(four_sums_below(own, others + 8, bar),
                                     four_sums_below(own, others + 12, bar));
    _mm_storeu_si128((__m128i *)out,
                     _mm_and_si128(_mm_packs_epi16(first, second), _mm_set1_epi8(1)));
}
#else
INLINED void store_4_sums_below(uint8_t *out, double own, const double *others, double bar) {
    for (int k = 0; k < 4; k++) out[k] = own + others[k] < bar;
}

INLINED void store_16_sums_below(uint8_t *restrict out, double own, const double *restrict others,
                                 double bar) {
    for (int k = 0; k < 16; k++) out[k] = own + others[k] < bar;
}
#endif

#endif
