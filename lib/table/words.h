/* Tests on several bytes of text at once. Private to lib/table. */
#ifndef TABLE_WORDS_H
#define TABLE_WORDS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EVERY_BYTE 0x0101010101010101
#define HIGH_BITS 0x8080808080808080

/* Eight bytes, the first in the lowest bits. */
static inline uint64_t word_at(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return le64toh(word);
}

/* The high bit of each byte of the word that is below `limit`, which is at most 128. */
static inline uint64_t bytes_below(uint64_t word, unsigned char limit)
{
    return ~(((word & ~HIGH_BITS) + (128 - limit) * (uint64_t)EVERY_BYTE) | word) & HIGH_BITS;
}

/* Sixteen bytes. Comparing two gives 0 or 255 in each. */
typedef unsigned char text_block __attribute__((vector_size(16)));

static inline text_block block_at(const char *text)
{
    text_block block;
    memcpy(&block, text, sizeof block);
    return block;
}

/* A bit for each byte of a comparison that is true, the first in bit 0. */
static inline uint64_t true_bytes(text_block truth)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)truth);
#else
    const uint64_t gather = 0x0102040810204080;
    return (word_at((const char *)&truth) & EVERY_BYTE) * gather >> 56 |
           (word_at((const char *)&truth + 8) & EVERY_BYTE) * gather >> 56 << 8;
#endif
}

#endif
