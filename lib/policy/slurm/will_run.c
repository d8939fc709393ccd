/* When a job could start, if running jobs end at their time limits. As slurm.conf(5) says under
 * bf_window_linear, they are not freed one by one, but in windows that begin at 30 seconds and
 * double, and the job is tested only after each window. */
#include "policy/slurm/slurm.h"

#define FIRST_WINDOW (30 * SECOND)

struct forward_search {
    struct slurm *slurm;
    const struct slurm_entry *entry;
    const node_word *nodes;
    bool preempts; /* its victims are supposed gone already */
    size_t next;   /* in slurm->running: the first job after the present window */
    size_t gone;   /* how many jobs are supposed gone, and listed in slurm->supposed_gone */
};

static bool is_victim(const struct forward_search *search, const struct slurm_job *job)
{
    return search->preempts && slurm_can_preempt(search->slurm, search->entry, job);
}

static bool is_in_the_way(const struct forward_search *search, const struct slurm_job *job)
{
    for (size_t i = 0; i < job->selection.count; i++)
        if (node_set_has(search->nodes, job->selection.parts[i].node))
            return !is_victim(search, job);
    return false;
}

/* The position of the first running job that is expected to end after the time. */
static size_t ending_after(const struct slurm *slurm, usec time)
{
    size_t low = 0;
    for (size_t high = slurm->running_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (slurm->running[middle]->expected_end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Moves on by a window, which has at least one job that is in the way, and returns the last such
 * job's end; TIME_NEVER if none is left. */
static usec next_window(struct forward_search *search, usec *origin, usec width)
{
    struct slurm_job **running = search->slurm->running;
    size_t first = search->next;
    while (first < search->slurm->running_count && !is_in_the_way(search, running[first]))
        first++;
    if (first == search->slurm->running_count)
        return TIME_NEVER;
    if (*origin == TIME_NONE)
        *origin = (running[first]->expected_end / FIRST_WINDOW + 1) * FIRST_WINDOW;
    size_t end = ending_after(search->slurm, *origin + width);
    search->next = end = end > first ? end : first + 1;
    while (!is_in_the_way(search, running[end - 1]))
        end--;
    return running[end - 1]->expected_end;
}

/* Supposes those of the node's jobs gone that end within the windows so far. */
static void free_node(struct forward_search *search, uint32_t node)
{
    struct slurm *slurm = search->slurm;
    const struct slurm_job *last = slurm->running[search->next - 1];
    list_for_each (link, &slurm->nodes[node].parts) {
        struct slurm_job *job = part_of_link(link)->job;
        if (slurm_ends_before(last, job))
            return;
        if (job->supposed_gone || is_victim(search, job))
            continue;
        job->supposed_gone = true;
        slurm->supposed_gone[search->gone++] = job;
        slurm_suppose_gone(slurm, job, 1);
    }
}

static usec widen(const struct slurm *slurm, usec width, usec needed)
{
    usec step = slurm->settings->bf_window_linear % TIME_NEVER;
    if (step)
        return width + usec_max(1, (needed - width + step - 1) / step) * step;
    do
        width *= 2;
    while (width < needed);
    return width;
}

/* Only the nodes that may have room by then are freed. With bf_busy_nodes, a booking prefers nodes
 * that are in use now. */
static bool select_later(struct forward_search *search, usec time)
{
    struct slurm *slurm = search->slurm;
    slurm_nodes_with_room(slurm, search->entry, search->nodes, time, slurm->with_room);
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = slurm->with_room[word]; rest; rest &= rest - 1)
            free_node(search, node_of_word(word, rest));
    return (slurm->settings->bf_busy_nodes && slurm_select(slurm, search->entry, slurm->spare)) ||
           slurm_select(slurm, search->entry, slurm->with_room);
}

static usec search_forward(struct forward_search *search, usec earliest, usec latest)
{
    struct slurm *slurm = search->slurm;
    usec origin = TIME_NONE, width = FIRST_WINDOW, start;
    while ((start = next_window(search, &origin, width)) <= latest &&
           !(usec_max(start, slurm->now) >= earliest &&
             select_later(search, usec_max(start, slurm->now))))
        if (search->next < slurm->running_count)
            width = widen(slurm, width, slurm->running[search->next]->expected_end - origin);
    while (search->gone) {
        struct slurm_job *job = slurm->supposed_gone[--search->gone];
        job->supposed_gone = false;
        slurm_suppose_gone(slurm, job, -1);
    }
    /* A job that is past its limit is expected to end at any moment. */
    return start > latest ? TIME_NEVER : usec_max(start, slurm->now + SECOND);
}

usec slurm_will_run(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                    usec latest)
{
    usec earliest = slurm_no_room_before(slurm, entry, nodes);
    if (earliest > latest)
        return TIME_NEVER;
    if (earliest <= slurm->now && slurm_select(slurm, entry, nodes))
        return slurm->now;
    if (!slurm_fits_empty(slurm, entry, nodes) ||
        !arena_reserve(slurm->arena, slurm->supposed_gone, slurm->gone_capacity,
                       slurm->running_count))
        return TIME_NEVER;
    for (uint32_t n = 0; slurm->settings->bf_busy_nodes && n < slurm->cluster->node_count; n++)
        node_set_put(slurm->spare, n, slurm->nodes[n].jobs && node_set_has(nodes, n));
    struct forward_search search = {slurm, entry, nodes,
                                    .preempts = slurm_may_preempt_any(slurm, entry)};
    if (search.preempts)
        slurm_suppose_preempted(slurm, entry, 1);
    usec start = search.preempts && slurm_select(slurm, entry, nodes)
                     ? slurm->now
                     : search_forward(&search, earliest, usec_min(latest, TIME_NEVER - 1));
    if (search.preempts)
        slurm_suppose_preempted(slurm, entry, -1);
    return start;
}
