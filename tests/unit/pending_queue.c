/* The pending queue against a plain reference, which sorts all waiting jobs and tries each in turn.
 */
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/common/pending_queue.h"
#include "sim/sim.h"

#include <stdio.h>

enum { JOB_COUNT = 300, TENANTS = 7 };

/* A policy that starts nothing. It keeps its arriving jobs, and plays with them in one decision. */
struct harness {
    struct pending_queue queue;
    struct pending_entry *entries[JOB_COUNT];
    uint32_t tenants[JOB_COUNT];
    double work[JOB_COUNT];
    size_t count;
    struct rng rng;
};

static size_t offers_in_all, jobs_in_all;

static bool create(void *state, const struct policy_setup *setup)
{
    struct harness *self = state;
    self->rng = rng_seeded(setup->seed, 1);
    return pending_init(&self->queue, setup, (struct pending_rules){0}) &&
           pending_reserve_tenants(&self->queue, TENANTS);
}

static void add(struct harness *self, struct job *job)
{
    self->tenants[job->index] = rng_below(&self->rng, TENANTS);
    self->work[job->index] = rng_below(&self->rng, 20);
    pending_add(
        &self->queue, job_state(job), job,
        (struct sort_key){rng_below(&self->rng, 2), .value = rng_below(&self->rng, 50)},
        (struct pending_path){&self->tenants[job->index], 1, .work = self->work[job->index]});
}

static bool notify(void *state, struct event event)
{
    struct harness *self = state;
    self->entries[self->count++] = job_state(event.job);
    add(self, event.job);
    return true;
}

/* What is free in one pass, and the most work that may start. */
struct room {
    int64_t share, cpu_milli, memory_mb;
    double most_work;
};

static bool take_from(struct room *room, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    struct room left = {room->share - demand_share(demand), room->cpu_milli - demand->cpu_milli,
                        room->memory_mb - demand->memory_mb, room->most_work};
    bool fits = left.share >= 0 && left.cpu_milli >= 0 && left.memory_mb >= 0;
    if (fits)
        *room = left;
    return fits;
}

static bool is_short_enough(void *room, const struct pending_entry *first, type_set types,
                            const double *least)
{
    (void)first;
    (void)types;
    return least[PENDING_WORK] <= ((const struct room *)room)->most_work;
}

/* One number in the queue's order: tier, value with the tenant's offset, and submit order. */
static double rank_of(const struct harness *self, const struct job *job, struct sort_key key)
{
    double value = key.value + self->queue.tenants[self->tenants[job->index]].value;
    return (key.tier * 1000 + value) * JOB_COUNT + job->submit_order;
}

static size_t take_plainly(const struct harness *self, struct room room, struct job **taken)
{
    size_t count = 0;
    for (double last = -1;;) {
        struct job *next = NULL;
        double best = INFINITY;
        for (size_t i = 0; i < self->count; i++) {
            double rank = rank_of(self, self->entries[i]->job, self->entries[i]->key);
            if (rank > last && rank < best) {
                best = rank;
                next = self->entries[i]->job;
            }
        }
        if (!next)
            return count;
        last = best;
        if (self->work[next->index] <= room.most_work && take_from(&room, next))
            taken[count++] = next;
    }
}

static void compare_one_pass(struct harness *self, uint64_t version, uint32_t most_work)
{
    struct rng *rng = &self->rng;
    struct room room = {(int64_t)rng_below(rng, 6 * WHOLE_GPU), rng_below(rng, 24000),
                        rng_below(rng, 90000), most_work};
    struct job *expected[JOB_COUNT];
    size_t count = take_plainly(self, room, expected), taken = 0;
    pending_begin_pass(&self->queue, is_short_enough, &room);
    pending_set_filter_version(&self->queue, version);
    for (struct pending_entry *entry; (entry = pending_next(&self->queue)); offers_in_all++) {
        if (!take_from(&room, entry->job)) {
            pending_rule_out(&self->queue, entry);
            continue;
        }
        CHECK(taken < count && expected[taken++] == entry->job);
        if (taken % 2)
            pending_remove(&self->queue, entry);
        else
            pending_set_aside(&self->queue, entry);
    }
    CHECK_EQUAL(taken, count);
    pending_restore(&self->queue);
    for (size_t i = 0; i < count; i += 2)
        add(self, expected[i]);
    CHECK_EQUAL(self->queue.count, JOB_COUNT);
    jobs_in_all += JOB_COUNT;
}

/* Moves each tenant by less than `most`, within 0 to 200. */
static void shift_all(struct harness *self, uint32_t most)
{
    for (uint32_t t = 0; t < TENANTS; t++) {
        double step = (double)rng_below(&self->rng, 2 * most - 1) - (most - 1);
        pending_shift(&self->queue, t, fmin(200, fabs(self->queue.tenants[t].value + step)));
    }
    pending_update_all(&self->queue);
}

static bool decide(void *state)
{
    struct harness *self = state;
    uint32_t most_work = 0;
    for (int pass = 0; pass < 40; pass++) {
        /* In the second half, the filter only tightens for five passes, and keeps its version. */
        uint64_t version = pass < 20 ? 0 : (uint64_t)pass / 5;
        most_work = version && pass % 5 ? most_work * 7 / 8 : rng_below(&self->rng, 30);
        uint32_t tenant = rng_below(&self->rng, TENANTS);
        if (pass % 3 == 0) {
            self->queue.tenants[tenant].value = rng_below(&self->rng, 50);
            pending_update(&self->queue, tenant);
        } else {
            shift_all(self, pass % 5 ? 3 : 50);
        }
        compare_one_pass(self, version, most_work);
    }
    for (size_t i = 0; i < self->count; i++)
        sched_reject(self->queue.sched, self->entries[i]->job);
    return pending_check(&self->queue);
}

static bool create_one_subqueue(void *state, const struct policy_setup *setup)
{
    struct harness *self = state;
    bool created = create(state, setup);
    self->queue.rules.ignore_demand = true;
    return created;
}

static size_t count_plainly(const struct harness *self, const struct pending_entry *entry)
{
    size_t ahead = 0;
    for (size_t i = 0; i < self->count; i++)
        ahead += rank_of(self, self->entries[i]->job, self->entries[i]->key) <
                 rank_of(self, entry->job, entry->key);
    return ahead;
}

/* Between counts, jobs leave and come back elsewhere. All end up in the long leaves of two tenants.
 */
static bool decide_counts(void *state)
{
    struct harness *self = state;
    for (int turn = 0; turn < 1500; turn++) {
        struct pending_entry *moved = self->entries[rng_below(&self->rng, JOB_COUNT)];
        uint32_t *tenant = &self->tenants[moved->job->index];
        *tenant = rng_below(&self->rng, 2);
        pending_remove(&self->queue, moved);
        pending_add(&self->queue, moved, moved->job, moved->key,
                    (struct pending_path){tenant, .depth = 1});
        if (turn % 4 == 0)
            shift_all(self, 3);
        /* One job is asked about many times, often with a limit next to its count. */
        const struct pending_entry *entry = self->entries[turn / 10 % JOB_COUNT];
        size_t ahead = count_plainly(self, entry);
        size_t most =
            turn % 3 ? ahead + rng_below(&self->rng, 2) : rng_below(&self->rng, JOB_COUNT);
        CHECK_EQUAL(pending_count_ahead(&self->queue, entry, most), ahead < most ? ahead : most);
    }
    for (size_t i = 0; i < self->count; i++)
        sched_reject(self->queue.sched, self->entries[i]->job);
    return pending_check(&self->queue);
}

static const struct policy harness_policy = {
    .name = "harness",
    .shape = "queue",
    .state_bytes = sizeof(struct harness),
    .job_bytes = sizeof(struct pending_entry),
    .create = create,
    .notify = notify,
    .decide = decide,
    .destroy = pending_policy_destroy,
};

static void run_harness(struct scenario *s, const struct policy *harness, uint64_t seed)
{
    struct policy_choice policy;
    struct placer_choice placer;
    CHECK_OK(policy_choose(&policy, "fifo", &s->arena, &s->diag), &s->diag);
    CHECK_OK(placer_choose(&placer, "pack", &s->arena, &s->diag), &s->diag);
    policy.policy = harness;
    struct sim_config config = {s->config, .options = s->options};
    config.sched.policy = &policy;
    config.sched.placer = &placer;
    config.sched.seed = seed;
    CHECK_OK(sim_run(&config, s->outcomes, &s->diag), &s->diag);
}

static void run_seeds(const struct policy *harness)
{
    for (uint64_t seed = 0; seed < scenario_seeds(3); seed++) {
        struct rng rng = rng_seeded(seed, 0);
        char jobs[JOB_COUNT * 40] = "job_id,submit_time,num_gpus,duration,cpus,memory_gb\n";
        for (int j = 0; j < JOB_COUNT; j++)
            sprintf(jobs + strlen(jobs), "%d,0,%g,1,%u,%u\n", j,
                    j % 3 ? j % 3 : (1 + rng_below(&rng, 9)) / 10.0, 1 + rng_below(&rng, 16),
                    1 + rng_below(&rng, 64));
        struct scenario s;
        scenario_of(&s, "node,gpu_type,num_gpus,cpus,memory_gb\nn,gpu,8,64,512\n", jobs, NULL);
        run_harness(&s, harness, seed);
        scenario_free(&s);
    }
}

TEST(a_pass_takes_the_jobs_that_trying_all_in_order_would_and_offers_few)
{
    run_seeds(&harness_policy);
    CHECK(jobs_in_all && offers_in_all < jobs_in_all / 5);
}

TEST(the_count_of_jobs_ahead_is_that_of_comparing_with_each)
{
    struct policy counting = harness_policy;
    counting.create = create_one_subqueue;
    counting.decide = decide_counts;
    run_seeds(&counting);
}
