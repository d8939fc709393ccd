/* The scheduler's life, and the events that its driver reports. */
#include "sched/internal.h"

#include "place/pool_nodes.h"

#include <stdlib.h>
#include <string.h>

bool sched_check_columns(const struct policy *policy, const struct jobs *jobs, struct diag *diag)
{
    static const struct {
        unsigned need;
        const char *column;
    } columns[] = {
        {NEEDS_DEADLINES, "deadline"},
        {NEEDS_USERS, "user"},
        {NEEDS_RECORD, "recorded_start"},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (policy->needs & columns[i].need && jobs_lack_column(jobs, columns[i].column))
            return fail(diag, "%s: policy %s needs a %s column", jobs->source, policy->name,
                        columns[i].column);
    return true;
}

/* Whether anything but the number of idle GPUs can keep a job of this profile from fitting. */
static bool needs_nodes(const struct sched *sched, const struct job_profile *profile)
{
    const struct cluster *cluster = sched->capacity.cluster;
    const struct demand *demand = &profile->demand;
    bool many_nodes = cluster->gpu_group_count > (size_t)cluster->type_count;
    if (profile->reject_reason != REJECT_NONE)
        return false;
    for (int i = 0; profile->scaling && i < profile->scaling->size_count; i++)
        if ((many_nodes && profile->scaling->sizes[i].demand.packed_only) ||
            profile->scaling->sizes[i].demand.nodes || profile->scaling->sizes[i].demand.span_types)
            return true;
    return demand_needs_hosts(demand) || demand->partition != NO_NAME || demand->nodes ||
           demand->span_types || wants_fraction(demand) || (many_nodes && demand->packed_only) ||
           (sched->placer->may_refuse && sched->placer->may_refuse(sched->placer_state, profile));
}

/* Whether a later job could tell apart the nodes on which jobs without GPUs were put. */
static bool hosts_can_matter(const struct cluster *cluster)
{
    for (const struct node *node = cluster->nodes; node < cluster->nodes + cluster->node_count;
         node++)
        if (node->cpu_milli < UNLIMITED || node->memory_mb < UNLIMITED)
            return cluster->node_count > 1;
    return false;
}

bool sched_track_nodes(struct sched *sched)
{
    bool unbooked = sched->counts_only;
    sched->counts_only = false;
    for (struct job *job = NULL; unbooked && (job = sched_next_running(sched, job));)
        if (job->alloc->gpus && job->alloc->holders[0] == job && !alloc_settle(sched, job->alloc))
            return fail_placer_refused(sched, job);
    sched->counts_suffice = false;
    return track_availability_by_node(sched);
}

static bool start_placer(struct sched *sched)
{
    const struct cluster *cluster = sched->seen->cluster;
    sched->scratch = arena_array(&sched->arena, struct node_room, cluster->node_count);
    sched->node_rooms = arena_array(&sched->arena, int32_t, cluster->node_count);
    sched->hidden_nodes = arena_array(&sched->arena, uint32_t, cluster->node_count);
    sched->placer_state = arena_alloc(&sched->arena, 1, sched->placer->state_bytes);
    sched->ranker = ranker_new(&sched->arena);
    if (sched->config.workload->reservations.count) {
        sched->reservation_classes = arena_array(&sched->arena, struct intern_table, 1);
        sched->unreserved = arena_array(&sched->arena, struct unreserved_index, 1);
    }
    sched->next_edge = reservations_next_edge(&sched->config.workload->reservations, sched->now);
    if (sched->arena.failed || !capacity_init(&sched->capacity, cluster, &sched->arena))
        return fail_memory(sched->diag);
    struct placer_setup setup = {.spec = &sched->config.placer->spec,
                                 .workload = sched->config.workload,
                                 .capacity = &sched->capacity,
                                 .seed = sched->config.seed,
                                 .now = &sched->now,
                                 .context = sched->config.placer->context,
                                 .arena = &sched->arena,
                                 .diag = sched->diag};
    if (sched->placer->create && !sched->placer->create(sched->placer_state, &setup))
        return false;
    sched->placer_compares_types =
        setup.compares_types && cluster->type_count > 1 && sched->seen != &sched->speed_agnostic;
    sched->placer_refuses = setup.may_refuse;
    sched->counts_suffice = !sched->reservation_classes && !sched->placer_compares_types &&
                            !sched->driver.jobs_stay && !sched->driver.books_nodes &&
                            !setup.may_refuse && !sched->seen->power.capped;
    sched->counts_only =
        sched->counts_suffice && sched->driver.any_gpus && !hosts_can_matter(cluster);
    for (size_t g = 0; g < cluster->gpu_group_count; g++)
        sched->has_mig |= cluster->gpu_groups[g].mig;
    sched->pools_interact = cluster->partitions.count || sched->seen->power.capped;
    for (size_t n = 0; n < cluster->node_count; n++)
        sched->pools_interact |= cluster->nodes[n].gpu_group_count > 1;
    for (int type = 0; type < cluster->type_count; type++) {
        sched->idle[type] = cluster->types[type].gpus;
        sched->counts_only &= capacity_pool(&sched->capacity, NO_NAME, type)->node_count == 1;
    }
    return true;
}

/* The workload with the speeds that a policy may know. */
static const struct workload *known_workload(const struct sched *sched)
{
    const struct workload *truth = sched->config.workload;
    return truth->estimated ? truth->estimated : truth;
}

/* A policy's option `entities` takes the place of the workload's table. */
static bool start_quotas(struct sched *sched)
{
    const struct option_value *entities = spec_find(&sched->config.policy->spec, "entities");
    struct sched *peer = sched->driver.shares_limits_with;
    sched->quotas = peer ? peer->quotas : &sched->own_quotas;
    return peer || quota_tree_init(sched->quotas, sched->config.workload,
                                   entities ? entities->text : NULL, sched->diag);
}

static bool start(struct sched *sched)
{
    const struct sched_config *config = &sched->config;
    struct policy_setup setup = {.sched = sched,
                                 .spec = &config->policy->spec,
                                 .aware = spec_flag(&config->policy->spec, "aware"),
                                 .round = config->round,
                                 .overhead = config->overhead,
                                 .rounds_only = config->rounds_only,
                                 .solver = config->solver,
                                 .seed = config->seed,
                                 .context = config->policy->context,
                                 .arena = &sched->arena,
                                 .diag = sched->diag};
    const struct workload *known = known_workload(sched);
    if (!setup.aware && !workload_speed_agnostic(&sched->speed_agnostic, known, &sched->arena))
        return fail_memory(sched->diag);
    setup.workload = sched->seen = setup.aware ? known : &sched->speed_agnostic;
    if (!start_quotas(sched))
        return false;
    setup.quotas = sched->quotas;
    setup.trace = policy_needs_trace(config->policy) ? setup.workload : NULL;
    if (!sched_check_columns(sched->policy, sched->seen->jobs, sched->diag) || !start_placer(sched))
        return false;
    if (!timers_reserve(&sched->timers, 1))
        return fail_memory(sched->diag);
    sched->policy_state = arena_alloc(&sched->arena, 1, sched->policy->state_bytes);
    if (!sched->policy_state)
        return fail_memory(sched->diag);
    return sched->policy->create(sched->policy_state, &setup);
}

struct sched *sched_create(const struct sched_config *config, const struct sched_driver *driver,
                           struct diag *diag)
{
    struct sched *sched = mem_alloc(sizeof *sched);
    if (!sched) {
        (void)fail_memory(diag);
        return NULL;
    }
    const struct policy *policy = config->policy->policy;
    size_t driver_offset = (offsetof(struct job, state) + policy->job_bytes + 7) / 8 * 8;
    *sched = (struct sched){.config = *config,
                            .driver = *driver,
                            .diag = diag,
                            .policy = policy,
                            .placer = config->placer->placer,
                            .now = -TIME_NEVER,
                            .wanted_group = NO_GROUP,
                            .own_timer.order = UINT32_MAX,
                            .touched_end = &sched->touched,
                            .driver_offset = driver_offset,
                            .job_bytes = driver_offset + driver->job_bytes};
    list_init(&sched->running);
    if (start(sched))
        return sched;
    sched_free(sched);
    return NULL;
}

void sched_free(struct sched *sched)
{
    if (!sched)
        return;
    if (sched->policy_state && sched->policy->destroy)
        sched->policy->destroy(sched->policy_state);
    if (sched->placer_state && sched->placer->destroy)
        sched->placer->destroy(sched->placer_state);
    quota_tree_free(&sched->own_quotas);
    availability_free(&sched->availability);
    if (sched->reservation_classes)
        intern_table_free(sched->reservation_classes);
    timers_free(&sched->timers);
    mem_free(sched->unplaced);
    arena_free(&sched->arena);
    mem_free(sched);
}

/* What was recorded has met its limits already. */
static bool find_quotas(struct sched *sched, const struct job_spec *spec,
                        const struct quota_class **quotas)
{
    *quotas = NULL;
    return !sched->quotas->active || sched->policy->needs & NEEDS_RECORD ||
           quota_tree_classify(sched->quotas, spec, quotas);
}

bool sched_could_run(struct sched *sched, const struct job_spec *spec)
{
    const struct quota_class *quotas;
    if (sched->policy->needs & NEEDS_RECORD && spec->duration != TIME_NONE)
        return true;
    if (workload_profile(sched->config.workload, spec)->reject_reason != REJECT_NONE)
        return false;
    /* If the job cannot be classified, submitting it fails. */
    if (!find_quotas(sched, spec, &quotas))
        return sched->failed = true;
    return !quotas || limits_ever_allow(sched, quotas, spec);
}

bool sched_accepts(struct sched *sched, const struct job_spec *spec)
{
    if (sched_could_run(sched, spec))
        return true;
    if (workload_profile(sched->config.workload, spec)->reject_reason == REJECT_NONE &&
        !sched->over_limit++)
        sched->first_over_limit = spec->index;
    return false;
}

void sched_advance(struct sched *sched, usec now)
{
    sched->now = now;
}

static bool remove_running(struct sched *sched, struct job *job, enum event_type event)
{
    struct job *partner = job->partner;
    tell_stopping(sched, job);
    if (partner)
        tell_stopping(sched, partner);
    unstage(sched, job);
    stop_running(sched, job);
    if (partner) {
        partner->partner = NULL;
        partner->sharing = SHARING_NONE;
        tell_started(sched, partner, true);
    }
    bool ok = sched->policy->notify(sched->policy_state, (struct event){event, job});
    recycle_job(sched, job);
    return ok;
}

bool sched_complete(struct sched *sched, struct job *job)
{
    return remove_running(sched, job, EVENT_COMPLETION);
}

bool sched_evict(struct sched *sched, struct job *job)
{
    return remove_running(sched, job, EVENT_EVICTION);
}

bool sched_cancel(struct sched *sched, struct job *job)
{
    bool ok = sched->policy->notify(sched->policy_state, (struct event){EVENT_CANCELLATION, job});
    recycle_job(sched, job);
    return ok;
}

static void tell_capacity_changed(struct sched *sched)
{
    quota_tree_note_any_room(sched->quotas);
    if (sched->policy->capacity_changed)
        sched->policy->capacity_changed(sched->policy_state);
}

void sched_book_foreign(struct sched *sched, const struct placement *placement,
                        const struct demand *demand, int sign)
{
    capacity_book_gpus(&sched->capacity, placement, sign);
    capacity_book_hosts(&sched->capacity, placement, demand, sign);
    note_foreign_job(sched, placement, demand, sign);
    tell_capacity_changed(sched);
}

void sched_node_down(struct sched *sched, uint32_t node, int sign)
{
    const struct cluster *cluster = sched->capacity.cluster;
    const struct gpu_group *gpu_groups = &cluster->gpu_groups[cluster->nodes[node].first_group];
    for (uint32_t b = 0; b < cluster->nodes[node].gpu_group_count; b++)
        sched->down[gpu_groups[b].type] += sign * gpu_groups[b].gpus;
    capacity_book_node(&sched->capacity, node, sign);
    note_node_closed(sched, node, sign);
    tell_capacity_changed(sched);
}

void sched_node_drain(struct sched *sched, uint32_t node, int sign)
{
    capacity_drain_node(&sched->capacity, node, sign);
    note_node_closed(sched, node, sign);
    tell_capacity_changed(sched);
}

/* Everything that is kept per job grows here, so that no later step has to allocate. */
static struct job *new_job(struct sched *sched)
{
    struct job *job = sched->free_jobs;
    if (job) {
        sched->free_jobs = job->next_touched;
        return memset(job, 0, sched->job_bytes);
    }
    size_t records = ++sched->job_records;
    if (!timers_reserve(&sched->timers, records + 1) ||
        !array_reserve(sched->unplaced, sched->unplaced_capacity, records))
        return NULL;
    return arena_alloc(&sched->arena, 1, sched->job_bytes);
}

/* Prepares the limits, the capacity index and the placer for a job that has just arrived. */
static bool admit(struct sched *sched, struct job *job)
{
    if (sched->failed || !find_quotas(sched, job->spec, &job->quotas))
        return false;
    if (!capacity_admit(&sched->capacity, job->profile))
        return fail_memory(sched->diag);
    if (sched->placer->admit && !sched->placer->admit(sched->placer_state, job->spec, job->profile,
                                                      quota_most_nodes(job->quotas)))
        return false;
    sched->pools_interact |= !job->profile->demand.gpus || job->profile->demand.span_types ||
                             quota_counts_nodes(job->quotas);
    return !sched->counts_suffice ||
           !(needs_nodes(sched, job->profile) || quota_counts_nodes(job->quotas)) ||
           sched_track_nodes(sched);
}

struct job *sched_submit(struct sched *sched, uint32_t submit_order)
{
    return sched_resume(sched, submit_order, NULL);
}

struct job *sched_resume(struct sched *sched, uint32_t submit_order, const struct job_past *past)
{
    struct job *job = new_job(sched);
    if (!job ||
        (sched->seen == &sched->speed_agnostic &&
         !workload_speed_agnostic(&sched->speed_agnostic, known_workload(sched), &sched->arena))) {
        (void)fail_memory(sched->diag);
        return NULL;
    }
    job->index = sched->seen->by_submit[submit_order];
    job->submit_order = job->wake.order = submit_order;
    job->spec = &sched->seen->jobs->specs[job->index];
    job->profile = workload_profile(sched->seen, job->spec);
    job->type = NO_TYPE;
    job->phase = UNTUNED;
    job->first_start = TIME_NONE;
    job->work_left = workload_work(sched->seen, job->spec);
    job->progress_from = TIME_NEVER;
    if (past) {
        job->first_start = past->first_start;
        job->held = past->held;
        job->preemptions = past->preemptions;
        job->work_left = fmax(0, job->work_left - past->work_done);
    }
    bool ok = admit(sched, job) &&
              sched->policy->notify(sched->policy_state, (struct event){EVENT_ARRIVAL, job});
    return ok ? job : NULL;
}

bool sched_fire_timers(struct sched *sched)
{
    const struct policy *policy = sched->policy;
    if (sched->next_edge <= sched->now) {
        sched->next_edge =
            reservations_next_edge(&sched->config.workload->reservations, sched->now);
        tell_capacity_changed(sched);
    }
    for (struct timer *timer; (timer = timers_pop(&sched->timers, sched->now));) {
        struct job *job = timer == &sched->own_timer ? NULL : container_of(timer, struct job, wake);
        if (!policy->notify(sched->policy_state, (struct event){EVENT_TIMER, job}))
            return false;
    }
    return true;
}

bool sched_decide(struct sched *sched)
{
    const struct policy *policy = sched->policy;
    if (!sched_fire_timers(sched) || !policy->decide(sched->policy_state) || sched->failed)
        return false;
    if (sched->arena.failed || sched->availability.failed)
        return fail_memory(sched->diag);
    return commit(sched) && (!policy->applied || policy->applied(sched->policy_state));
}

bool sched_has_staged(const struct sched *sched)
{
    return sched->touched;
}

usec sched_next_wake(const struct sched *sched)
{
    return usec_min(timers_next(&sched->timers), sched->next_edge);
}

void sched_finish(struct sched *sched)
{
    const struct job_spec *specs = sched->config.workload->jobs->specs;
    if (sched->over_limit)
        diag_warn(
            sched->diag,
            "%s: rejected %zu jobs that alone are above a quota or limit, such as \"%s\" (line %u)",
            escaped(sched->config.policy->spec.typed).text, sched->over_limit,
            escaped(job_id(&specs[sched->first_over_limit])).text,
            specs[sched->first_over_limit].line);
    if (sched->policy->finish)
        sched->policy->finish(sched->policy_state);
}

void *sched_driver_state(const struct sched *sched, struct job *job)
{
    return (char *)job + sched->driver_offset;
}

struct job *sched_job_of_driver_state(const struct sched *sched, void *state)
{
    return (struct job *)(void *)((char *)state - sched->driver_offset);
}

void *sched_policy_state(const struct sched *sched)
{
    return sched->policy_state;
}

const struct placement *sched_placement(const struct job *job)
{
    return job->alloc->outside ? NULL : &job->alloc->placement;
}

const struct gpu_group *sched_group_of(const struct sched *sched, uint32_t gpu)
{
    return &sched->capacity.cluster->gpu_groups[sched->capacity.group_of[gpu]];
}

const uint32_t *sched_groups_by_gpu(const struct sched *sched)
{
    return sched->capacity.group_of;
}

const struct workload *sched_workload(const struct sched *sched)
{
    return sched->config.workload;
}

bool sched_is_spread(const struct job *job)
{
    return placement_is_spread(&job->alloc->placement, job->profile, job->type);
}

double sched_job_speed(const struct sched *sched, const struct job *job, double slowdown,
                       const struct placed_step *step)
{
    struct placed_job placed = {job->profile, job->phase, job->type, &job->alloc->placement,
                                sched->capacity.group_of};
    return job_speed(
        sched->config.workload, placed,
        (struct neighbors){job->sharing, job->partner ? job->partner->spec : NULL, slowdown, step});
}

usec sched_wall_time(const struct job *job, usec used)
{
    if (!job->quotas)
        return TIME_NEVER;
    usec time = quota_wall_time(job->quotas, job->type, used);
    for (type_set rest = job->alloc ? job->alloc->spanned : 0; rest; rest &= rest - 1)
        time = usec_min(time, quota_wall_time(job->quotas, lowest_bit(rest), used));
    return time;
}

bool sched_is_preempted(const struct job *job)
{
    return job->running && job->staged != job->alloc;
}

void sched_set_work_left(struct sched *sched, struct job *job, double work_left)
{
    job->work_left = work_left;
    if (job->phase == UNTUNED)
        return;
    job->phase = UNTUNED;
    sched_tune(sched, job);
}

double sched_gpu_share(const struct job *job)
{
    static const double part[] = {
        [SHARING_NONE] = 1, [SHARING_EQUAL] = 0.5, [SHARING_HOST] = 1, [SHARING_GUEST] = 0};
    int32_t share = job->alloc->outside ? job->profile->demand.share : job->alloc->placement.share;
    return part[job->sharing] * share / WHOLE_GPU;
}
