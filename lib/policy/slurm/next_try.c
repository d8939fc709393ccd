/* Which times are worth a will-run test. Slurm tries a job now, and then at each opening: each time
 * at which a booking of one of its nodes ends. In a long queue most of those tries fail, and two
 * bounds skip them. A try fails if the job has no room on the nodes for as long as it needs. It
 * also fails if the room comes only after the try's last test, as the windows of a will-run test
 * grow to many hours. */
#include "policy/slurm/future.h"
#include "policy/slurm/nodes.h"
#include "policy/slurm/slices.h"

/* The nodes that a job could keep to its limit, from one opening after another. */
struct opening_scan {
    struct slurm *slurm;
    const node_word *nodes; /* that it may use */
    node_word *unbooked;
    size_t last; /* the last slice that it would run in */
    struct test_window window;
    usec no_room_by; /* a time by which the unbooked nodes have too little room, or TIME_NONE */
};

/* The last opening from `from` on before running jobs and bookings leave the job room on the nodes.
 * TIME_NEVER if they leave none up to `latest`. */
static usec skip_short_gaps(struct slurm *slurm, const struct slurm_entry *entry,
                            const node_word *nodes, usec from, usec latest)
{
    /* A booking's end is rounded down. */
    usec length = usec_max(0, entry->limit - slurm_resolution(slurm) - 1);
    for (size_t slice = slice_at(slurm, from), last = slice; slurm->slices[slice] <= latest;
         slice++) {
        usec start = slurm->slices[slice];
        while (slurm->slices[last + 1] <= start + length)
            last++;
        usec until = usec_min(slurm->slices[slice + 1] - 1, latest);
        const node_word *with_room = slurm_nodes_with_room(slurm, until);
        node_word any = 0;
        for (size_t word = 0; word < slurm->words; word++)
            any |= slurm->spare[word] =
                unbooked(slurm, word, nodes[word] & with_room[word], slice, last);
        if (any && slurm_may_fit_by(slurm, entry, slurm->spare, until))
            return start <= from ? from : usec_max(from, slurm_last_opening(slurm, start, nodes));
    }
    return TIME_NEVER;
}

/* Moves the scan on to the opening at a slice, from which the job would run until `end`. */
static void move_to(struct opening_scan *scan, size_t slice, usec end)
{
    const struct slurm *slurm = scan->slurm;
    size_t unseen = scan->last + 1;
    while (slurm->slices[scan->last + 1] <= end)
        scan->last++;
    for (size_t word = 0; word < slurm->words; word++) {
        node_word gained = opened(slurm, word, slice) & scan->nodes[word];
        if (unseen <= scan->last)
            scan->unbooked[word] = unbooked(slurm, word, scan->unbooked[word], unseen, scan->last);
        if (!gained || !(gained = unbooked(slurm, word, gained, slice, scan->last)))
            continue;
        scan->unbooked[word] |= gained;
        if (gained & slurm->order->leading[word])
            scan->no_room_by = TIME_NONE;
        for (; gained; gained &= gained - 1)
            slurm_add_to_window(slurm, &scan->window, node_of_word(word, gained));
    }
}

/* False if a will-run test on the unbooked nodes is sure to find no start up to `latest`. */
static bool may_pass_test(struct opening_scan *scan, const struct slurm_entry *entry, usec latest)
{
    struct slurm *slurm = scan->slurm;
    if (node_set_is_empty(scan->unbooked, slurm->words))
        return false;
    usec test = slurm_last_test_bound(slurm, &scan->window, scan->unbooked, latest);
    if (test != scan->no_room_by && slurm_may_fit_by(slurm, entry, scan->unbooked, test))
        return true;
    scan->no_room_by = test;
    return false;
}

/* The first of `from` and the later openings at which a will-run test may succeed, or TIME_NEVER.
 */
static usec skip_failing_tests(struct slurm *slurm, const struct slurm_entry *entry,
                               const node_word *nodes, usec from, usec horizon)
{
    size_t slice = slice_at(slurm, from);
    struct opening_scan scan = {slurm,
                                nodes,
                                slurm->spare,
                                slice_at(slurm, from + entry->limit),
                                slurm_unknown_window(slurm->cluster->node_count),
                                TIME_NONE};
    for (size_t word = 0; word < slurm->words; word++)
        scan.unbooked[word] = unbooked(slurm, word, nodes[word], slice, scan.last);
    for (;;) {
        slice = next_opening_slice(slurm, slice, nodes);
        if (may_pass_test(&scan, entry, usec_min(slurm->slices[slice], horizon)))
            return from;
        if ((from = slurm->slices[slice]) > horizon)
            return TIME_NEVER;
        move_to(&scan, slice, from + entry->limit);
    }
}

/* Whether the job's tries come at every opening, on nodes that only bookings change, and all
 * running jobs are in its way. A will-run test finds no start within the next second, so the
 * tries may pass over an opening there. */
static bool can_scan(const struct slurm *slurm, const struct slurm_entry *entry, usec edge,
                     usec horizon)
{
    return edge > horizon + entry->limit && slurm->slices[1] >= slurm->now + SECOND &&
           !slurm_may_preempt_any(slurm, entry);
}

usec slurm_next_try(struct slurm *slurm, const struct slurm_entry *entry, usec from)
{
    usec horizon = slurm_horizon(slurm);
    if (from > horizon || slurm->slice_count == 1 || !slurm_look_ahead(slurm, entry))
        return from;
    const node_word *nodes = slurm->usable;
    usec edge = reservations_next_edge(&slurm->workload->reservations, slurm->now);
    bool scans = can_scan(slurm, entry, edge, horizon);
    if (!scans && from > slurm->now)
        return from;
    /* Other nodes may be usable after the next edge of an advance reservation. */
    if (!slurm_usable_nodes(slurm, entry, slurm->now, slurm->usable))
        edge = TIME_NEVER;
    if (!scans)
        return usec_min(edge, skip_short_gaps(slurm, entry, nodes, from, usec_min(edge, horizon)));
    for (usec passed = TIME_NONE; from != passed && from != TIME_NEVER;) {
        passed = skip_failing_tests(slurm, entry, nodes, from, horizon);
        from =
            passed == TIME_NEVER ? passed : skip_short_gaps(slurm, entry, nodes, passed, horizon);
    }
    return from;
}
