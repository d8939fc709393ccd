/* quasar: each job gets the fewest GPUs that meet its performance target, on the fastest type that
 * has them (Delimitrou and Kozyrakis, ASPLOS 2014). The target is the rate that meets its deadline,
 * else its own size's on its fastest type. Running jobs choose first, and keep what they have while
 * it is enough and no less would do.
 *
 * With classify=yes the speeds are not given, but estimated as jobs arrive and corrected as they
 * run (classification.h).
 *
 * Departures: a job whose target is out of reach gets the fastest option that is left, where Quasar
 * queues it. Profiling takes no time, and interference is not classified. */
#include "policy/elastic/classification.h"
#include "policy/elastic/elastic.h"

struct quasar {
    struct elastic elastic;
    struct classifier classifier;
    bool classifies;
};

/* Replaces the speed of each option by what the classifier takes it to be. */
static bool estimate_speeds(struct quasar *self)
{
    struct elastic *elastic = &self->elastic;
    struct classifier *classifier = &self->classifier;
    const struct elastic_item *end = elastic->items + elastic->knapsack.item_count;
    for (const struct elastic_item *item = elastic->items; item < end; item++) {
        classifier_admit(classifier, item->job);
        if (item->current != NO_OPTION)
            classifier_measure(classifier, item->job, elastic->sizes[item->current].size,
                               item->job->type);
    }
    for (const struct elastic_item *item = elastic->items; item < end; item++)
        for (int32_t o = selection_of(elastic, item)->first; o < selection_of(elastic, item)->end;
             o++)
            elastic->sizes[o].speed = classifier_speed(
                classifier, item->job, elastic->sizes[o].size, elastic->options[o].type);
    return !classifier->failed || fail_memory(elastic->setup.diag);
}

static bool meets_target(const struct elastic *elastic, const struct elastic_item *item,
                         int32_t option)
{
    const struct job *job = item->job;
    usec now = sched_now(elastic->setup.sched), from = now;
    if (job->spec->deadline == TIME_NONE)
        return elastic->sizes[option].speed >= 1 - 1e-9;
    if (option == item->current)
        from = usec_max(now, job->progress_from);
    else
        from += sched_start_delay(elastic->setup.sched, job);
    return elastic->sizes[option].speed * ((double)(job->spec->deadline - from) + 1) >=
           estimated_left(&elastic->run_times, job, now);
}

static bool is_leaner(const struct elastic *elastic, const struct elastic_item *item, int32_t a,
                      int32_t b)
{
    if (elastic->options[a].need != elastic->options[b].need)
        return elastic->options[a].need < elastic->options[b].need;
    if (a == item->current || b == item->current)
        return a == item->current;
    return elastic->sizes[a].speed > elastic->sizes[b].speed;
}

static void select_option(struct elastic *elastic, const struct elastic_item *item, bool by_target)
{
    struct knapsack_item *selection = selection_of(elastic, item);
    int32_t best = NO_OPTION;
    for (int32_t o = selection->first; o < selection->end; o++)
        if (elastic_has_room(elastic, selection, o) &&
            (!by_target || meets_target(elastic, item, o)) &&
            (best == NO_OPTION ||
             (by_target ? is_leaner(elastic, item, o, best)
                        : elastic->sizes[o].speed * elastic_discount(elastic, item, o) >
                              elastic->sizes[best].speed * elastic_discount(elastic, item, best))))
            best = o;
    knapsack_set(&elastic->knapsack, selection, best);
}

static bool choose(struct elastic *elastic)
{
    struct quasar *self = container_of(elastic, struct quasar, elastic);
    size_t count = elastic->knapsack.item_count;
    if (self->classifies && !estimate_speeds(self))
        return false;
    for (size_t i = 0; i < count; i++)
        elastic->items[i].key = !elastic->items[i].job->running;
    elastic_sort(elastic, elastic->knapsack.item_count);
    for (size_t i = 0; i < count; i++)
        select_option(elastic, elastic->order[i], true);
    for (size_t i = 0; i < count; i++)
        if (selection_of(elastic, elastic->order[i])->chosen == NO_OPTION)
            select_option(elastic, elastic->order[i], false);
    return true;
}

static bool create(void *state, const struct policy_setup *setup)
{
    static const struct elastic_rules rules = {.choose = choose};
    struct quasar *self = state;
    const struct option_value *trained = spec_value(setup->spec, "trained");
    self->classifies = spec_flag(setup->spec, "classify");
    self->classifier = (struct classifier){&self->elastic.setup,
                                           .trained = (size_t)fmin(trained->number, MAX_JOBS)};
    if (trained->given && !self->classifies)
        return fail_usage(setup->diag, "quasar: trained needs classify=yes");
    return elastic_create(&self->elastic, setup, &rules);
}

static void destroy(void *state)
{
    classifier_free(&((struct quasar *)state)->classifier);
    elastic_destroy(state);
}

static const struct option_spec options[] = {
    {"classify", OPTION_FLAG, "no", .help = "estimate speeds from short profiles and earlier jobs"},
    {"trained", OPTION_COUNT, "8", .help = "how many kinds of job are profiled in full"},
    RUN_TIME_OPTIONS,
    {0},
};

const struct policy quasar_policy = {
    .name = "quasar",
    .summary = "the fewest GPUs that meet each job's deadline, or the rate that it asked for",
    .options = options,
    .needs = NEEDS_SPEEDS | NEEDS_RUN_TIME,
    .state_bytes = sizeof(struct quasar),
    .create = create,
    .destroy = destroy,
    ELASTIC_POLICY,
};
