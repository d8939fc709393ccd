/* What the rounds take for certain about a fit without trying it, against trying it. */
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/room_bounds.h"
#include "sim/sim.h"

enum { MOST_JOBS = 256 };

/* At each decision it releases every job, and starts those that fit in the order of arrival. */
struct prober {
    struct sched *sched;
    struct job *present[MOST_JOBS];
    size_t count;
};

static size_t sure_to_fit, sure_to_fail;

static bool create(void *state, const struct policy_setup *setup)
{
    ((struct prober *)state)->sched = setup->sched;
    return true;
}

static bool notify(void *state, struct event event)
{
    struct prober *self = state;
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->present[i] != event.job)
            self->present[kept++] = self->present[i];
    self->count = kept;
    CHECK(kept < MOST_JOBS);
    if (event.type == EVENT_ARRIVAL)
        self->present[self->count++] = event.job;
    return true;
}

static void probe(struct sched *sched, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    bool fits = sched_is_empty(sched) && sched_fits_when_empty(sched, job);
    for (type_set rest = demand->types; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        bool fails = !demand->span_types && demand_share(demand) > sched_most_room(sched, type);
        CHECK(sched_fits(sched, job, type) ? !fails : !fits);
        sure_to_fit += fits;
        sure_to_fail += fails;
    }
}

static bool decide(void *state)
{
    struct prober *self = state;
    for (size_t i = 0; i < self->count; i++)
        sched_release(self->sched, self->present[i]);
    for (size_t i = 0; i < self->count; i++)
        probe(self->sched, self->present[i]);
    for (size_t i = 0; i < self->count; i++) {
        struct job *job = self->present[i];
        probe(self->sched, job);
        if (!sched_assign_back(self->sched, job) && !sched_assign_fastest(self->sched, job))
            CHECK(!sched_staged(job));
    }
    return true;
}

TEST(jobs_fit_an_empty_cluster_and_none_gets_more_than_the_most_room)
{
    static const struct policy prober = {.name = "prober",
                                         .shape = "queue",
                                         .state_bytes = sizeof(struct prober),
                                         .create = create,
                                         .notify = notify,
                                         .decide = decide};
    static const unsigned extras[] = {0,           WITH_OUTAGES,      WITH_DRAINS, WITH_POWER_CAP,
                                      WITH_LIMITS, WITH_RESERVATIONS, WITH_SHAPES, WITH_SPANNING};
    static const char *const placer_names[] = {"pack", "first-fit", "spread"};
    for (uint64_t seed = 0; seed < scenario_seeds(48); seed++) {
        check_context("seed %d", (int)seed);
        struct scenario s;
        struct rng rng = rng_seeded(seed, 1);
        scenario_random(&s, seed,
                        rng_below(&rng, WITH_EVERYTHING + 1) | extras[seed % COUNT_OF(extras)]);
        struct policy_choice policy;
        struct placer_choice placer;
        CHECK_OK(policy_choose(&policy, "fifo", &s.arena, &s.diag) &&
                     placer_choose(&placer, placer_names[seed % COUNT_OF(placer_names)], &s.arena,
                                   &s.diag),
                 &s.diag);
        policy.policy = &prober;
        struct sim_config config = {s.config, .options = s.options};
        config.sched.policy = &policy;
        config.sched.placer = &placer;
        CHECK_OK(sim_run(&config, s.outcomes, &s.diag), &s.diag);
        scenario_free(&s);
    }
    CHECK(sure_to_fit > 1000 && sure_to_fail > 1000);
}
