/* What one backfill pass has booked. A booking takes whole nodes, however little of them its job
 * needs, and binds the jobs of all partitions. */
#include "policy/slurm/slurm.h"

#include <string.h>

static node_word *unbooked(const struct slurm *slurm, size_t slice)
{
    return &slurm->plan_words[slurm->slices[slice].first_word];
}

static bool make_room(struct slurm *slurm, size_t slices)
{
    return arena_reserve(slurm->arena, slurm->slices, slurm->slice_capacity, slices) &&
           arena_reserve(slurm->arena, slurm->plan_words, slurm->plan_capacity,
                         slices * slurm->words);
}

bool slurm_plan_clear(struct slurm *slurm)
{
    if (!make_room(slurm, 1))
        return false;
    slurm->slice_count = 1;
    slurm->slices[0] = (struct plan_slice){-TIME_NEVER, 0};
    memset(slurm->plan_words, 0xff, slurm->words * sizeof(node_word));
    return true;
}

static size_t slice_at(const struct slurm *slurm, usec time)
{
    size_t low = 0;
    for (size_t high = slurm->slice_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(slurm->slices[middle].start <= time ? &low : &high) = middle;
    }
    return low;
}

/* Makes a slice start at the time, and returns it. */
static size_t split_at(struct slurm *slurm, usec time)
{
    size_t slice = slice_at(slurm, time);
    if (slurm->slices[slice].start == time)
        return slice;
    struct plan_slice *added = &slurm->slices[++slice];
    memmove(added + 1, added, (slurm->slice_count - slice) * sizeof *added);
    *added = (struct plan_slice){time, slurm->slice_count++ * slurm->words};
    memcpy(unbooked(slurm, slice), unbooked(slurm, slice - 1), slurm->words * sizeof(node_word));
    return slice;
}

void slurm_plan_book(struct slurm *slurm, usec start, usec end)
{
    if (!make_room(slurm, slurm->slice_count + 2))
        return;
    size_t first = split_at(slurm, start), last = split_at(slurm, end);
    for (size_t slice = first; slice < last; slice++)
        for (size_t i = 0; i < slurm->chosen.count; i++)
            node_set_put(unbooked(slurm, slice), slurm->chosen.parts[i].node, false);
}

bool slurm_plan_overlaps(const struct slurm *slurm, usec start, usec end)
{
    for (size_t slice = slice_at(slurm, start);
         slice < slurm->slice_count && slurm->slices[slice].start < end; slice++)
        for (size_t i = 0; i < slurm->chosen.count; i++)
            if (!node_set_has(unbooked(slurm, slice), slurm->chosen.parts[i].node))
                return true;
    return false;
}

static bool frees_any(const struct slurm *slurm, size_t slice, const node_word *nodes)
{
    const node_word *before = unbooked(slurm, slice - 1), *after = unbooked(slurm, slice);
    for (size_t word = 0; word < slurm->words; word++)
        if (nodes[word] & after[word] & ~before[word])
            return true;
    return false;
}

usec slurm_plan_filter(const struct slurm *slurm, usec start, usec end, node_word *nodes)
{
    size_t first = slice_at(slurm, start), freeing = first + 1;
    while (freeing < slurm->slice_count && !frees_any(slurm, freeing, nodes))
        freeing++;
    for (size_t slice = first; slice < slurm->slice_count && slurm->slices[slice].start <= end;
         slice++)
        for (size_t word = 0; word < slurm->words; word++)
            nodes[word] &= unbooked(slurm, slice)[word];
    return freeing < slurm->slice_count ? slurm->slices[freeing].start : TIME_NEVER;
}
