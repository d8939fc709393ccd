#include "base/arena.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Under AddressSanitizer every allocation is a block of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
#define BLOCK_BYTES ((size_t)0)
#else
#define BLOCK_BYTES ((size_t)1 << 16)
#endif

#define FIRST_BLOCK_BYTES ((size_t)1 << 10)
#define HUGE_PAGE ((size_t)1 << 21)
#define LARGEST_BLOCK (16 * HUGE_PAGE)

struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
};

/* Large tables are read at random, and with small pages that is mostly spent on finding them. Whole
 * pages are named, since a mapping that is split cannot be grown in place. */
static void *with_huge_pages(void *memory, size_t bytes)
{
    size_t offset = (uintptr_t)memory % 4096;
    if (memory && bytes >= 2 * HUGE_PAGE)
        madvise((char *)memory - offset, malloc_usable_size(memory) + offset, MADV_HUGEPAGE);
    return memory;
}

void *array_zeroed(size_t count, size_t size)
{
    return with_huge_pages(mem_calloc(count, size), count * size);
}

static char *new_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = array_zeroed(1, sizeof *block + bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

/* Blocks start small. Many arenas hold little, and zeroing a block would be most of their cost. */
static size_t next_block_bytes(const struct arena *arena, size_t needed)
{
    if (arena->carved >= HUGE_PAGE / 2)
        return arena->carved < LARGEST_BLOCK ? 4 * HUGE_PAGE : LARGEST_BLOCK;
    size_t size = FIRST_BLOCK_BYTES, most = BLOCK_BYTES;
    while (size < needed || (size < arena->carved && size < most))
        size *= 2;
    return size;
}

static char *carve(struct arena *arena, size_t bytes, size_t alignment)
{
    if (bytes > BLOCK_BYTES / 4 || bytes == 0)
        return new_block(arena, bytes);
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (padding + bytes > arena->room) {
        size_t size = next_block_bytes(arena, bytes);
        char *block = new_block(arena, size);
        if (!block)
            return NULL;
        arena->next = block;
        arena->room = size;
        arena->carved += size;
        padding = 0;
    }
    char *start = arena->next + padding;
    arena->next = start + bytes;
    arena->room -= padding + bytes;
    return start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    return carve(arena, bytes, alignof(max_align_t));
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = carve(arena, length + 1, 1);
    if (copy)
        memcpy(copy, text, length);
    return copy;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        mem_free(block);
    }
    *arena = (struct arena){0};
}

static size_t next_capacity(size_t capacity, size_t needed)
{
    size_t doubled = capacity < 8 ? 16 : capacity * 2;
    return doubled < needed ? needed : doubled;
}

bool arena_grow(struct arena *arena, void *array_address, size_t *capacity, size_t needed,
                size_t size)
{
    size_t wanted = next_capacity(*capacity, needed);
    void *old, *array = arena_alloc(arena, wanted, size);
    if (!array)
        return false;
    memcpy(&old, array_address, sizeof old);
    if (old)
        memcpy(array, old, *capacity * size);
    memcpy(array_address, &array, sizeof array);
    *capacity = wanted;
    return true;
}

bool array_grow(void *array_address, size_t *capacity, size_t needed, size_t size)
{
    size_t wanted = next_capacity(*capacity, needed);
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = with_huge_pages(mem_realloc(array, wanted, size), wanted * size);
    if (!array)
        return false;
    memcpy(array_address, &array, sizeof array);
    *capacity = wanted;
    return true;
}
