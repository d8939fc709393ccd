/* The tests that let a pass skip jobs, against plain policies that try every waiting job. */
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/common/backfill_pass.h"
#include "policy/common/queue.h"
#include "sim/sim.h"

#include <stdio.h>
#include <stdlib.h>

enum { JOB_COUNT = 150, SCAN = 12 };

struct plain {
    struct sched *sched;
    struct backfill_pass pass;
    struct victims victims;
    struct job *jobs[JOB_COUNT]; /* those to try, at first in the order of arrival */
    size_t count;
    size_t scanned; /* jobs that did not start in this pass */
    bool freed;     /* the last job that was tried has moved or preempted */
};

struct plain_job {
    struct backfill_job backfill;
    struct victim_entry victim;
    bool just_started; /* in this decision */
};

static size_t ruled_out, not_ruled_out, beyond_steps;

static struct plain_job *state_of(struct job *job)
{
    return job_state(job);
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct plain *self = state;
    self->sched = setup->sched;
    return backfill_init(&self->pass, setup) && victims_init(&self->victims, setup);
}

static void destroy(void *state)
{
    struct plain *self = state;
    backfill_free(&self->pass);
    victims_free(&self->victims);
}

static bool notify(void *state, struct event event)
{
    struct plain *self = state;
    struct plain_job *job = state_of(event.job);
    if (event.type == EVENT_ARRIVAL) {
        self->jobs[self->count++] = event.job;
        backfill_arrived(&self->pass, &job->backfill, event.job);
        job->victim.pending =
            (struct pending_entry){.key.value = event.job->submit_order * 37 % 101,
                                   .job = event.job,
                                   .submit_order = event.job->submit_order};
        return true;
    }
    for (size_t i = 0; i < self->count; i++)
        if (self->jobs[i] == event.job)
            self->jobs[i] = self->jobs[--self->count];
    victims_remove(&self->victims, &job->victim);
    return !job->backfill.booked || backfill_completed(&self->pass, &job->backfill, false);
}

static bool try_all(struct plain *self, bool (*start)(struct plain *self, struct job *job))
{
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (!start(self, self->jobs[i]))
            self->jobs[kept++] = self->jobs[i];
    self->count = kept;
    return true;
}

static bool start_if_it_fits(struct plain *self, struct job *job)
{
    return sched_assign_fastest(self->sched, job);
}

static bool start_or_reserve(struct plain *self, struct job *job)
{
    if (backfill_start(&self->pass, &state_of(job)->backfill) == BACKFILL_STARTED)
        return true;
    if (!backfill_reservations(&self->pass, job))
        backfill_reserve(&self->pass, &state_of(job)->backfill);
    return false;
}

static bool start_within_scan(struct plain *self, struct job *job)
{
    bool started = self->scanned < SCAN && start_or_reserve(self, job);
    self->scanned += !started;
    return started;
}

static bool scan_decide(void *self)
{
    ((struct plain *)self)->scanned = 0;
    return try_all(self, start_within_scan);
}

static bool skip_decide(void *self)
{
    return try_all(self, start_if_it_fits);
}

static bool easy_decide(void *self)
{
    return try_all(self, start_or_reserve);
}

static bool easy_applied(void *self)
{
    return backfill_applied(&((struct plain *)self)->pass);
}

static bool is_due_later(const struct job *a, const struct job *b)
{
    return a->spec->deadline != b->spec->deadline ? a->spec->deadline > b->spec->deadline
                                                  : a->submit_order > b->submit_order;
}

/* The job of that type and the claimant's partition that is due last, if that is after it. */
static struct job *last_behind(struct plain *self, struct job *job, int type)
{
    struct job *last = job;
    for (struct job *other = NULL; (other = sched_next_running(self->sched, other));)
        if (sched_staged_on(other, type) && !state_of(other)->just_started &&
            other->profile->demand.partition == job->profile->demand.partition &&
            is_due_later(other, last))
            last = other;
    return last == job ? NULL : last;
}

/* A job that spans types turns to the others once its own has no victim left. */
static struct job *next_victim(struct plain *self, struct job *job, int type)
{
    struct job *victim = last_behind(self, job, type);
    for (type_set rest = profile_span_with(job->profile, type); !victim && rest; rest &= rest - 1)
        victim = last_behind(self, job, lowest_bit(rest));
    return victim;
}

/* Releases victims until the job fits. Those that can then go back do so, and the others wait. A
 * job does not preempt for room under a limit. */
static bool preempt_on(struct plain *self, struct job *job, int type)
{
    if (sched_refusing_account(self->sched, job, type))
        return false;
    struct job *released[JOB_COUNT];
    size_t count = 0;
    bool started = false;
    for (struct job *victim; !started && (victim = next_victim(self, job, type));) {
        sched_release(self->sched, released[count++] = victim);
        started = sched_assign(self->sched, job, type);
    }
    while (count--)
        self->freed |= !sched_assign_back(self->sched, released[count]);
    return started;
}

/* Of equally fast types, a free one wins. */
static bool start_on_one_of(struct plain *self, struct job *job, type_set types)
{
    bool started = sched_assign_any(self->sched, job, types);
    for (; !started && types; types &= types - 1)
        started = preempt_on(self, job, lowest_bit(types));
    return started;
}

/* A job that ran until now prefers its own type to an equally fast one, and without moves to any.
 */
static bool start_by_preempting(struct plain *self, struct job *job, type_set types, bool moves)
{
    if (!job->profile->demand.gpus)
        return sched_assign(self->sched, job, NO_TYPE) || preempt_on(self, job, NO_TYPE);
    type_set own = job->running ? type_bit(job->type) & types : 0;
    bool started = !moves && start_on_one_of(self, job, own);
    for (int next = 0; !started && next < job->profile->type_count;) {
        type_set tier = next_speed_tier(job->profile, &next) & types;
        started = start_on_one_of(self, job, tier & own) || start_on_one_of(self, job, tier & ~own);
    }
    return started;
}

static bool start_or_move(struct plain *self, struct job *job, bool moves)
{
    if (!sched_staged(job))
        return start_by_preempting(self, job, job->profile->demand.types, moves);
    if (!moves || !faster_types(job))
        return false;
    sched_release(self->sched, job);
    bool moved = start_by_preempting(self, job, faster_types(job), moves);
    CHECK(moved || sched_assign_back(self->sched, job));
    self->freed |= moved;
    return moved;
}

static int by_deadline(const void *a, const void *b)
{
    return is_due_later(*(struct job *const *)a, *(struct job *const *)b) ? 1 : -1;
}

/* Tries every job by deadline, and begins again whenever one has left its GPUs. Running jobs stay
 * in the list. */
static bool take_by_deadline(struct plain *self, bool moves)
{
    qsort(self->jobs, self->count, sizeof *self->jobs, by_deadline);
    for (size_t i = 0; i < self->count; i++)
        state_of(self->jobs[i])->just_started = false;
    for (size_t i = 0; i < self->count; i = self->freed ? 0 : i + 1) {
        struct plain_job *job = state_of(self->jobs[i]);
        self->freed = false;
        job->just_started = job->just_started || start_or_move(self, self->jobs[i], moves);
    }
    return true;
}

static bool preempt_decide(void *self)
{
    return take_by_deadline(self, false);
}

static bool move_decide(void *self)
{
    return take_by_deadline(self, true);
}

static void suppose_victims_ended(struct plain *self, struct job *job, int type, bool ended)
{
    for (struct job *other = NULL; (other = sched_next_running(self->sched, other));)
        if (sched_staged_on(other, type) && state_of(other)->victim.group &&
            pending_key_before(&state_of(job)->victim.pending, &state_of(other)->victim.pending, 0))
            sched_suppose_ended(self->sched, other, ended);
}

/* Asks, of the first waiting jobs, what preempting would gain. */
static void check_tallies(struct plain *self)
{
    for (size_t i = 0; i < self->count && i < 8; i++) {
        struct job *job = self->jobs[i];
        const struct pending_entry *claimant = &state_of(job)->victim.pending;
        int type = job->profile->demand.gpus ? job->profile->fastest_first[0] : NO_TYPE;
        if (type == NO_TYPE || sched_fits(self->sched, job, type))
            continue;
        const struct demand *demand = &job->profile->demand;
        double size[PENDING_SIZES] = {[RESOURCE_GPUS] = (double)demand_share(demand),
                                      [RESOURCE_CPUS] = (double)demand->cpu_milli,
                                      [RESOURCE_MEMORY] = (double)demand->memory_mb};
        type_set types = type_bit(type);
        bool beyond = self->victims.has_steps &&
                      !victims_may_leave_room(&self->victims, claimant, &types, size,
                                              sched_timed_class(self->sched, job)) &&
                      !types;
        bool may = !beyond && victims_may_make_room(&self->victims, claimant, type);
        suppose_victims_ended(self, job, type, true);
        CHECK(may || !sched_fits(self->sched, job, type));
        suppose_victims_ended(self, job, type, false);
        ++*(may ? &not_ruled_out : beyond ? &beyond_steps : &ruled_out);
    }
}

/* Follows skip_decide. Within one pass, it checks the tallies before and after a job has left. */
static bool tally_applied(void *state)
{
    struct plain *self = state;
    for (struct job *job = NULL; (job = sched_next_running(self->sched, job));)
        CHECK(state_of(job)->victim.group || victims_add(&self->victims, &state_of(job)->victim));
    victims_begin_pass(&self->victims);
    check_tallies(self);
    struct job *gone = sched_next_running(self->sched, NULL);
    if (gone && self->victims.has_steps) {
        sched_suppose_ended(self->sched, gone, true);
        victims_remove(&self->victims, &state_of(gone)->victim);
        victims_freed(&self->victims, &state_of(gone)->victim.pending);
        check_tallies(self);
        sched_suppose_ended(self->sched, gone, false);
    }
    victims_end_pass(&self->victims);
    return true;
}

/* An overloaded trace of CPU jobs, fractions and gangs, all with their own CPUs and memory, and of
 * three speeds. With an odd seed, nodes are reserved for a time. Every third seed has no CPU jobs.
 */
static void crowded_scenario(struct scenario *s, uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 0);
    char jobs[JOB_COUNT * 64] =
        "job_id,submit_time,num_gpus,duration,estimate,cpus,memory_gb,user,model,deadline\n";
    for (uint32_t j = 0; j < JOB_COUNT; j++) {
        uint32_t duration = 1 + rng_below(&rng, 200), kind = rng_below(&rng, 10);
        kind += !kind && seed % 3 == 0;
        double gpus = kind < 5 ? kind : (1 + rng_below(&rng, 99)) / 100.0;
        sprintf(strchr(jobs, 0), "%u,%u,%g,%u,%u,%u,%u,u%u,m%u,%u\n", j, 3 * j, gpus, duration,
                duration + rng_below(&rng, 100), 1 + rng_below(&rng, 8), 1 + rng_below(&rng, 40),
                j % 2, j % 3, 3 * j + 200 + j * 389 % 1500);
    }
    scenario_of(s,
                "node,gpu_type,num_gpus,cpus,memory_gb,speed\n"
                "a,x,4,16,64,1\nb,x,4,12,96,1\nc,x,2,8,64,1\nd,y,4,24,64,0.5\n",
                jobs,
                "model,gpu_type,steps_per_sec\nm0,x,1\nm0,y,1\nm1,x,3\nm1,y,1\nm2,x,1\nm2,y,6\n");
    const char *reserved = "reservation,start_time,end_time,nodes,users\n"
                           "r,300,500,a|d,nobody\nq,900,1000,b|c,nobody\n"
                           "own,1200,1500,a|b,u0\nrepair,1700,1800,c|d,\nall,2000,2100,all,\n";
    if (seed % 2)
        scenario_rebind(s,
                        (struct workload_options){.reservations.path = scenario_file(s, reserved)});
}

static void run_plainly(struct scenario *s, const char *placer_name, bool (*decide)(void *),
                        bool (*applied)(void *), struct outcome *outcomes)
{
    const struct policy plain = {.name = "plain",
                                 .shape = "queue",
                                 .state_bytes = sizeof(struct plain),
                                 .job_bytes = sizeof(struct plain_job),
                                 .create = create,
                                 .notify = notify,
                                 .decide = decide,
                                 .applied = applied,
                                 .destroy = destroy};
    struct policy_choice policy;
    struct placer_choice placer;
    CHECK_OK(policy_choose(&policy, "backfill", &s->arena, &s->diag), &s->diag);
    CHECK_OK(placer_choose(&placer, placer_name, &s->arena, &s->diag), &s->diag);
    policy.policy = &plain;
    struct sim_config config = {s->config, .options = s->options};
    config.sched.policy = &policy;
    config.sched.placer = &placer;
    CHECK_OK(sim_run(&config, outcomes, &s->diag), &s->diag);
}

static void compare(const char *policy, const char *placer, bool (*decide)(void *),
                    bool (*applied)(void *))
{
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        struct outcome expected[JOB_COUNT];
        crowded_scenario(&s, seed);
        run_plainly(&s, placer, decide, applied, expected);
        scenario_run(&s, policy, placer);
        for (int j = 0; j < JOB_COUNT; j++) {
            check_context("seed %d, job %d", (int)seed, j);
            CHECK(expected[j].status == STATUS_DONE);
            CHECK_EQUAL(s.outcomes[j].start_time, expected[j].start_time);
            CHECK_EQUAL(s.outcomes[j].end_time, expected[j].end_time);
        }
        scenario_free(&s);
    }
}

TEST(skipping_by_free_cpus_memory_and_fractions_equals_trying_every_job)
{
    compare("fifo:skip=yes", "pack", skip_decide, NULL);
}

TEST(skipping_by_the_cells_of_hived_equals_trying_every_job)
{
    compare("fifo:skip=yes", "hived", skip_decide, NULL);
}

TEST(backfill_on_nodes_equals_trying_every_job)
{
    compare("backfill", "pack", easy_decide, easy_applied);
}

TEST(a_backfill_pass_that_resumes_equals_trying_every_job_within_the_scan)
{
    compare("fair-share:backfill=yes:share=0:age=0:size=0:period=0:scan=12", "pack", scan_decide,
            easy_applied);
}

TEST(preempting_on_nodes_equals_trying_every_job_with_all_its_victims_released)
{
    compare("edf:move=no", "pack", preempt_decide, NULL);
    compare("edf:move=no", "first-fit", preempt_decide, NULL);
}

TEST(moving_in_a_crowded_cluster_equals_trying_every_job_with_all_its_victims_released)
{
    compare("edf", "pack", move_decide, NULL);
}

/* Compares edf with its plain twin on random scenarios that have nodes, CPUs and memory. */
static void compare_preemption(unsigned features, bool moves)
{
    static const char *const names[] = {"pack", "first-fit", "best-fit", "dot-product"};
    for (uint64_t seed = 0; seed < scenario_seeds(40); seed++) {
        const char *placer = names[seed % COUNT_OF(names)];
        struct scenario s;
        struct outcome expected[JOB_COUNT];
        scenario_random(&s, seed, features | WITH_TYPES | WITH_NODES | WITH_HOSTS);
        run_plainly(&s, placer, moves ? move_decide : preempt_decide, NULL, expected);
        scenario_run(&s, moves ? "edf" : "edf:move=no", placer);
        for (size_t j = 0; j < s.jobs.count; j++) {
            CHECK_EQUAL(s.outcomes[j].start_time, expected[j].start_time);
            CHECK_EQUAL(s.outcomes[j].end_time, expected[j].end_time);
            CHECK_EQUAL(s.outcomes[j].preemptions, expected[j].preemptions);
        }
        scenario_free(&s);
    }
}

TEST(preempting_with_jobs_that_span_types_equals_trying_every_job)
{
    compare_preemption(WITH_SPANNING, false);
    compare_preemption(WITH_SPANNING | WITH_FRACTIONS, true);
    compare_preemption(WITH_SPANNING | WITH_MODELS | WITH_SHAPES | WITH_PARTITIONS, false);
}

TEST(preempting_and_moving_under_other_constraints_equals_trying_every_job)
{
    compare_preemption(WITH_FRACTIONS | WITH_MODELS | WITH_SHAPES | WITH_PARTITIONS, true);
    compare_preemption(WITH_FRACTIONS | WITH_DRAINS | WITH_OUTAGES | WITH_RESERVATIONS, true);
    compare_preemption(WITH_FRACTIONS | WITH_POWER_CAP | WITH_LIMITS | WITH_QUOTAS, true);
    compare_preemption(WITH_RESERVATIONS, false);
    compare_preemption(WITH_EXCLUSIVE | WITH_NODE_LIMITS, true);
}

TEST(a_job_that_the_tally_rules_out_does_not_fit_once_its_victims_are_gone)
{
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        crowded_scenario(&s, seed);
        run_plainly(&s, "pack", skip_decide, tally_applied, s.outcomes);
        scenario_free(&s);
    }
    CHECK(ruled_out > 100 && not_ruled_out > 100 && beyond_steps > 100);
}
