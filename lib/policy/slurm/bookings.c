/* Backfill's view of the availability profile. A running job takes its resources until its expected
 * end. A waiting job's booking closes whole nodes, however little of them it needs, for the jobs of
 * all partitions, and lasts for one pass. */
#include "policy/slurm/slurm.h"

#include "base/time_search.h"

#include "resource/availability_nodes.h"

#include <string.h>

/* A lower bound of a job's start waits for no more than this many of its nodes. */
enum { MOST_NODES_COUNTED = 64 };

void slurm_clear_bookings(struct slurm *slurm)
{
    availability_advance(&slurm->profile, slurm->now);
    step_function_reset(&slurm->booking_edges, slurm->now, 0);
    slurm->end_count = 0;
    slurm->room_version++;
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word *rest = &slurm->booked[word]; *rest; *rest &= *rest - 1)
            availability_open_node(&slurm->profile, node_of_word(word, *rest));
}

/* The position of the first booking that ends after the time. */
static size_t ends_after(const struct slurm *slurm, usec time)
{
    return items_up_to(slurm->ends, slurm->end_count, time, time);
}

static void widen_span(struct slurm *slurm, uint32_t node, usec start, usec end)
{
    struct booked_span *span = &slurm->spans[node];
    start = usec_max(start, slurm->now);
    if (!node_set_has(slurm->booked, node))
        *span = (struct booked_span){start, end, 0};
    usec gap = usec_max(start - span->end, span->start - end);
    *span = (struct booked_span){usec_min(span->start, start), usec_max(span->end, end),
                                 usec_max(span->longest_gap, gap)};
    node_set_put(slurm->booked, node, true);
}

void slurm_book_chosen(struct slurm *slurm, usec start, usec end)
{
    size_t count = slurm->chosen.count, at = ends_after(slurm, end);
    if (!arena_reserve(slurm->arena, slurm->ends, slurm->end_capacity, slurm->end_count + count))
        return;
    memmove(&slurm->ends[at + count], &slurm->ends[at],
            (slurm->end_count - at) * sizeof *slurm->ends);
    slurm->end_count += count;
    for (size_t i = 0; i < count; i++) {
        uint32_t node = slurm->chosen.parts[i].node;
        availability_close_node(&slurm->profile, node, start, end, 1);
        widen_span(slurm, node, start, end);
        slurm->ends[at + i] = (struct booking_end){end, node};
    }
    slurm->profile.failed |= !step_function_add(&slurm->booking_edges, start, TIME_NEVER, 1) ||
                             !step_function_add(&slurm->booking_edges, end, TIME_NEVER, 1);
}

bool slurm_bookings_are_full(const struct slurm *slurm)
{
    const struct site_settings *settings = slurm->settings;
    return slurm->booking_edges.step_count + 1 >= (settings->bf_node_space_size
                                                       ? settings->bf_node_space_size
                                                       : settings->bf_max_job_test);
}

bool slurm_chosen_is_booked(const struct slurm *slurm, usec start, usec end)
{
    for (size_t i = 0; i < slurm->chosen.count; i++)
        if (availability_open_until(&slurm->profile, slurm->chosen.parts[i].node, start) < end)
            return true;
    return false;
}

/* Whether a node of slurm->booked is booked at any time from `start` through `end`. */
static bool is_booked(const struct slurm *slurm, uint32_t node, usec start, usec end)
{
    const struct booked_span *span = &slurm->spans[node];
    if (span->end <= start || span->start > end)
        return false;
    return end - start >= span->longest_gap ||
           availability_open_until(&slurm->profile, node, start) <= end;
}

/* The first time from `from` on at which a node of slurm->booked stays open for `length`. */
static usec open_for(const struct slurm *slurm, uint32_t node, usec from, usec length)
{
    const struct booked_span *span = &slurm->spans[node];
    if (span->end <= from || span->start >= from + length)
        return from;
    return length > span->longest_gap ? span->end
                                      : availability_open_for(&slurm->profile, node, from, length);
}

void slurm_drop_booked(const struct slurm *slurm, usec start, usec end, node_word *nodes)
{
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = nodes[word] & slurm->booked[word]; rest; rest &= rest - 1)
            if (is_booked(slurm, node_of_word(word, rest), start, end))
                node_set_put(nodes, node_of_word(word, rest), false);
}

static bool opens_one_of(const struct slurm *slurm, struct booking_end end, const node_word *nodes)
{
    return node_set_has(nodes, end.node) &&
           availability_open_until(&slurm->profile, end.node, end.time) > end.time;
}

usec slurm_next_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    for (size_t at = ends_after(slurm, time); at < slurm->end_count; at++)
        if (opens_one_of(slurm, slurm->ends[at], nodes))
            return slurm->ends[at].time;
    return TIME_NEVER;
}

usec slurm_last_opening(const struct slurm *slurm, usec time, const node_word *nodes)
{
    for (size_t at = ends_after(slurm, time - 1); at--;)
        if (opens_one_of(slurm, slurm->ends[at], nodes))
            return slurm->ends[at].time;
    return -TIME_NEVER;
}

/* Most jobs end before any pass needs to plan around them, so they are entered only when one does.
 * Fractions of a GPU are summed, as in the policy's own books. */
static void book_running_jobs(struct slurm *slurm)
{
    for (size_t i = 0; slurm->has_unbooked_jobs && i < slurm->running_count; i++) {
        struct slurm_job *job = slurm->running[i];
        if (job->booking.part_count)
            continue;
        job->booking = (struct booking){slurm->now,      job->expected_end,
                                        job->demand,     .share = job->demand->share,
                                        .type = NO_TYPE, .summed = true};
        for (size_t p = 0; p < job->selection.count; p++) {
            const struct job_part *part = &job->selection.parts[p];
            booking_add_part(&slurm->profile, &job->booking,
                             (struct booking_part){part->node, part->gpu_group,
                                                   part->units ? part->units : 1, 0});
        }
        availability_book(&slurm->profile, &job->booking, 1);
    }
    slurm->has_unbooked_jobs = false;
}

void slurm_unbook_running(struct slurm *slurm, struct slurm_job *job)
{
    if (!job->booking.part_count)
        return;
    slurm->room_version++;
    availability_book(&slurm->profile, &job->booking, -1);
    booking_free(&slurm->profile, &job->booking);
}

/* By node: a time before which the running jobs leave no room for any part of the job. A start
 * makes no such time wrong, so they are kept until a job leaves. NULL if memory runs out. */
static const usec *first_rooms(struct slurm *slurm, const struct demand *demand)
{
    struct room_times *kept = &slurm->rooms[demand->id % COUNT_OF(slurm->rooms)];
    if (kept->demand == demand && kept->version == slurm->room_version)
        return kept->by_node;
    if (!kept->by_node &&
        !(kept->by_node = arena_array(slurm->arena, usec, slurm->cluster->node_count)))
        return NULL;
    book_running_jobs(slurm);
    kept->demand = demand;
    kept->version = slurm->room_version;
    for (uint32_t n = 0; n < slurm->cluster->node_count; n++)
        kept->by_node[n] = availability_first_room(
            &slurm->profile, n, demand, demand->nodes ? demand->gpus_per_node : demand->gpus > 0);
    return kept->by_node;
}

void slurm_nodes_with_room(struct slurm *slurm, const struct slurm_entry *entry,
                           const node_word *nodes, usec time, node_word *with_room)
{
    const usec *rooms =
        slurm_may_preempt_any(slurm, entry) ? NULL : first_rooms(slurm, entry->job->demand);
    for (size_t word = 0; word < slurm->words; word++) {
        with_room[word] = nodes[word];
        for (node_word rest = rooms ? nodes[word] : 0; rest; rest &= rest - 1)
            with_room[word] ^= rooms[node_of_word(word, rest)] > time ? rest & -rest : 0;
    }
}

/* The fewest nodes that could hold the job, but at most MOST_NODES_COUNTED. */
static int32_t nodes_needed(const struct slurm *slurm, const struct demand *demand)
{
    int32_t count =
        demand->nodes ? demand->nodes : 1 + (demand->gpus - 1) / slurm->most_gpus_in_group;
    return count < 1 ? 1 : count < MOST_NODES_COUNTED ? count : MOST_NODES_COUNTED;
}

/* The time from `from` on by which enough of the nodes could each have had room and then stayed
 * open for `length`; `before` if that is earlier. */
static usec enough_nodes_by(struct slurm *slurm, const struct slurm_entry *entry,
                            const node_word *nodes, usec from, usec before, usec length)
{
    const struct demand *demand = entry->job->demand;
    const usec *rooms = slurm_may_preempt_any(slurm, entry) ? NULL : first_rooms(slurm, demand);
    usec earliest[MOST_NODES_COUNTED]; /* in rising order */
    int32_t count = nodes_needed(slurm, demand);
    for (int32_t i = 0; i < count; i++)
        earliest[i] = before;
    for (size_t word = 0; word < slurm->words && before > from; word++)
        for (node_word rest = nodes[word]; rest; rest &= rest - 1) {
            uint32_t node = node_of_word(word, rest);
            usec time = rooms ? usec_max(from, rooms[node]) : from;
            if (time < before && length && node_set_has(slurm->booked, node))
                time = open_for(slurm, node, time, length);
            if (time >= before)
                continue;
            int32_t at = count - 1;
            for (; at && earliest[at - 1] > time; at--)
                earliest[at] = earliest[at - 1];
            earliest[at] = time;
            before = earliest[count - 1];
        }
    return before;
}

usec slurm_no_room_before(struct slurm *slurm, const struct slurm_entry *entry,
                          const node_word *nodes)
{
    return enough_nodes_by(slurm, entry, nodes, slurm->now, TIME_NEVER, 0);
}

usec slurm_no_start_before(struct slurm *slurm, const struct slurm_entry *entry,
                           const node_word *nodes, usec from, usec latest)
{
    usec length = usec_max(1, entry->limit - slurm_resolution(slurm)); /* its end is rounded down */
    usec bound = enough_nodes_by(slurm, entry, nodes, from, latest + 1, length);
    while (nodes_needed(slurm, entry->job->demand) > 1 && from < bound && bound <= latest) {
        from = bound;
        bound = enough_nodes_by(slurm, entry, nodes, from, latest + 1, length);
    }
    return bound > latest ? TIME_NEVER : bound;
}
