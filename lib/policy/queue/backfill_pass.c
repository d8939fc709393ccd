#include "policy/queue/backfill_pass.h"

#include "base/mask_tree.h"

/* All of it holds only in the pass whose number it bears. */
struct backfill_partition {
    uint64_t pass;
    size_t reservations;
    struct backfill_partition *next;
    struct job *first; /* the first job with a reservation, and its time */
    usec first_time;
    type_set opened;
    struct outlook *outlooks; /* by type */
};

bool backfill_init(struct backfill_pass *pass, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    *pass = (struct backfill_pass){.sched = setup->sched,
                                   .cluster = cluster,
                                   .diag = setup->diag,
                                   .aware = setup->aware,
                                   .number = 1};
    runtime_init(&pass->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    size_t count = cluster->partitions.count + 1, types = (size_t)cluster->type_count;
    struct outlook *outlooks = arena_array(setup->arena, struct outlook, count * types);
    pass->partitions =
        outlooks ? arena_array(setup->arena, struct backfill_partition, count) : NULL;
    if (!pass->partitions)
        return fail_memory(setup->diag);
    for (size_t p = 0; p < count; p++)
        pass->partitions[p].outlooks = outlooks + p * types;
    return true;
}

void backfill_free(struct backfill_pass *pass)
{
    for (size_t p = 0; pass->partitions && p <= pass->cluster->partitions.count; p++)
        for (int type = 0; type < pass->cluster->type_count; type++)
            outlook_free(&pass->partitions[p].outlooks[type]);
    runtime_free(&pass->runtime);
}

void backfill_arrived(struct backfill_pass *pass, struct backfill_job *state, struct job *job)
{
    state->release = (struct release){.node.id = job->submit_order, .job = job};
    state->work = runtime_left(&pass->runtime, job->spec, job->work_left);
}

bool backfill_completed(struct backfill_pass *pass, struct backfill_job *state, bool evicted)
{
    const struct job *job = state->release.job;
    tree_remove(&pass->running[job->type + 1], &state->release.node);
    return evicted || runtime_learn(&pass->runtime, job->spec) || fail_memory(pass->diag);
}

/* NULL if the job's partition has no reservation. */
static struct backfill_partition *reserved_in(const struct backfill_pass *pass,
                                              const struct job *job)
{
    struct backfill_partition *partition =
        &pass->partitions[(uint32_t)(job->profile->demand.partition + 1)];
    return partition->pass == pass->number ? partition : NULL;
}

size_t backfill_reservations(const struct backfill_pass *pass, const struct job *job)
{
    const struct backfill_partition *partition = reserved_in(pass, job);
    return partition ? partition->reservations : 0;
}

static double sure_speed(const struct backfill_pass *pass, const struct job_profile *profile,
                         int type)
{
    return pass->aware ? profile_worst_speed(pass->cluster, profile, type) : 1;
}

static usec run_time(const struct backfill_job *state, double speed)
{
    return usec_min(usec_max(usec_round(state->work / speed), 1), MAX_SPAN);
}

static double most_work_on(const struct backfill_pass *pass, const struct job *job, int type,
                           bool spare)
{
    const struct demand *demand = &job->profile->demand;
    const struct backfill_partition *partition = reserved_in(pass, job);
    if (type != NO_TYPE &&
        sched_free_share(pass->sched, demand->partition, type) < demand_share(demand))
        return -1;
    usec window = TIME_NEVER;
    if (partition && type != NO_TYPE && partition->opened & type_bit(type))
        window = outlook_window(&partition->outlooks[type], demand_share(demand));
    if (partition && !spare)
        window = usec_min(window, partition->first_time - sched_now(pass->sched));
    if (window >= MAX_SPAN)
        return INFINITY;
    return window ? ((double)window + 0.49) * sure_speed(pass, job->profile, type) : -1;
}

double backfill_most_work(const struct backfill_pass *pass, const struct job *job, bool spare)
{
    double most = job->profile->demand.gpus ? -1 : most_work_on(pass, job, NO_TYPE, spare);
    for (type_set rest = job->profile->demand.types; rest; rest &= rest - 1)
        most = fmax(most, most_work_on(pass, job, lowest_bit(rest), spare));
    return most;
}

/* The running job that is expected to end next after `last`, of those that could be in this one's
 * way. CPUs and memory may be held by a job on any type. */
static struct tree_node *next_in_the_way(const struct backfill_pass *pass, const struct job *job,
                                         const struct tree_node *last)
{
    const struct demand *demand = &job->profile->demand;
    struct tree_node *first = NULL;
    for (int type = NO_TYPE; type < pass->cluster->type_count; type++) {
        if (!demand->cpu_milli && !demand->memory_mb &&
            (type == NO_TYPE || !(demand->types & type_bit(type))))
            continue;
        struct tree_node *next = tree_next(pass->running[type + 1], last);
        if (next && (!first || tree_before(next, first)))
            first = next;
    }
    return first;
}

static bool fits_somewhere(const struct backfill_pass *pass, const struct job *job, int *type)
{
    *type = NO_TYPE;
    for (int i = 0; i < job->profile->type_count; i++)
        if (sched_fits(pass->sched, job, *type = job->profile->fastest_first[i]))
            return true;
    return !job->profile->demand.gpus && sched_fits(pass->sched, job, NO_TYPE);
}

/* When the placer will first have room for the job, as the running ones end; TIME_NEVER if not by
 * `limit`. With `only_then` it is asked just once, for that time. */
static usec rehearse(const struct backfill_pass *pass, const struct job *job, usec limit,
                     bool only_then, int *type)
{
    usec time = sched_now(pass->sched), found = TIME_NEVER;
    struct tree_node *next = next_in_the_way(pass, job, NULL);
    struct backfill_job *gone = NULL;
    while (found == TIME_NEVER && next && next->key <= limit) {
        time = only_then ? limit : usec_max(time + 1, next->key);
        for (; next && next->key <= time; next = next_in_the_way(pass, job, next)) {
            struct backfill_job *state = container_of(next, struct backfill_job, release.node);
            sched_suppose_ended(pass->sched, state->release.job, true);
            state->next_gone = gone;
            gone = state;
        }
        found = fits_somewhere(pass, job, type) ? time : TIME_NEVER;
    }
    for (; gone; gone = gone->next_gone)
        sched_suppose_ended(pass->sched, gone->release.job, false);
    return found;
}

/* The job is staged, and not yet among the running. */
static bool delays_first(const struct backfill_pass *pass, const struct backfill_job *state)
{
    const struct backfill_partition *partition = reserved_in(pass, state->release.job);
    int type;
    return partition && !sched_counts_suffice(pass->sched) &&
           state->release.node.key > partition->first_time &&
           rehearse(pass, partition->first, partition->first_time, true, &type) == TIME_NEVER;
}

static void note_start(struct backfill_pass *pass, struct backfill_job *state, int type)
{
    tree_insert(&pass->running[type + 1], &state->release.node);
    state->next_started = pass->started;
    pass->started = state;
    for (struct backfill_partition *partition = pass->reserving; partition && type != NO_TYPE;
         partition = partition->next)
        if (partition->opened & type_bit(type)) {
            outlook_started(&partition->outlooks[type], &state->release);
            pass->failed |= partition->outlooks[type].failed;
        }
}

/* The job is staged. It stays so unless it is in the way. */
static bool confirm(struct backfill_pass *pass, struct backfill_job *state)
{
    struct job *job = state->release.job;
    int type = sched_staged_type(job);
    state->release.node.key =
        sched_now(pass->sched) + run_time(state, sure_speed(pass, job->profile, type));
    if (delays_first(pass, state)) {
        sched_release(pass->sched, job);
        return false;
    }
    note_start(pass, state, type);
    return true;
}

enum backfill_result backfill_start(struct backfill_pass *pass, struct backfill_job *state)
{
    struct job *job = state->release.job;
    if (!job->profile->demand.gpus) {
        if (!sched_assign(pass->sched, job, NO_TYPE))
            return BACKFILL_NO_ROOM;
        return confirm(pass, state) ? BACKFILL_STARTED : BACKFILL_IN_THE_WAY;
    }
    enum backfill_result result = BACKFILL_NO_ROOM;
    for (int next = 0; next < job->profile->type_count;) {
        type_set types = next_speed_tier(job->profile, &next);
        for (type_set rest = types; rest; rest &= rest - 1) {
            double most = most_work_on(pass, job, lowest_bit(rest), true);
            if (state->work > most)
                types &= ~type_bit(lowest_bit(rest));
            if (state->work > most && most >= 0)
                result = BACKFILL_IN_THE_WAY;
        }
        while (sched_assign_any(pass->sched, job, types)) {
            types &= ~type_bit(sched_staged_type(job));
            if (confirm(pass, state))
                return BACKFILL_STARTED;
            result = BACKFILL_IN_THE_WAY;
        }
    }
    return result;
}

static struct outlook *outlook_of(struct backfill_pass *pass, const struct job *job, int type)
{
    struct backfill_partition *partition = reserved_in(pass, job);
    if (!(partition->opened & type_bit(type)))
        outlook_open(&partition->outlooks[type], pass->sched, job->profile->demand.partition, type,
                     &pass->running[type + 1]);
    partition->opened |= type_bit(type);
    return &partition->outlooks[type];
}

/* The type with the earliest gap for the job, and of those the fastest. */
static usec find_gap(struct backfill_pass *pass, const struct backfill_job *state, int *best)
{
    const struct job *job = state->release.job;
    usec earliest = TIME_NEVER;
    *best = NO_TYPE;
    for (int i = 0; i < job->profile->type_count; i++) {
        int type = job->profile->fastest_first[i];
        struct outlook *outlook = outlook_of(pass, job, type);
        usec start = outlook_earliest(outlook, demand_share(&job->profile->demand),
                                      run_time(state, sure_speed(pass, job->profile, type)));
        pass->failed |= outlook->failed;
        if (start < earliest) {
            earliest = start;
            *best = type;
        }
    }
    return earliest;
}

void backfill_reserve(struct backfill_pass *pass, struct backfill_job *state)
{
    struct job *job = state->release.job;
    struct backfill_partition *partition =
        &pass->partitions[(uint32_t)(job->profile->demand.partition + 1)];
    bool first = !reserved_in(pass, job);
    if (first) {
        *partition = (struct backfill_partition){.pass = pass->number,
                                                 .next = pass->reserving,
                                                 .first = job,
                                                 .outlooks = partition->outlooks};
        pass->reserving = partition;
    }
    partition->reservations++;
    int type = NO_TYPE;
    usec start = first && !sched_counts_suffice(pass->sched)
                     ? rehearse(pass, job, TIME_NEVER, false, &type)
                     : find_gap(pass, state, &type);
    if (first)
        partition->first_time = start;
    if (start == TIME_NEVER || type == NO_TYPE)
        return;
    struct outlook *outlook = outlook_of(pass, job, type);
    state->release.node.key = start + run_time(state, sure_speed(pass, job->profile, type));
    outlook_reserve(outlook, &state->release, start);
    pass->failed |= outlook->failed;
}

/* Now that their nodes are known, so are the speeds of the jobs that started. */
bool backfill_applied(struct backfill_pass *pass)
{
    for (struct backfill_job *state = pass->started; state; state = state->next_started) {
        const struct job *job = state->release.job;
        struct tree_node *node = &state->release.node;
        usec end =
            pass->aware && job->speed > 0 ? job->started + run_time(state, job->speed) : node->key;
        if (end == node->key)
            continue;
        tree_remove(&pass->running[job->type + 1], node);
        node->key = end;
        tree_insert(&pass->running[job->type + 1], node);
    }
    pass->started = NULL;
    pass->reserving = NULL;
    pass->number++;
    return !pass->failed || fail_memory(pass->diag);
}
