#include "base/memory.h"

#include <search.h>
#include <stdint.h>
#include <string.h>

struct block {
    void *address; /* the key in the region's tree */
    size_t bytes;
    size_t snapshots; /* how many hold a copy of it */
    bool live;        /* false once its owner has freed it */
    struct block *next, *previous;
};

struct mem_region {
    void *by_address;    /* a tree of <search.h> */
    struct block blocks; /* the head of a ring */
    size_t users;        /* its owner and its snapshots */
};

struct mem_snapshot {
    struct mem_region *region;
    size_t count;
    struct block *blocks[]; /* followed by their bytes, one after another */
};

static _Thread_local struct mem_region *current;

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct block *)left)->address;
    uintptr_t b = (uintptr_t)((const struct block *)right)->address;
    return (a > b) - (a < b);
}

static struct block *find_block(void *address)
{
    if (!current || !address)
        return NULL;
    struct block **found =
        tfind(&(struct block){.address = address}, &current->by_address, by_address);
    return found ? *found : NULL;
}

/* Records a new allocation in the current region. Returns it, or frees it and returns NULL. */
static void *record(void *address, size_t bytes)
{
    if (!current || !address)
        return address;
    struct block *head = &current->blocks, *block = malloc(sizeof *block);
    if (block)
        *block = (struct block){address, bytes, 0, true, head, head->previous};
    if (!block || !tsearch(block, &current->by_address, by_address)) {
        free(block);
        free(address);
        return NULL;
    }
    head->previous = head->previous->next = block;
    return address;
}

static void free_if_unused(struct mem_region *region, struct block *block)
{
    if (block->live || block->snapshots)
        return;
    tdelete(block, &region->by_address, by_address);
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block->address);
    free(block);
}

void *mem_alloc(size_t bytes)
{
    return record(malloc(bytes), bytes);
}

void *mem_calloc(size_t count, size_t size)
{
    return record(calloc(count, size), count * size);
}

/* A region's block is always moved, since a snapshot may need its old address and size. */
void *mem_realloc(void *memory, size_t count, size_t size)
{
    struct block *block = find_block(memory);
    if (memory && !block)
        return reallocarray(memory, count, size);
    size_t bytes = count * size;
    void *moved = record(reallocarray(NULL, count, size), bytes);
    if (moved && block) {
        memcpy(moved, memory, bytes < block->bytes ? bytes : block->bytes);
        mem_free(memory);
    }
    return moved;
}

void mem_free(void *memory)
{
    struct block *block = find_block(memory);
    if (!block) {
        free(memory);
        return;
    }
    block->live = false;
    free_if_unused(current, block);
}

struct mem_region *mem_region_new(void)
{
    struct mem_region *region = malloc(sizeof *region);
    if (region)
        *region = (struct mem_region){
            .blocks = {.next = &region->blocks, .previous = &region->blocks}, .users = 1};
    return region;
}

static void free_block(void *block)
{
    free(((struct block *)block)->address);
    free(block);
}

void mem_region_free(struct mem_region *region)
{
    if (!region || --region->users)
        return;
    tdestroy(region->by_address, free_block);
    free(region);
}

struct mem_region *mem_region_enter(struct mem_region *region)
{
    struct mem_region *previous = current;
    current = region;
    return previous;
}

struct mem_region *mem_region_current(void)
{
    return current;
}

struct mem_snapshot *mem_snapshot_take(struct mem_region *region)
{
    struct block *head = &region->blocks;
    size_t count = 0, bytes = 0;
    for (const struct block *block = head->next; block != head; block = block->next) {
        count += block->live;
        bytes += block->live ? block->bytes : 0;
    }
    struct mem_snapshot *snapshot =
        malloc(sizeof *snapshot + count * sizeof(struct block *) + bytes);
    if (!snapshot)
        return NULL;
    *snapshot = (struct mem_snapshot){region, 0};
    region->users++;
    char *copy = (char *)(snapshot->blocks + count);
    for (struct block *block = head->next; block != head; block = block->next) {
        if (!block->live)
            continue;
        block->snapshots++;
        snapshot->blocks[snapshot->count++] = block;
        copy = mempcpy(copy, block->address, block->bytes);
    }
    return snapshot;
}

bool mem_snapshot_restore(struct mem_region *region, const struct mem_snapshot *snapshot)
{
    if (snapshot->region != region)
        return false;
    struct block *head = &region->blocks;
    for (struct block *block = head->next, *next; block != head; block = next) {
        next = block->next;
        block->live = false;
        free_if_unused(region, block);
    }
    const char *copy = (const char *)(snapshot->blocks + snapshot->count);
    for (size_t i = 0; i < snapshot->count; i++) {
        struct block *block = snapshot->blocks[i];
        block->live = true;
        memcpy(block->address, copy, block->bytes);
        copy += block->bytes;
    }
    return true;
}

void mem_snapshot_free(struct mem_snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (size_t i = 0; i < snapshot->count; i++) {
        snapshot->blocks[i]->snapshots--;
        free_if_unused(snapshot->region, snapshot->blocks[i]);
    }
    mem_region_free(snapshot->region);
    free(snapshot);
}
