#include "policy/elastic/elastic.h"

#include "policy/common/request_kinds.h"
#include "resource/quota_tree.h"
#include "solve/knapsack_steps.h"

#include <stdlib.h>

/* A round takes in this many jobs beyond two for each GPU. Later ones wait their turn. */
#define WINDOW 64
#define CLEARLY_FASTER 1.1

enum { RAMP_AUTO, RAMP_YES };
enum { MOST_QUIET_ROUNDS = 4 }; /* so at most 15 rounds are skipped */

const struct option_spec elastic_window_options[] = {
    {"window", OPTION_COUNT,
     .help = "the oldest jobs that a round weighs (default: 64 + 2 per GPU)"},
    {0},
};

const struct option_spec elastic_ramp_options[] = {
    {"ramp", OPTION_CHOICE, "auto",
     "start a job small and at most double it; auto: with --decide rounds", .words = "auto|yes|no"},
    {0},
};

bool elastic_create(struct elastic *elastic, const struct policy_setup *setup,
                    const struct elastic_rules *rules)
{
    const struct workload *workload = setup->workload;
    const struct option_value *ramp = spec_find(setup->spec, "ramp");
    elastic->ramps =
        ramp && (ramp->word == RAMP_AUTO ? setup->rounds_only : ramp->word == RAMP_YES);
    elastic->setup = *setup;
    elastic->rules = rules;
    run_times_init(&elastic->run_times, setup);
    elastic->clock = clock_start(setup);
    const struct option_value *window = spec_find(setup->spec, "window");
    elastic->window = window && window->given ? (size_t)window->number
                                              : WINDOW + 2 * (size_t)workload->cluster->gpus;
    elastic->knapsack.type_count = workload->cluster->type_count;
    list_init(&elastic->members);
    list_init(&elastic->waiting);
    if (jobs_lack_column(workload->jobs, "min_gpus") &&
        jobs_lack_column(workload->jobs, "max_gpus"))
        diag_warn(setup->diag, "%s: %s has neither min_gpus nor max_gpus, so no job is resized",
                  setup->spec->name, workload->jobs->source);
    elastic->has_items = arena_array(setup->arena, bool, workload->cluster->partitions.count);
    if (setup->arena->failed || !partition_groups_init(&elastic->groups, setup))
        return fail_memory(setup->diag);
    return pending_init(&elastic->overflow, setup, (struct pending_rules){0}) &&
           pending_init(&elastic->cpu_jobs, setup, (struct pending_rules){0});
}

static void end_quiet(struct elastic *elastic)
{
    elastic->quiet_rounds = elastic->rounds_to_skip = 0;
}

void elastic_capacity_changed(void *self)
{
    end_quiet(self);
}

void elastic_destroy(void *self)
{
    struct elastic *elastic = self;
    run_times_free(&elastic->run_times);
    pending_free(&elastic->overflow);
    pending_free(&elastic->cpu_jobs);
    intern_table_free(&elastic->kinds);
    knapsack_free(&elastic->knapsack);
    mem_free(elastic->options);
    mem_free(elastic->sizes);
    mem_free(elastic->knapsack.items);
    mem_free(elastic->items);
    mem_free(elastic->order);
    mem_free(elastic->keys);
    mem_free(elastic->group_items);
    mem_free(elastic->group_selections);
}

static void count_member(struct elastic *elastic, const struct job *job, int sign)
{
    elastic->member_count += (size_t)sign;
    partition_groups_count(&elastic->groups, job, sign);
}

static enum pending_result join(struct elastic *elastic, struct job *job)
{
    struct elastic_job *state = job_state(job);
    end_quiet(elastic);
    job_list_add(&elastic->members, job, &state->link);
    job_list_add(&elastic->waiting, job, &state->in_waiting);
    state->member = true;
    count_member(elastic, job, 1);
    return PENDING_TAKEN;
}

static struct pending_queue *queue_for(struct elastic *elastic, const struct job *job)
{
    return job->profile->demand.gpus ? &elastic->overflow : &elastic->cpu_jobs;
}

static void make_smallest(struct elastic *elastic, struct job *job)
{
    if (job->profile->scaling)
        sched_resize(elastic->setup.sched, job, job->profile->scaling->sizes);
}

/* The size that an elastic job asked for, or the nearest within its min_gpus and max_gpus. */
static const struct job_profile *requested_size(const struct elastic *elastic,
                                                const struct job *job)
{
    const struct job_profile *own = workload_profile(elastic->setup.workload, job->spec),
                             *smallest = job->profile->scaling->sizes,
                             *largest = smallest + job->profile->scaling->size_count - 1;
    return own->gpus < smallest->gpus ? smallest : own->gpus > largest->gpus ? largest : own;
}

/* Whether the job's own size can run on a type, or spread, where its smallest cannot. */
static bool may_fit_only_larger(const struct elastic *elastic, const struct job *job)
{
    if (!job->profile->scaling)
        return false;
    const struct demand *smallest = &job->profile->scaling->sizes->demand,
                        *own = &requested_size(elastic, job)->demand;
    return !elastic->ramps && (own->types & ~smallest->types ||
                               own->types & smallest->packed_only & ~own->packed_only);
}

/* The choice counts each type apart, and falls back only on smaller sizes. */
static bool may_fit_beyond_choice(const struct elastic *elastic, const struct job *job)
{
    return job->profile->span_with || may_fit_only_larger(elastic, job);
}

/* A job waits at its smallest size, so that the queue passes over it only if no size would fit. The
 * few for which that does not hold stand apart. */
static void arrive(struct elastic *elastic, struct job *job)
{
    elastic->any_resizable |= job->profile->scaling && job->profile->scaling->size_count > 1;
    elastic->any_beyond_choice |= may_fit_beyond_choice(elastic, job);
    if (job->profile->demand.gpus)
        partition_groups_add(&elastic->groups, job);
    if (elastic->rules->tunes)
        sched_tune(elastic->setup.sched, job);
    if (job->profile->demand.gpus && !elastic->overflow.count &&
        elastic->member_count < elastic->window) {
        join(elastic, job);
        return;
    }
    make_smallest(elastic, job);
    bool apart = may_fit_only_larger(elastic, job);
    uint32_t kind = apart ? request_kind(&elastic->kinds, elastic->setup.workload, job) : 0;
    elastic->overflow.failed |= kind == NO_NAME;
    pending_add(queue_for(elastic, job), &((struct elastic_job *)job_state(job))->pending, job,
                (struct sort_key){0}, (struct pending_path){.variant = apart + kind});
}

static void forget(struct elastic *elastic, struct job *job)
{
    struct elastic_job *state = job_state(job);
    pending_remove(queue_for(elastic, job), &state->pending);
    if (state->member) {
        list_remove(&state->link);
        list_remove(&state->in_waiting);
        count_member(elastic, job, -1);
    }
}

bool elastic_notify(void *self, struct event event)
{
    struct elastic *elastic = self;
    if (!run_times_notify(&elastic->run_times, event))
        return false;
    if (event.type == EVENT_ARRIVAL && elastic->ramps &&
        !arena_reserve(elastic->setup.arena, elastic->tried, elastic->tried_capacity,
                       (size_t)event.job->index + 1))
        return fail_memory(elastic->setup.diag);
    if (event.type != EVENT_TIMER && event.type != EVENT_ARRIVAL)
        end_quiet(self);
    if (event.type == EVENT_ARRIVAL)
        arrive(self, event.job);
    else if (event_is_stop(event) || event.type == EVENT_CANCELLATION)
        forget(self, event.job);
    return true;
}

static enum pending_result admit(void *self, struct job *job)
{
    struct elastic *elastic = self;
    return elastic->member_count < elastic->window ? join(elastic, job) : PENDING_STOP;
}

/* At the size that the job asked for, or else at its smallest; while jobs ramp up, at that alone.
 */
static bool start_on_free_gpus(struct elastic *elastic, struct job *job)
{
    struct sched *sched = elastic->setup.sched;
    if (job->profile->scaling && !elastic->ramps) {
        sched_resize(sched, job, requested_size(elastic, job));
        if (sched_assign_fastest(sched, job))
            return true;
    }
    make_smallest(elastic, job);
    return sched_assign_fastest(sched, job);
}

static bool may_start_early(void *self, const struct pending_entry *first, type_set types,
                            const double *least)
{
    const struct elastic *elastic = self;
    return pending_may_fit(elastic->setup.sched, first, types, least) ||
           (elastic->kinds.count && may_fit_only_larger(elastic, first->job));
}

/* On GPUs that no member can use. */
static enum pending_result start_early(void *self, struct job *job)
{
    return start_on_free_gpus(self, job) ? join(self, job) : PENDING_NO_ROOM;
}

/* A size that spans types, since this one is too small for it, counts as all of this type. */
static inline int64_t need_on(const struct elastic *elastic, const struct job_profile *size,
                              int type)
{
    int64_t need = demand_share(&size->demand);
    if (!(size->too_small & type_bit(type)))
        return need;
    int64_t all = (int64_t)sched_gpus_up(elastic->setup.sched, type) * WHOLE_GPU;
    return all && all < need ? all : need;
}

/* The most GPUs on which the job has got past its restart. */
static double gpus_tried(const struct elastic *elastic, const struct job *job)
{
    double *tried = &elastic->tried[job->index];
    if (job->running && job->progress_from <= sched_now(elastic->setup.sched))
        *tried = fmax(*tried, job->profile->gpus);
    return *tried;
}

/* Where the ramp cuts off a job's options on one type, which are from `first` to `end`. The systems
 * assume that an untried size scales well, and so get past one that does not. Here the job reaches
 * beyond twice what it has tried until some size is clearly faster. */
static int32_t end_of_ramp(const struct elastic *elastic, const struct elastic_item *item,
                           int32_t first, int32_t end)
{
    double tried = gpus_tried(elastic, item->job), known = 0, ahead = 0;
    for (int32_t o = first; o < end; o++) {
        const struct size_option *option = &elastic->sizes[o];
        if (o > item->current && option->size->gpus > 2 * tried && ahead > CLEARLY_FASTER * known)
            return o;
        double *best = option->size->gpus <= tried ? &known : &ahead;
        *best = fmax(*best, option->speed);
    }
    return end;
}

static bool add_options(struct elastic *elastic, struct elastic_item *item,
                        struct knapsack_item *selection)
{
    const struct job *job = item->job;
    const struct scaling *scaling = job->profile->scaling;
    const struct job_profile *sizes = scaling ? scaling->sizes : job->profile;
    int count = scaling ? scaling->size_count : 1;
    size_t most = (size_t)selection->first + (size_t)count * (size_t)elastic->knapsack.type_count;
    if (!array_reserve(elastic->options, elastic->option_capacity, most) ||
        !array_reserve(elastic->sizes, elastic->size_capacity, most))
        return false;
    int32_t end = selection->first;
    for (int type = 0; type < elastic->knapsack.type_count; type++) {
        int32_t first = end;
        int64_t room = elastic->knapsack.room[type];
        for (const struct job_profile *size = sizes; size < sizes + count; size++) {
            if (!(size->demand.types & type_bit(type)))
                continue;
            int64_t need = need_on(elastic, size, type);
            if (need > room || (end > first && elastic->rules->allows &&
                                !elastic->rules->allows(elastic, size, type)))
                continue;
            if (job->running && job->type == type && job->profile->gpus == size->gpus)
                item->current = end;
            elastic->options[end] = (struct knapsack_option){type, need, 0};
            elastic->sizes[end++] =
                (struct size_option){size, profile_speed(size, type, false, job->phase)};
        }
        if (elastic->ramps)
            end = end_of_ramp(elastic, item, first, end);
    }
    selection->end = end;
    return true;
}

static bool add_item(struct elastic *elastic, struct job *job)
{
    struct knapsack *knapsack = &elastic->knapsack;
    struct elastic_item *item = &elastic->items[knapsack->item_count];
    struct knapsack_item *selection = &knapsack->items[knapsack->item_count];
    int32_t first = knapsack->item_count ? selection[-1].end : 0;
    item->job = job; /* the other fields are scratch, and slow to clear */
    item->current = NO_OPTION;
    *selection = (struct knapsack_item){first, first, NO_OPTION};
    if (!add_options(elastic, item, selection))
        return false;
    elastic->order[knapsack->item_count] = item;
    knapsack->item_count += selection->end > first;
    return true;
}

static bool add_members(struct elastic *elastic)
{
    list_for_each (link, &elastic->members)
        if (!add_item(elastic, job_of_state(container_of(link, struct elastic_job, link))))
            return false;
    return true;
}

/* Also drops from the list the members that have started. */
static bool add_waiting_members(struct elastic *elastic)
{
    for (struct link *at = elastic->waiting.next, *next; at != &elastic->waiting; at = next) {
        struct job *job = job_of_state(container_of(at, struct elastic_job, in_waiting));
        next = at->next;
        if (job->running) {
            list_remove(at);
            list_init(at);
        } else if (!add_item(elastic, job)) {
            return false;
        }
    }
    return true;
}

/* Only a round takes GPUs from a member. */
static void list_waiting_members(struct elastic *elastic)
{
    list_init(&elastic->waiting);
    list_for_each (link, &elastic->members) {
        struct elastic_job *state = container_of(link, struct elastic_job, link);
        list_init(&state->in_waiting);
        if (!sched_staged(job_of_state(state)))
            list_append(&elastic->waiting, &state->in_waiting);
    }
}

static bool gather(struct elastic *elastic, bool everyone)
{
    struct knapsack *knapsack = &elastic->knapsack;
    struct sched *sched = elastic->setup.sched;
    size_t most = elastic->member_count;
    if (!array_reserve(knapsack->items, elastic->selection_capacity, most) ||
        !array_reserve(elastic->items, elastic->item_capacity, most) ||
        !array_reserve(elastic->order, elastic->order_capacity, most) ||
        !array_reserve(elastic->keys, elastic->key_capacity, 2 * most))
        return false;
    bool any_room = false;
    for (int type = 0; type < knapsack->type_count; type++)
        any_room |=
            (knapsack->room[type] = everyone ? (int64_t)sched_gpus_up(sched, type) * WHOLE_GPU
                                             : sched_free_share(sched, NO_NAME, type)) > 0;
    knapsack->item_count = 0;
    if (any_room && !(everyone ? add_members : add_waiting_members)(elastic))
        return false;
    knapsack->options = elastic->options;
    return true;
}

static void start_on_what_is_left(struct elastic *elastic)
{
    list_for_each (link, &elastic->members) {
        struct job *job = job_of_state(container_of(link, struct elastic_job, link));
        if (!sched_staged(job) && may_fit_beyond_choice(elastic, job))
            (void)start_on_free_gpus(elastic, job);
    }
}

/* A member may have lost its options to another under the same limit, which then did not fit. */
static void start_limited_members(struct elastic *elastic)
{
    for (struct link *at = elastic->members.next; at != &elastic->members; at = at->next) {
        struct job *job = job_of_state(container_of(at, struct elastic_job, link));
        const struct scaling *scaling = job->profile->scaling;
        for (int i = 0;
             job->quotas && !sched_staged(job) && i < (scaling ? scaling->size_count : 1); i++) {
            if (scaling)
                sched_resize(elastic->setup.sched, job, &scaling->sizes[i]);
            if (!sched_within_limits(elastic->setup.sched, job) ||
                sched_assign_fastest(elastic->setup.sched, job))
                break;
        }
    }
}

/* If none does, none fits an empty cluster, and a round would change nothing. */
static bool any_member_runs(struct elastic *elastic)
{
    for (struct link *at = elastic->members.next; at != &elastic->members; at = at->next)
        if (sched_staged(job_of_state(container_of(at, struct elastic_job, link))))
            return true;
    return false;
}

static bool any_item_changed(const struct elastic *elastic)
{
    for (size_t i = 0; i < elastic->knapsack.item_count; i++) {
        const struct elastic_item *item = &elastic->items[i];
        const struct job *job = item->job;
        if (sched_staged(job) != job->running ||
            (job->running && (item->current == NO_OPTION || sched_staged_type(job) != job->type ||
                              job->profile->gpus != elastic->sizes[item->current].size->gpus)))
            return true;
    }
    return false;
}

/* A full window makes rounds dear, and in a long overload most of them change nothing. After each
 * such round in a row, twice as many are skipped, until a job joins or leaves. */
static void note_round(struct elastic *elastic)
{
    bool settles = elastic->rules->settles && !elastic->ramps;
    if (!elastic->overflow.count || (!settles && any_item_changed(elastic)))
        end_quiet(elastic);
    else if (elastic->quiet_rounds < MOST_QUIET_ROUNDS)
        elastic->quiet_rounds++;
    elastic->rounds_to_skip = (1 << elastic->quiet_rounds) - 1;
}

static bool serve_members(struct elastic *elastic, bool new_round)
{
    if (!gather(elastic, new_round))
        return fail_memory(elastic->setup.diag);
    if (elastic->knapsack.item_count) {
        if (!elastic_choose_within_limits(elastic))
            return false;
        elastic_apply(elastic);
        if (!elastic_choose_again(elastic))
            return false;
        if (elastic->setup.quotas->active)
            start_limited_members(elastic);
    }
    if (new_round) {
        note_round(elastic);
        list_waiting_members(elastic);
    }
    if (elastic->any_beyond_choice)
        start_on_what_is_left(elastic);
    return true;
}

bool elastic_decide(void *self)
{
    struct elastic *elastic = self;
    if (elastic->member_count < elastic->window)
        pending_offer(&elastic->overflow, admit, elastic);
    bool new_round = round_begins(&elastic->clock);
    if (new_round && elastic->rounds_to_skip)
        elastic->rounds_to_skip--;
    else if (!serve_members(elastic, new_round))
        return false;
    pending_offer_filtered(&elastic->overflow, may_start_early, start_early, elastic);
    pending_start_all(&elastic->cpu_jobs);
    clock_await(&elastic->clock, any_member_runs(elastic));
    return pending_check(&elastic->overflow) && pending_check(&elastic->cpu_jobs);
}
