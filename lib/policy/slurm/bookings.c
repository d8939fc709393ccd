/* The bookings of one backfill pass. Each closes whole nodes, however little of them the job needs,
 * for the jobs of all partitions. As in Slurm, their starts and ends cut time into slices, and each
 * slice has the set of nodes that are booked throughout it. */
#include "policy/slurm/future.h"
#include "policy/slurm/slices.h"

#include <string.h>

/* Makes room for two more slices. */
static bool reserve_slices(struct slurm *slurm)
{
    size_t count = slurm->slice_count + 3;
    for (struct booked_word *at = slurm->booked; at < slurm->booked + slurm->words; at++)
        if (!arena_reserve(slurm->arena, at->by_slice, at->capacity, count))
            return false;
    return arena_reserve(slurm->arena, slurm->slices, slurm->slice_capacity, count);
}

bool slurm_clear_bookings(struct slurm *slurm)
{
    if (!reserve_slices(slurm))
        return false;
    slurm->slice_count = 1;
    slurm->slices[0] = slurm->now;
    slurm->slices[1] = TIME_NEVER;
    for (size_t word = 0; word < slurm->words; word++)
        slurm->booked[word].by_slice[0] = 0;
    return true;
}

/* Returns the position of the slice that starts at the time. */
static size_t split_at(struct slurm *slurm, usec time)
{
    size_t at = slice_at(slurm, time), later = slurm->slice_count - at;
    if (slurm->slices[at] == time)
        return at;
    memmove(slurm->slices + at + 2, slurm->slices + at + 1, later * sizeof(usec));
    for (size_t word = 0; word < slurm->words; word++) {
        node_word *booked = slurm->booked[word].by_slice + at;
        memmove(booked + 1, booked, later * sizeof *booked);
    }
    slurm->slice_count++;
    slurm->slices[at + 1] = time;
    return at + 1;
}

void slurm_book_chosen(struct slurm *slurm, usec start, usec end)
{
    if (!reserve_slices(slurm))
        return;
    size_t first = split_at(slurm, usec_max(start, slurm->now)), after = split_at(slurm, end);
    for (size_t i = 0; i < slurm->chosen.count; i++) {
        uint32_t node = slurm->chosen.parts[i].node;
        node_word *booked = slurm->booked[node / 64].by_slice;
        for (size_t slice = first; slice < after; slice++)
            booked[slice] |= node_bit(node);
    }
}

bool slurm_bookings_are_full(const struct slurm *slurm)
{
    const struct site_settings *settings = slurm->settings;
    return (int64_t)slurm->slice_count >= (settings->bf_node_space_size
                                               ? settings->bf_node_space_size
                                               : settings->bf_max_job_test);
}

bool slurm_chosen_is_booked(const struct slurm *slurm, usec start, usec end)
{
    size_t first = slice_at(slurm, start), last = slice_at(slurm, end - 1);
    for (size_t i = 0; i < slurm->chosen.count; i++) {
        uint32_t node = slurm->chosen.parts[i].node;
        if (!unbooked(slurm, node / 64, node_bit(node), first, last))
            return true;
    }
    return false;
}

usec slurm_all_booked_by(const struct slurm *slurm, const node_word *nodes)
{
    size_t last = 0;
    for (size_t word = 0; word < slurm->words; word++) {
        const node_word *booked = slurm->booked[word].by_slice;
        node_word rest = unbooked(slurm, word, nodes[word], 0, last);
        while (rest && ++last < slurm->slice_count)
            rest &= ~booked[last];
        if (rest)
            return TIME_NEVER;
    }
    return slurm->slices[last];
}

void slurm_drop_booked(const struct slurm *slurm, usec start, usec end, node_word *nodes)
{
    size_t first = slice_at(slurm, start), last = slice_at(slurm, end);
    for (size_t word = 0; word < slurm->words; word++)
        nodes[word] = unbooked(slurm, word, nodes[word], first, last);
}

usec slurm_next_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    return slurm->slices[next_opening_slice(slurm, slice_at(slurm, time), nodes)];
}

usec slurm_last_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    for (size_t slice = slice_at(slurm, time - 1); slice; slice--)
        for (size_t word = 0; word < slurm->words; word++)
            if (opened(slurm, word, slice) & nodes[word])
                return slurm->slices[slice];
    return slurm->now;
}
