/* quasar: each job gets the fewest GPUs that meet its performance target, on the fastest type that
 * has them (Delimitrou and Kozyrakis, ASPLOS 2014). The target is the rate that meets its deadline,
 * else its own size's on its fastest type. Running jobs choose first, and keep what they have while
 * it is enough and no less would do.
 *
 * Departures: a job whose target is out of reach gets the fastest option that is left, where Quasar
 * queues it. Its estimator is profile-throughput --estimate, whose table --believed takes. */
#include "policy/elastic/elastic.h"

static bool meets_target(const struct elastic *elastic, const struct bidder *bidder, int32_t option)
{
    const struct job *job = bidder->job;
    usec now = sched_now(elastic->setup.sched), from = now;
    if (job->spec->deadline == TIME_NONE)
        return elastic->offers[option].speed >= 1 - 1e-9;
    if (option == bidder->current)
        from = usec_max(now, job->progress_from);
    else if (job->first_start != TIME_NONE)
        from += restart_time(job->profile, elastic->setup.overhead);
    return elastic->offers[option].speed * ((double)(job->spec->deadline - from) + 1) >=
           job_work_left(job, now);
}

static bool is_leaner(const struct elastic *elastic, const struct bidder *bidder, int32_t a,
                      int32_t b)
{
    if (elastic->options[a].need != elastic->options[b].need)
        return elastic->options[a].need < elastic->options[b].need;
    if (a == bidder->current || b == bidder->current)
        return a == bidder->current;
    return elastic->offers[a].speed > elastic->offers[b].speed;
}

static void grant(struct elastic *elastic, const struct bidder *bidder, bool by_target)
{
    struct choice_item *item = item_of(elastic, bidder);
    int32_t best = NO_OPTION;
    for (int32_t o = item->first; o < item->end; o++)
        if (elastic_has_room(elastic, item, o) &&
            (!by_target || meets_target(elastic, bidder, o)) &&
            (best == NO_OPTION ||
             (by_target
                  ? is_leaner(elastic, bidder, o, best)
                  : elastic->offers[o].speed * elastic_discount(elastic, bidder, o) >
                        elastic->offers[best].speed * elastic_discount(elastic, bidder, best))))
            best = o;
    choice_set(&elastic->choice, item, best);
}

static bool choose(struct elastic *elastic)
{
    size_t count = elastic->choice.item_count;
    for (size_t i = 0; i < count; i++)
        elastic->bidders[i].key = !elastic->bidders[i].job->running;
    elastic_sort(elastic);
    for (size_t i = 0; i < count; i++)
        grant(elastic, elastic->order[i], true);
    for (size_t i = 0; i < count; i++)
        if (item_of(elastic, elastic->order[i])->chosen == NO_OPTION)
            grant(elastic, elastic->order[i], false);
    return true;
}

static bool create(void *self, const struct policy_setup *setup)
{
    static const struct elastic_rules rules = {.choose = choose};
    return elastic_create(self, setup, &rules);
}

const struct policy quasar_policy = {
    .name = "quasar",
    .summary = "the fewest GPUs that meet each job's deadline, or the rate that it asked for",
    .needs = NEEDS_SPEEDS | NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct elastic),
    .create = create,
    .destroy = elastic_destroy,
    ELASTIC_POLICY,
};
