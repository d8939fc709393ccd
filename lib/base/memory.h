/* Heap allocation for everything that a simulation can own. The folders of the shared library call
 * these in place of malloc and free, so that there is one place that knows a simulation's memory. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdlib.h>

static inline void *mem_alloc(size_t bytes)
{
    return malloc(bytes);
}

static inline void *mem_calloc(size_t count, size_t size)
{
    return calloc(count, size);
}

static inline void *mem_realloc(void *memory, size_t count, size_t size)
{
    return reallocarray(memory, count, size);
}

static inline void mem_free(void *memory)
{
    free(memory);
}

#endif
