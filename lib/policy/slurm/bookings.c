/* The bookings of one backfill pass. Each closes whole nodes, however little of them the job needs,
 * for the jobs of all partitions. As in Slurm, their starts and ends cut time into slices, and each
 * slice has the set of nodes that are booked throughout it. */
#include "policy/slurm/slurm.h"

#include "base/time_search.h"

#include <string.h>

/* The position of the slice that has the time; 0 for a time before now. */
static size_t slice_at(const struct slurm *slurm, usec time)
{
    return times_up_to(slurm->slices + 1, slurm->slice_count - 1, sizeof(usec), 0, time);
}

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

/* Those of some nodes of one word that are booked in none of the slices from `first` to `last`. */
static inline node_word unbooked(const struct slurm *slurm, size_t word, node_word nodes,
                                 size_t first, size_t last)
{
    const node_word *at = slurm->booked[word].by_slice + first, *end = at + (last - first + 1);
    for (; nodes && end - at >= 8; at += 8)
        nodes &= ~(at[0] | at[1] | at[2] | at[3] | at[4] | at[5] | at[6] | at[7]);
    for (; nodes && at < end; at++)
        nodes &= ~*at;
    return nodes;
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
    size_t first = start > slurm->now ? slice_at(slurm, start) : 0, last = slice_at(slurm, end);
    for (size_t word = 0; word < slurm->words; word++)
        nodes[word] = unbooked(slurm, word, nodes[word], first, last);
}

/* Whether one of the nodes is booked up to the slice, but not in it. */
static bool opens_one_of(const struct slurm *slurm, size_t slice, const node_word *nodes)
{
    node_word opened = 0;
    for (size_t word = 0; word < slurm->words; word++) {
        const node_word *booked = slurm->booked[word].by_slice + slice;
        opened |= booked[-1] & ~booked[0] & nodes[word];
    }
    return opened;
}

usec slurm_next_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    size_t slice = slice_at(slurm, time) + 1;
    while (slice < slurm->slice_count && !opens_one_of(slurm, slice, nodes))
        slice++;
    return slurm->slices[slice];
}

usec slurm_last_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    size_t slice = slice_at(slurm, time - 1);
    while (slice && !opens_one_of(slurm, slice, nodes))
        slice--;
    return slurm->slices[slice];
}

usec slurm_no_start_before(struct slurm *slurm, const struct slurm_entry *entry,
                           const node_word *nodes, usec latest)
{
    /* A booking's end is rounded down. */
    usec length = usec_max(0, entry->limit - slurm_resolution(slurm) - 1);
    for (size_t slice = 0, last = 0; slurm->slices[slice] <= latest; slice++) {
        usec from = slurm->slices[slice];
        while (slurm->slices[last + 1] <= from + length)
            last++;
        usec until = usec_min(slurm->slices[slice + 1] - 1, latest);
        const node_word *with_room = slurm_nodes_with_room(slurm, until);
        node_word any = 0;
        for (size_t word = 0; word < slurm->words; word++)
            any |= slurm->spare[word] =
                unbooked(slurm, word, nodes[word] & with_room[word], slice, last);
        if (any && slurm_may_fit_by(slurm, entry, slurm->spare, until))
            return from;
    }
    return TIME_NEVER;
}
