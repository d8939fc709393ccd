/* Memory that is freed all at once, and growth of malloc'ed arrays. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/diag.h"
#include "base/memory.h"

/* A zeroed arena is empty and ready. `failed` stays set after any allocation fails, so a
 * constructor may allocate all its parts and test once before it uses them. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;   /* bytes left at `next` */
    size_t carved; /* bytes of all the blocks that serve small allocations */
    bool failed;
};

/* Zeroed and aligned for any type. NULL only on failure, even for a count of 0. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Makes the array at *array_address, which lives in the arena, hold `needed` items. New items are
 * zeroed. The array moves when it grows; the old copy stays readable until the arena is freed. */
MUST_USE bool arena_grow(struct arena *arena, void *array_address, size_t *capacity, size_t needed,
                         size_t size);
#define arena_reserve(arena, array, capacity, needed)                                              \
    ((size_t)(needed) <= (capacity) ||                                                             \
     arena_grow(arena, &(array), &(capacity), needed, sizeof *(array)))

/* A NUL-terminated copy of `length` bytes. */
char *arena_text(struct arena *arena, const char *text, size_t length);
void arena_free(struct arena *arena);

/* calloc, for what may be large. */
void *array_zeroed(size_t count, size_t size);
/* Makes the malloc'ed array at *array_address hold `needed` items; new ones are not zeroed. */
MUST_USE bool array_grow(void *array_address, size_t *capacity, size_t needed, size_t size);
#define array_reserve(array, capacity, needed)                                                     \
    ((size_t)(needed) <= (capacity) || array_grow(&(array), &(capacity), needed, sizeof *(array)))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define container_of(member_address, type, member)                                                 \
    ((type *)(void *)((char *)(member_address)-offsetof(type, member)))

#endif
