/* Reads the table of bookings that bookings.c keeps. */
#ifndef POLICY_SLURM_SLICES_H
#define POLICY_SLURM_SLICES_H

#include "base/time_search.h"
#include "policy/slurm/slurm.h"

/* The position of the slice that has the time; 0 for a time before now. */
static inline size_t slice_at(const struct slurm *slurm, usec time)
{
    return time <= slurm->now
               ? 0
               : times_up_to(slurm->slices + 1, slurm->slice_count - 1, sizeof(usec), 0, time);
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

/* The nodes of one word that are booked up to the slice, but not in it. */
static inline node_word opened(const struct slurm *slurm, size_t word, size_t slice)
{
    const node_word *booked = slurm->booked[word].by_slice + slice;
    return booked[-1] & ~booked[0];
}

/* The first slice after this one in which one of the nodes opens, or else slice_count. */
static inline size_t next_opening_slice(const struct slurm *slurm, size_t slice,
                                        const node_word *nodes)
{
    node_word any = 0;
    while (!any && ++slice < slurm->slice_count)
        for (size_t word = 0; word < slurm->words; word++)
            any |= opened(slurm, word, slice) & nodes[word];
    return slice;
}

#endif
