/* The backfill pass of the policy slurm, against a plain one that sorts all waiting jobs, tries
 * every job at every end of a booking, and frees all running jobs in its will-run test. */
#include "../support/scenario.h"

#include "base/random.h"
#include "sim/sim.h"

#include <stdio.h>

/* A copy of the policy that calls the plain pass. */
#define slurm_backfill_pass plain_backfill_pass
#define slurm_policy plain_policy
#include "policy/slurm/future.h"
#include "policy/slurm/policy.c" /* NOLINT(bugprone-suspicious-include) */

enum { JOB_COUNT = 90, MOST_NODES = 70, MOST_TESTED = 25 };

static struct node_booking {
    uint32_t node;
    usec start, end;
} bookings[MOST_TESTED * MOST_NODES];
static size_t booking_count, all_bookings, all_starts;

static bool is_booked(uint32_t node, usec from, usec through)
{
    for (const struct node_booking *at = bookings; at < bookings + booking_count; at++)
        if (at->node == node && at->start <= through && at->end > from)
            return true;
    return false;
}

/* Sets slurm->usable, and returns when more nodes may become usable. */
static usec find_usable(struct slurm *slurm, const struct slurm_entry *entry, usec from)
{
    usec later = slurm_usable_nodes(slurm, entry, from, slurm->usable)
                     ? reservations_next_edge(&slurm->workload->reservations, from)
                     : TIME_NEVER;
    const struct reservations *table = &slurm->workload->reservations;
    for (uint32_t node = 0; table->count && node < slurm->cluster->node_count; node++)
        CHECK_EQUAL(
            node_set_has(slurm->usable, node),
            reservations_allow(table, &entry->job->rights, node, from, from + entry->limit));
    for (const struct node_booking *at = bookings; at < bookings + booking_count; at++)
        if (at->end > from && node_set_has(slurm->usable, at->node) &&
            !is_booked(at->node, at->end, at->end))
            later = usec_min(later, at->end);
    for (uint32_t node = 0; node < slurm->cluster->node_count; node++)
        if (is_booked(node, from, from + entry->limit))
            node_set_put(slurm->usable, node, false);
    return later;
}

static bool is_on_usable_node(const struct slurm *slurm, const struct slurm_job *job)
{
    for (size_t i = 0; i < job->selection.count; i++)
        if (node_set_has(slurm->usable, job->selection.parts[i].node))
            return true;
    return false;
}

/* Few errors of slurm_last_test_bound change a start, so every test is checked against it. */
static usec last_test_bound(struct slurm *slurm, struct test_window *window, usec latest)
{
    for (uint32_t node = 0; node < slurm->cluster->node_count; node++)
        if (node_set_has(slurm->usable, node))
            slurm_add_to_window(slurm, window, node);
    return slurm_last_test_bound(slurm, window, slurm->usable, latest);
}

static usec will_run(struct slurm *slurm, const struct slurm_entry *entry,
                     struct test_window *window, usec latest)
{
    usec bound = last_test_bound(slurm, window, latest);
    if (slurm_select(slurm, entry, slurm->usable))
        return slurm->now;
    usec origin = 0, width = 30 * SECOND, start = TIME_NEVER;
    size_t gone = 0;
    while (start == TIME_NEVER && gone < slurm->running_count) {
        usec last = TIME_NONE;
        for (; gone < slurm->running_count; gone++) {
            const struct slurm_job *job = slurm->running[gone];
            if (last != TIME_NONE && job->expected_end > origin + width)
                break;
            slurm_suppose_gone(slurm, job, 1);
            last = is_on_usable_node(slurm, job) ? job->expected_end : last;
            if (last != TIME_NONE && !origin)
                origin = (last / width + 1) * width;
        }
        CHECK(last <= bound || last > latest);
        start = slurm_select(slurm, entry, slurm->usable) ? last : TIME_NEVER;
        do
            width *= 2;
        while (gone < slurm->running_count && origin + width < slurm->running[gone]->expected_end);
    }
    while (gone)
        slurm_suppose_gone(slurm, slurm->running[--gone], -1);
    if (start <= slurm->now) /* the job in the way is overdue */
        start += slurm->settings->kill_wait;
    return start == TIME_NEVER ? start : usec_max(start, slurm->now + SECOND);
}

static void book_earliest(struct slurm *slurm, const struct slurm_entry *entry)
{
    usec resolution = slurm->settings->bf_resolution;
    usec horizon = slurm->now + slurm->settings->bf_window;
    struct test_window window = slurm_unknown_window(slurm->cluster->node_count);
    CHECK(slurm_look_ahead(slurm, entry));
    for (usec from = slurm->now, latest = from; from <= horizon;) {
        usec later = find_usable(slurm, entry, from);
        latest = usec_max(latest, usec_min(later, horizon));
        usec start = usec_max(from, will_run(slurm, entry, &window, latest));
        if (start > usec_min(later, horizon)) {
            from = later;
            continue;
        }
        usec first = start / resolution * resolution;
        usec end = usec_max((start + entry->limit) / resolution * resolution, first + resolution);
        bool is_free = true;
        for (size_t i = 0; start > from && i < slurm->chosen.count; i++)
            is_free &=
                !is_booked(slurm->chosen.parts[i].node, usec_max(first, slurm->now), end - 1);
        from = is_free ? TIME_NEVER : start;
        for (size_t i = 0; is_free && i < slurm->chosen.count; i++)
            bookings[booking_count++] =
                (struct node_booking){slurm->chosen.parts[i].node, first, end};
        all_bookings += is_free;
    }
}

static struct slurm_job *waiting[JOB_COUNT]; /* by submit order; NULL unless it is in the system */

static bool notify_and_list(void *self, struct event event)
{
    if (event.job)
        waiting[event.job->submit_order] =
            event.type == EVENT_ARRIVAL ? job_state(event.job) : NULL;
    return notify(self, event);
}

static bool may_try(const struct slurm *slurm, const struct slurm_job *job)
{
    return job && slurm_is_runnable(slurm, job) && sched_within_limits(slurm->sched, job->job);
}

static bool goes_before(const struct slurm_entry *a, const struct slurm_entry *b)
{
    bool a_names_one = a->job->rights.name != NO_NAME, b_names_one = b->job->rights.name != NO_NAME;
    return a_names_one != b_names_one ? a_names_one : a->priority > b->priority;
}

/* Returns how many entries there are. A job has only one, as the cluster has no partitions. */
static size_t sort_waiting(struct slurm *slurm, struct slurm_entry *sorted)
{
    size_t count = 0;
    for (size_t j = 0; j < JOB_COUNT; j++) {
        if (!may_try(slurm, waiting[j]))
            continue;
        struct slurm_entry entry = waiting[j]->entries->entry;
        if (slurm_priorities_change(slurm) && entry.job->eligible < slurm->priority_tick)
            entry.priority =
                slurm_priority(slurm, &entry, slurm->priority_tick,
                               slurm_fair_share(slurm, entry.job->association.fair_node));
        size_t at = count++;
        for (; at && goes_before(&entry, &sorted[at - 1]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = entry;
    }
    return count;
}

void plain_backfill_pass(struct slurm *slurm)
{
    struct slurm_entry sorted[JOB_COUNT];
    size_t count = sort_waiting(slurm, sorted);
    booking_count = 0;
    slurm_begin_walk(slurm, NULL);
    for (size_t i = 0; i < count && i < MOST_TESTED; i++) {
        if (!may_try(slurm, sorted[i].job))
            continue;
        find_usable(slurm, &sorted[i], slurm->now);
        if (slurm_run_now(slurm, &sorted[i], slurm->usable))
            all_starts++;
        else
            book_earliest(slurm, &sorted[i]);
    }
    slurm_end_walk(slurm);
}

static uint64_t seed;

static bool create_with_settings(void *self, const struct policy_setup *setup)
{
    CHECK(create(self, setup));
    struct site_settings *settings = (struct site_settings *)((struct slurm *)self)->settings;
    settings->bf_max_job_test = MOST_TESTED;
    settings->bf_node_space_size = settings->bf_max_job_array_resv = INT64_MAX;
    settings->bf_window = (seed % 3 ? 300 : 3000) * SECOND;
    settings->bf_resolution = (seed % 5 ? 10 : 60) * SECOND;
    settings->calc_period = 100 * SECOND;
    if (seed % 4 == 3) {
        settings->priority_type = PRIORITY_MULTIFACTOR;
        settings->weight_age = settings->weight_fair_share = 1000;
    }
    return true;
}

/* An overload of gangs with and without a shape, fractions and CPU jobs. Some outrun their limits,
 * want whole nodes, or are in a throttled array. One seed in four has more nodes than a word has
 * bits. */
static void crowded_scenario(struct scenario *s)
{
    struct rng rng = rng_seeded(seed, 0);
    uint32_t nodes = seed % 4 == 2 ? MOST_NODES : 5, scale = nodes / 8 + 1;
    char cluster[MOST_NODES * 24] = "node,gpu_type,num_gpus,cpus,memory_gb\n";
    char jobs[JOB_COUNT * 64] = "job_id,submit_time,num_gpus,nodes,duration,estimate,cpus,user,"
                                "exclusive,array,array_limit,reservation\n";
    for (uint32_t n = 0; n < nodes; n++)
        sprintf(strchr(cluster, 0), "n%u,%c,4,%u,64\n", n, n % 5 < 3 ? 'x' : 'y', 12 + n % 2 * 4);
    for (uint32_t j = 0; j < JOB_COUNT; j++) {
        uint32_t duration = 1 + rng_below(&rng, 200), kind = rng_below(&rng, 12);
        uint32_t gpus = kind > 8 ? 1 : kind > 1 ? kind * scale : kind;
        sprintf(strchr(jobs, 0), "%u,%u,%g,%.0u,%u,%u,%u,u%u,%s,%s,%s\n", j, 3 * j,
                kind > 8 ? (1 + rng_below(&rng, 99)) / 100.0 : gpus, j % 2 ? (gpus + 3) / 4 : 0,
                duration, 1 + duration * (8 + rng_below(&rng, 20)) / 10,
                (gpus ? gpus : 2) * (1 + rng_below(&rng, 3)), j % 3, j % 11 ? "no" : "yes",
                j % 7 ? "," : "a,2", j % 9 == 1 && gpus < 3 ? "own" : "");
    }
    scenario_of(s, cluster, jobs, NULL);
    const char *reserved = "reservation,start_time,end_time,nodes,users\nr,300,500,n0|n3,nobody\n"
                           "own,100,700,n1,u1\nown,600,900,n1|n4,u1\nrepair,1000,1100,all,\n";
    if (seed % 4 == 1 || seed % 8 == 2)
        scenario_rebind(
            s, (struct workload_options){.reservations.path = scenario_file(s, reserved),
                                         .limits.path = seed % 2 ? "user,gpus\nu0,8\n" : NULL});
}

static void run(struct scenario *s, const struct policy *hooks, struct outcome *outcomes)
{
    struct policy_choice choice;
    struct placer_choice placer;
    CHECK_OK(policy_choose(&choice, "slurm", &s->arena, &s->diag), &s->diag);
    CHECK_OK(placer_choose(&placer, "pack", &s->arena, &s->diag), &s->diag);
    struct policy policy = hooks ? *hooks : *choice.policy;
    policy.create = create_with_settings;
    policy.notify = hooks ? notify_and_list : policy.notify;
    choice.policy = &policy;
    struct sim_config config = {s->config, .options = s->options};
    config.sched.policy = &choice;
    config.sched.placer = &placer;
    CHECK_OK(sim_run(&config, outcomes, &s->diag), &s->diag);
}

TEST(a_backfill_pass_equals_trying_every_job_at_every_time)
{
    for (seed = 0; seed < scenario_seeds(40); seed++) {
        struct scenario s;
        struct outcome expected[JOB_COUNT], found[JOB_COUNT];
        crowded_scenario(&s);
        run(&s, &plain_policy, expected);
        run(&s, NULL, found);
        for (int j = 0; j < JOB_COUNT; j++) {
            check_context("seed %d, job %d", (int)seed, j);
            CHECK(expected[j].status == STATUS_DONE);
            CHECK_EQUAL(found[j].start_time, expected[j].start_time);
        }
        scenario_free(&s);
    }
    CHECK(all_starts > 100 && all_bookings > 1000);
}
