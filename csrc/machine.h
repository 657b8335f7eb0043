/* What the kernels need beyond plain C; the twin of lrabstain/kernels/_machine.py. Private. */
#ifndef LRABSTAIN_MACHINE_H
#define LRABSTAIN_MACHINE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

INLINED uint64_t load_16_flags(const uint8_t *bytes) {
#ifdef __SSE2__
    __m128i zeros = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)bytes), _mm_setzero_si128());
    return (uint64_t)(_mm_movemask_epi8(zeros) ^ 0xFFFF);
#else
    uint64_t flags = 0;
    for (int k = 0; k < 16; k++) flags |= (uint64_t)(bytes[k] != 0) << k;
    return flags;
#endif
}

INLINED uint64_t load_64_flags(const uint8_t *bytes) {
    return load_16_flags(bytes) | load_16_flags(bytes + 16) << 16 |
           load_16_flags(bytes + 32) << 32 | load_16_flags(bytes + 48) << 48;
}

INLINED void store_bytes(uint8_t *bytes, uint64_t word) {
    word = little_endian(word);
    memcpy(bytes, &word, sizeof word);
}

INLINED void store_shares(double *restrict out, double own, const double *restrict others) {
    for (int k = 0; k < 4; k++) out[k] = own / (own + others[k]);
}

INLINED void store_32_below(uint8_t *restrict out, const double *restrict tiles, double cutoff) {
    uint64_t flags[4];
    /* Kept as a loop, so that GCC makes it one vector. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC unroll 1
#endif
    for (int w = 0; w < 4; w++) {
        uint64_t word = 0;
        for (int k = 0; k < 8; k++) word |= tiles[4 * k + w] < cutoff ? UINT64_C(1) << 8 * k : 0;
        flags[w] = little_endian(word);
    }
    memcpy(out, flags, sizeof flags);
}

#endif
