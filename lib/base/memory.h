/* Heap allocation for everything that a simulation can own. The folders of the shared library call
 * these in place of malloc and free, so that there is one place that knows a simulation's memory.
 *
 * While a thread has entered a region, the region records every block that the thread allocates.
 * A snapshot copies those blocks and keeps their addresses reserved, so it can be written back in
 * place: no pointer changes, and no owner of a block needs to know. Outside a region these
 * functions are the C library's own. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>

/* malloc. */
void *mem_alloc(size_t bytes);
/* calloc. */
void *mem_calloc(size_t count, size_t size);
/* reallocarray. A block that is in no region stays out of it. */
void *mem_realloc(void *memory, size_t count, size_t size);
/* free. A region's block must be freed by this, and inside its region. */
void mem_free(void *memory);

struct mem_region;
struct mem_snapshot;

/* An empty region; NULL when out of memory. One thread at a time may use it and its snapshots. */
struct mem_region *mem_region_new(void);
/* Gives up the region. It goes, with any blocks left in it, once it has no snapshots. */
void mem_region_free(struct mem_region *region);
/* Makes `region`, or NULL for none, this thread's region. Returns the one that it replaces. */
struct mem_region *mem_region_enter(struct mem_region *region);
/* This thread's region, or NULL. */
struct mem_region *mem_region_current(void);

/* A copy of the region's blocks as they are; NULL when out of memory. */
struct mem_snapshot *mem_snapshot_take(struct mem_region *region);
/* Puts the region back as it was: later blocks are freed, and freed ones return. False, with
 * nothing changed, if the snapshot is of another region. */
bool mem_snapshot_restore(struct mem_region *region, const struct mem_snapshot *snapshot);
/* Frees the copy, and the blocks that only it kept reserved. NULL is allowed. */
void mem_snapshot_free(struct mem_snapshot *snapshot);

#endif
