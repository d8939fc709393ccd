/* When a job could start, if running jobs end at their time limits. As slurm.conf(5) says under
 * bf_window_linear, they are not freed one by one, but in windows that begin at 30 seconds and
 * double, and the job is tested only after each window. */
#include "policy/slurm/future.h"
#include "policy/slurm/nodes.h"

#define FIRST_WINDOW (30 * SECOND)

struct forward_search {
    struct slurm *slurm;
    const struct slurm_entry *entry;
    bool preempts; /* its victims are supposed gone from the outset */
    const node_word *nodes;
    usec origin, width; /* of the windows so far */
    size_t next;        /* in slurm->releases: the first after the present window */
};

/* The time from which the windows count, given the end of the first job that is in the way. */
static usec origin_after(usec first_end)
{
    return (first_end / FIRST_WINDOW + 1) * FIRST_WINDOW;
}

static bool is_victim(const struct forward_search *search, const struct slurm_job *job)
{
    return search->preempts && slurm_can_preempt(search->slurm, search->entry, job);
}

static inline bool is_in_the_way(const struct forward_search *search, const struct release *release)
{
    return node_set_has(search->nodes, release->node) && !is_victim(search, release->job);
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

/* Moves on by a window, which has at least one job that is in the way. False if none is left. */
static inline bool next_window(struct forward_search *search)
{
    struct slurm *slurm = search->slurm;
    const struct release *releases = slurm->releases, *first = releases + search->next;
    while (first->job && !is_in_the_way(search, first))
        first++;
    if (!first->job)
        return false;
    if (!search->width) {
        search->origin = origin_after(first->time);
        search->width = FIRST_WINDOW;
    } else {
        search->width = widen(slurm, search->width, releases[search->next].time - search->origin);
    }
    usec until = search->origin + search->width;
    if (first->time <= until)
        search->next = slurm_release_after(slurm, until);
    else
        for (search->next = (size_t)(first - releases); releases[search->next].job == first->job;)
            search->next++;
    return true;
}

/* The last release that is in the way before a position. Its job is NULL if there is none. */
static const struct release *last_before(const struct forward_search *search, size_t position)
{
    const struct release *last = search->slurm->releases + position - 1;
    while (last->job && !is_in_the_way(search, last))
        last--;
    return last;
}

static usec end_before(const struct forward_search *search, size_t position)
{
    return last_before(search, position)->time;
}

/* Whether the present window's test comes by that time. */
static inline bool is_tested_by(const struct forward_search *search, usec time)
{
    return search->slurm->releases[search->next - 1].time <= time ||
           end_before(search, search->next) <= time;
}

/* The last time up to `latest` at which the job is tested; -TIME_NEVER if it is only tested now. */
static usec last_test(struct forward_search search, usec latest)
{
    size_t passed = search.next;
    while (next_window(&search) && is_tested_by(&search, latest))
        passed = search.next;
    return end_before(&search, passed);
}

/* Supposes the parts on one node gone (sign 1) or back (-1), from the release that follows `after`
 * to the last before the position `end`. Returns the position of that one. */
static uint32_t suppose_released(const struct forward_search *search, uint32_t after, size_t end,
                                 int sign)
{
    struct slurm *slurm = search->slurm;
    const struct release *before = &slurm->releases[after];
    struct slurm_node *node = &slurm->nodes[before->node];
    for (const struct release *at; before->next < end; before = at) {
        at = &slurm->releases[before->next];
        if (is_victim(search, at->job))
            continue;
        node->cpu_milli += sign * (at->cpu_milli - before->cpu_milli);
        node->memory_mb += sign * (at->memory_mb - before->memory_mb);
        node->jobs -= sign;
        node->exclusive_jobs -= sign * at->holds_whole_node;
        if (at->gpu_group != NO_GROUP)
            slurm_suppose_gpus_gone(
                slurm, at->gpu_group, at->shared_gpu,
                at->shared_gpu == NO_GPU ? at->gpu_share - before->gpu_share : at->fraction, sign);
    }
    slurm_note_free_gpus(slurm, before->node);
    return (uint32_t)(before - slurm->releases);
}

/* Sets slurm->candidates to the nodes that may have room by the time. False if they are too few. */
static bool find_candidates(const struct forward_search *search, usec time)
{
    struct slurm *slurm = search->slurm;
    if (!slurm_may_fit_by(slurm, search->entry, search->nodes, time))
        return false;
    const node_word *with_room = slurm_nodes_with_room(slurm, time);
    for (size_t word = 0; word < slurm->words; word++)
        slurm->candidates[word] = search->nodes[word] & with_room[word];
    return true;
}

/* With bf_busy_nodes, a booking prefers nodes that are in use now. */
static bool select_later(struct forward_search *search, usec time)
{
    struct slurm *slurm = search->slurm;
    const struct slurm_entry *entry = search->entry;
    if (!find_candidates(search, time))
        return false;
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = slurm->candidates[word]; rest; rest &= rest - 1) {
            struct slurm_node *node = &slurm->nodes[node_of_word(word, rest)];
            node->wound_to = suppose_released(search, node->wound_to, search->next, 1);
        }
    return (slurm->settings->bf_busy_nodes && slurm_select(slurm, entry, slurm->spare)) ||
           slurm_select(slurm, entry, slurm->candidates);
}

/* Undoes select_later, whose candidates only grow from one window to the next. */
static void wind_back(const struct forward_search *search)
{
    struct slurm *slurm = search->slurm;
    for (size_t word = 0; word < slurm->words; word++)
        for (node_word rest = slurm->candidates[word]; rest; rest &= rest - 1) {
            uint32_t node = node_of_word(word, rest);
            suppose_released(search, node, slurm->nodes[node].wound_to + 1, -1);
            slurm->nodes[node].wound_to = node;
        }
}

/* A job that is past its limit is expected to use all of OverTimeLimit and KillWait, or its limit
 * once more if OverTimeLimit is unlimited. */
static usec expected_release(const struct slurm *slurm, const struct release *release)
{
    if (!release->job || release->time > slurm->now)
        return release->time;
    usec extra = site_over_time_limit(slurm->settings, release->job->partition->rules);
    return extra >= MAX_SPAN
               ? slurm->now + release->job->limit
               : release->time + extra + usec_min(slurm->settings->kill_wait, MAX_SPAN);
}

static usec search_forward(struct forward_search *search, usec latest)
{
    struct slurm *slurm = search->slurm;
    usec start;
    do
        start = next_window(search) ? end_before(search, search->next) : TIME_NEVER;
    while (start <= latest && !select_later(search, start));
    wind_back(search);
    if (start <= latest)
        start = expected_release(slurm, last_before(search, search->next));
    return start > latest ? TIME_NEVER : usec_max(start, slurm->now + SECOND);
}

usec slurm_will_run(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                    usec latest)
{
    struct forward_search search = {slurm, entry, slurm_may_preempt_any(slurm, entry), nodes,
                                    .next = slurm->cluster->node_count};
    if (!slurm_may_fit_by(slurm, entry, nodes, last_test(search, latest)))
        return TIME_NEVER;
    if (find_candidates(&search, -TIME_NEVER) && slurm_select(slurm, entry, slurm->candidates))
        return slurm->now;
    for (uint32_t n = 0; slurm->settings->bf_busy_nodes && n < slurm->cluster->node_count; n++)
        node_set_put(slurm->spare, n, slurm->nodes[n].jobs && node_set_has(nodes, n));
    if (search.preempts)
        slurm_suppose_preempted(slurm, entry, 1);
    usec start = search.preempts && slurm_select(slurm, entry, nodes)
                     ? slurm->now
                     : search_forward(&search, latest);
    if (search.preempts)
        slurm_suppose_preempted(slurm, entry, -1);
    return start;
}

/* The first release on the nodes from this one on; its job is NULL if there is none. */
static const struct release *first_on(const node_word *nodes, const struct release *from)
{
    while (from->job && !node_set_has(nodes, from->node))
        from++;
    return from;
}

/* The last release on the nodes before this one; its job is NULL if there is none. */
static const struct release *last_on(const node_word *nodes, const struct release *before)
{
    do
        before--;
    while (before->job && !node_set_has(nodes, before->node));
    return before;
}

static void add_witness(struct test_window *window, const struct release *release)
{
    window->witnesses[window->witness_count++] = release->node;
}

/* Bounds the test that comes before a window's own, which is at the end of its last job. Its first
 * job may get a test too, unless two jobs end in the window before. */
static void bound_last_test(struct slurm *slurm, struct test_window *window, const node_word *nodes,
                            usec begin, usec width)
{
    const struct release *inside = slurm->releases + slurm_release_after(slurm, begin);
    const struct release *last = last_on(nodes, inside), *other = last;
    while (other->job == last->job)
        other = last_on(nodes, other);
    if (other->time > begin - width / 2) {
        window->last_test = begin;
        add_witness(window, last);
        add_witness(window, other);
    } else {
        inside = first_on(nodes, inside);
        window->last_test = inside->time;
        add_witness(window, inside);
    }
}

/* Finds the window that has the time. The first two windows and linear ones are short, so they get
 * no bound, except that no test comes before the first job ends. */
static void find_window(struct slurm *slurm, struct test_window *window, const node_word *nodes,
                        usec time)
{
    const struct release *first = first_on(nodes, slurm->releases + window->first_release);
    *window =
        (struct test_window){(size_t)(first - slurm->releases), usec_max(time, first->time - 1),
                             -TIME_NEVER, .next_test = first->time};
    usec origin = origin_after(first->time);
    if (time <= origin + 2 * FIRST_WINDOW || slurm->settings->bf_window_linear % TIME_NEVER)
        return;
    usec width = FIRST_WINDOW << highest_bit((uint64_t)((time - origin - 1) / FIRST_WINDOW));
    window->end = origin + 2 * width;
    add_witness(window, first);
    const struct release *last =
        last_on(nodes, slurm->releases + slurm_release_after(slurm, window->end));
    if (last->time <= time)
        return;
    window->next_test = last->time;
    add_witness(window, last);
    bound_last_test(slurm, window, nodes, origin + width, width);
}

usec slurm_last_test_bound(struct slurm *slurm, struct test_window *window, const node_word *nodes,
                           usec latest)
{
    bool holds = latest <= window->end;
    for (size_t i = 0; i < window->witness_count; i++)
        holds &= node_set_has(nodes, window->witnesses[i]);
    if (!holds)
        find_window(slurm, window, nodes, latest);
    return latest < window->next_test ? usec_min(latest, window->last_test) : latest;
}
