/* gandiva: jobs take turns, a round each. One that finds no room is packed on trial beside a job of
 * its size, chosen at random; two models that turn out to do less together than by turns are never
 * packed on that type again. When nobody waits, packed jobs migrate to idle GPUs, and jobs on slow
 * types to faster ones.
 *
 * Xiao et al., "Gandiva: Introspective Cluster Scheduling for Deep Learning", OSDI 2018, with the
 * random packing of Gavel's baseline. Jobs do not grow or shrink. */
#include "base/order.h"
#include "base/sort.h"
#include "policy/common/pending_queue.h"
#include "policy/common/request_kinds.h"
#include "policy/common/round_clock.h"
#include "policy/queue/gandiva_hosts.h"

struct gandiva_job {
    struct pending_entry entry;
    uint32_t kind; /* of its request */
    bool may_share;
    double charge; /* with equal=gpu-time: the GPUs of its turns, added to the queue's charge */
};

/* A running job, and its last place in the queue. */
struct turn {
    int64_t order;
    struct job *job;
};

struct gandiva {
    struct policy_setup setup;
    struct round_clock clock;
    struct pending_queue waiting;
    int64_t turn;  /* the key of the job that last joined the queue */
    double charge; /* the most that a job had when its turn began; no job joins with less */
    bool by_gpu_time, packs, freed, has_pairs;
    struct intern_table kinds;  /* of requests */
    struct intern_table trials; /* (kind, kind, type) */
    bool *failed_trials;        /* by trial: the two do no more together than by turns */
    size_t trial_capacity;
    struct hosts hosts;
    struct turn *turns; /* scratch */
    size_t turn_capacity;
};

static bool create(void *state, const struct policy_setup *setup)
{
    struct gandiva *self = state;
    self->setup = *setup;
    self->clock = clock_start(setup);
    self->hosts = (struct hosts){.sched = setup->sched, .rng = rng_seeded(setup->seed, 0x6a4d)};
    self->by_gpu_time = spec_value(setup->spec, "equal")->word == 1;
    self->packs = spec_flag(setup->spec, "pairs") && setup->workload->throughputs->has_pairs;
    return pending_init(&self->waiting, setup, (struct pending_rules){0});
}

static void destroy(void *state)
{
    struct gandiva *self = state;
    pending_free(&self->waiting);
    intern_table_free(&self->kinds);
    intern_table_free(&self->trials);
    hosts_free(&self->hosts);
}

static struct gandiva_job *state_of(struct job *job)
{
    return job_state(job);
}

/* A job that finds no partner says nothing about jobs of other kinds. */
static void enqueue(struct gandiva *self, struct job *job)
{
    struct gandiva_job *own = state_of(job);
    own->charge = own->charge > self->charge ? own->charge : self->charge;
    pending_add(&self->waiting, &own->entry, job,
                (struct sort_key){.value = own->charge, .order = ++self->turn},
                (struct pending_path){.variant = own->may_share ? own->kind + 1 : 0});
}

static bool notify(void *state, struct event event)
{
    struct gandiva *self = state;
    if (event.type == EVENT_ARRIVAL) {
        const struct job_profile *profile = event.job->profile;
        struct gandiva_job *own = state_of(event.job);
        own->kind = request_kind(&self->kinds, self->setup.workload, event.job);
        own->may_share =
            self->packs && profile->gpus >= 1 &&
            throughputs_may_share(self->setup.workload->throughputs, profile->model, profile->gpus);
        self->waiting.failed |= own->kind == NO_NAME;
        enqueue(self, event.job);
    } else if (event.type == EVENT_CANCELLATION) {
        pending_remove(&self->waiting, job_state(event.job));
    }
    self->freed |= event_is_stop(event);
    return true;
}

static void add_host(struct gandiva *self, struct job *job)
{
    if (state_of(job)->may_share && !sched_staged_partner(job))
        self->waiting.failed |= !hosts_add(&self->hosts, job);
}

static enum pending_result start_alone(void *state, struct job *job)
{
    struct gandiva *self = state;
    struct sched *sched = self->setup.sched;
    if (!sched_assign_fastest(sched, job))
        return PENDING_NO_ROOM;
    add_host(self, job);
    return PENDING_TAKEN;
}

/* What a trial shows: the sum of the two speeds, each relative to the job's alone. */
static double joint_speed(const struct workload *workload, const struct job_profile *a,
                          const struct job_profile *b, int type)
{
    return workload_paired_speed(workload, a, b, type, false) / a->packed[type] +
           workload_paired_speed(workload, b, a, type, false) / b->packed[type];
}

/* A job whose turn has just ended on this type lets the host come to it, if the host must start
 * anew anyway. Should that fail, the host may be left without GPUs. */
static bool pack(struct sched *sched, struct job *job, struct job *host, int type)
{
    if (!sched_assign_beside(sched, job, host))
        return false;
    if (job->type != type || job->partner == host)
        return true;
    sched_release(sched, job);
    sched_release(sched, host);
    return sched_assign_pair(sched, host, job, type) ||
           (sched_assign(sched, host, type) && sched_assign_beside(sched, job, host));
}

static bool try_beside(void *state, struct job *job, struct job *host)
{
    struct gandiva *self = state;
    const struct job_profile *a = job->profile, *b = host->profile;
    int type = sched_staged_type(host);
    if (type == NO_TYPE || a->demand.partition != b->demand.partition ||
        !(a->demand.types & type_bit(type)) || sched_staged_partner(host))
        return false;
    uint32_t one = state_of(job)->kind, other = state_of(host)->kind;
    uint32_t key[] = {one < other ? one : other, one < other ? other : one, (uint32_t)type};
    uint32_t trial = intern_find(&self->trials, key, sizeof key);
    if ((trial != NO_NAME && self->failed_trials[trial]) ||
        !pack(self->setup.sched, job, host, type))
        return false;
    self->has_pairs = true;
    if (trial != NO_NAME)
        return true;
    if (arena_reserve(self->setup.arena, self->failed_trials, self->trial_capacity,
                      self->trials.count + 1) &&
        (trial = intern(&self->trials, key, sizeof key)) != NO_NAME)
        self->failed_trials[trial] = joint_speed(self->setup.workload, a, b, type) <= 1;
    else
        self->waiting.failed = true;
    return true;
}

static bool may_find_host(void *state, const struct pending_entry *first, type_set types,
                          const double *least)
{
    (void)types;
    const struct gandiva *self = state;
    struct resources wanted = {{[RESOURCE_CPUS] = (int64_t)least[RESOURCE_CPUS],
                                [RESOURCE_MEMORY] = (int64_t)least[RESOURCE_MEMORY]}};
    return state_of(first->job)->may_share &&
           hosts_may_hold(&self->hosts, first->job->profile->demand.gpus, &wanted);
}

static enum pending_result start_packed(void *state, struct job *job)
{
    struct gandiva *self = state;
    return (job->partner && try_beside(self, job, job->partner)) ||
                   hosts_draw(&self->hosts, job, try_beside, self)
               ? PENDING_TAKEN
               : PENDING_NO_ROOM;
}

/* A job whose turn has ended stays beside a partner that no other could join, as on a node that
 * drains. */
static void rejoin_partners(struct gandiva *self)
{
    for (struct job *job = NULL; (job = sched_next_running(self->setup.sched, job));)
        if (!sched_staged(job) && job->partner && try_beside(self, job, job->partner))
            pending_remove(&self->waiting, job_state(job));
}

static void pack_waiting(struct gandiva *self, bool new_round)
{
    struct sched *sched = self->setup.sched;
    for (struct job *job = NULL; !new_round && (job = sched_next_running(sched, job));)
        add_host(self, job);
    hosts_measure(&self->hosts);
    pending_offer_filtered(&self->waiting, may_find_host, start_packed, self);
    if (new_round && !sched_counts_suffice(sched))
        rejoin_partners(self);
    for (size_t size = 0; size < self->hosts.list_count; size++) {
        const struct host_list *list = &self->hosts.lists[size];
        for (size_t i = 0; i < list->count; i++)
            if (!sched_staged(list->jobs[i]))
                enqueue(self, list->jobs[i]);
    }
}

/* Only to a type with room: any for a packed job, a faster one for a job alone. False if
 * the job is left without GPUs. */
static bool migrate(struct sched *sched, struct job *job)
{
    int from = sched_staged_type(job);
    struct job *partner = sched_staged_partner(job);
    const struct job_profile *profile = job->profile;
    for (int i = 0; from != NO_TYPE && i < profile->type_count; i++) {
        int type = profile->fastest_first[i];
        if (!partner && profile->packed[type] <= profile->packed[from])
            break;
        if (sched_fits(sched, job, type)) {
            sched_release(sched, job);
            /* A job spans types only if no one type holds it, and its own may now do so. */
            return sched_assign(sched, job, type) || sched_assign(sched, job, from);
        }
    }
    return true;
}

/* A job that moves leaves GPUs that an earlier one may gain from. */
static void migrate_all(struct gandiva *self)
{
    struct sched *sched = self->setup.sched;
    while (self->freed) {
        self->freed = false;
        for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
            int from = sched_staged_type(job);
            bool alone = !sched_staged_partner(job);
            if (!migrate(sched, job))
                enqueue(self, job);
            self->freed |= alone && sched_staged_type(job) != from;
        }
    }
}

/* A job whose turn has ended stays on GPUs that no other could take, as on a node that drains. */
static void return_unused(struct gandiva *self)
{
    struct sched *sched = self->setup.sched;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));)
        if (!sched_staged(job) && sched_assign_back(sched, job)) {
            pending_remove(&self->waiting, job_state(job));
            add_host(self, job);
        }
}

static void charge_turns(struct gandiva *self)
{
    for (struct job *job = NULL; (job = sched_next_running(self->setup.sched, job));) {
        struct gandiva_job *own = state_of(job);
        self->charge = own->charge > self->charge ? own->charge : self->charge;
        own->charge += job->profile->gpus;
    }
}

static int by_turn(const void *left, const void *right)
{
    return COMPARE(((const struct turn *)left)->order, ((const struct turn *)right)->order);
}

/* The running jobs join the queue in the order in which they last stood there, so that each comes
 * to yield in its turn. */
static void end_turns(struct gandiva *self)
{
    struct sched *sched = self->setup.sched;
    size_t count = 0;
    for (struct job *job = NULL; (job = sched_next_running(sched, job));) {
        if (!arena_reserve(self->setup.arena, self->turns, self->turn_capacity, count + 1))
            self->waiting.failed = true;
        else if (job->profile->demand.gpus)
            self->turns[count++] = (struct turn){state_of(job)->entry.key.order, job};
    }
    sort_few(self->turns, count, sizeof *self->turns, by_turn);
    for (size_t i = 0; i < count; i++) {
        sched_release(sched, self->turns[i].job);
        enqueue(self, self->turns[i].job);
    }
}

static void capacity_changed(void *self)
{
    ((struct gandiva *)self)->freed = true;
}

static bool decide(void *state)
{
    struct gandiva *self = state;
    struct sched *sched = self->setup.sched;
    bool new_round = round_begins(&self->clock) && self->clock.awaited;
    hosts_clear(&self->hosts);
    self->has_pairs &= !new_round;
    if (new_round && self->by_gpu_time)
        charge_turns(self);
    if (new_round)
        end_turns(self);
    pending_offer_fitting(&self->waiting, start_alone, self);
    if (new_round && self->waiting.count && !sched_counts_suffice(sched))
        return_unused(self);
    if (self->packs && self->waiting.count)
        pack_waiting(self, new_round);
    if (self->freed && !self->waiting.count)
        migrate_all(self);
    clock_await(&self->clock, self->has_pairs || self->waiting.count);
    return pending_check(&self->waiting);
}

static const struct option_spec options[] = {
    {"pairs", OPTION_FLAG, "yes", .help = "pack jobs on trial when they do not all fit"},
    {"equal", OPTION_CHOICE, "time", "gpu-time: a job with n GPUs gets 1/n as many turns",
     .words = "time|gpu-time"},
    {0},
};

const struct policy gandiva_policy = {
    .name = "gandiva",
    .shape = "queue",
    .summary = "time slicing, with trial packing and migration",
    .options = options,
    .state_bytes = sizeof(struct gandiva),
    .job_bytes = sizeof(struct gandiva_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .capacity_changed = capacity_changed,
    .destroy = destroy,
};
