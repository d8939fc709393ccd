/* The order of the pending queue, as Slurm's "Scheduling Configuration Guide" gives it: jobs that
 * can preempt others, jobs in a reservation, the partition's tier, priority, submit time. It is one
 * order over all partitions, with an entry for each partition of a job.
 *
 * Priorities change once in each PriorityCalcPeriod. So that this costs little in a long queue, an
 * entry belongs to a tenant whose offset has the terms that change. The key of a job that still
 * gains by age is then only an upper bound of its priority, which is a whole number. When a pass
 * comes to such an entry, it is pinned at its exact priority until the period ends. */
#include "policy/slurm/queue.h"

enum standing {
    PINNED, /* the key has the exact priority, and the tenant no offset */
    AGEING, /* key and offset add up to a bound */
    STEADY, /* the offset is the exact priority */
};

struct tenant_key {
    double steady_priority; /* all but fair share, if STEADY */
    uint32_t fair_node;
    uint32_t qos; /* if QOS preempt each other */
    uint64_t standing;
};

struct slurm_tenant {
    struct tenant_key key;
    double fair_share; /* its term of the priority, in this period */
    size_t entries;
    bool listed; /* in slurm.live_tenants */
};

/* Preemption between QOS is no total order, here as in Slurm. */
static int compare_by_preemption(void *context, uint32_t a, uint32_t b)
{
    const struct slurm *slurm = context;
    uint32_t left = slurm->tenants[a].key.qos, right = slurm->tenants[b].key.qos;
    return slurm->qos[right].preempts[left] - slurm->qos[left].preempts[right];
}

/* Under assoc_limit_stop a job over a limit blocks others. Under a limit on nodes it may preempt.
 */
static bool offer_over_limit(void *context, const struct quota_account *account)
{
    const struct site_settings *settings = ((const struct slurm *)context)->settings;
    return settings->assoc_limit_stop ||
           (account->parts_on_node && settings->preempt_type != PREEMPT_NONE);
}

bool slurm_create_queue(struct slurm *slurm, const struct policy_setup *setup)
{
    const struct site_settings *settings = slurm->settings;
    list_init(&slurm->pinned_entries);
    struct pending_rules by_size = {.sizes_decide = true,
                                    .may_reclaim = settings->assoc_limit_stop ||
                                                           settings->preempt_type != PREEMPT_NONE
                                                       ? offer_over_limit
                                                       : NULL,
                                    .context = slurm};
    return pending_init(&slurm->by_size, setup, by_size) &&
           pending_init(
               &slurm->queue, setup,
               (struct pending_rules){.ignore_demand = true,
                                      .compare_tenants = settings->preempt_type == PREEMPT_BY_QOS
                                                             ? compare_by_preemption
                                                             : NULL,
                                      .may_reclaim = by_size.may_reclaim,
                                      .context = slurm});
}

/* What a job that came at the epoch would have gained by `time`, were there no PriorityMaxAge. */
static double age_line(const struct slurm *slurm, usec time)
{
    return slurm->settings->weight_age * (double)(time - slurm->epoch) /
           fmax(1, (double)slurm->settings->max_age);
}

static void set_offset(struct slurm *slurm, uint32_t id)
{
    const double rounding = 0.01; /* more than the error of the sums */
    struct slurm_tenant *tenant = &slurm->tenants[id];
    tenant->fair_share = slurm_fair_share(slurm, tenant->key.fair_node);
    pending_shift(
        &slurm->queue, id,
        tenant->key.standing == STEADY
            ? -(double)slurm_whole_priority(tenant->key.steady_priority + tenant->fair_share)
            : -(age_line(slurm, slurm->priority_tick) + tenant->fair_share + rounding));
}

/* NO_NAME if memory runs out. */
static uint32_t join_tenant(struct slurm *slurm, struct tenant_key key)
{
    uint32_t id = intern(&slurm->tenant_keys, &key, sizeof key);
    if (id == NO_NAME ||
        !arena_reserve(slurm->arena, slurm->tenants, slurm->tenant_capacity, id + 1) ||
        !arena_reserve(slurm->arena, slurm->live_tenants, slurm->live_capacity, id + 1) ||
        !pending_reserve_tenants(&slurm->queue, id + 1))
        return NO_NAME;
    struct slurm_tenant *tenant = &slurm->tenants[id];
    tenant->key = key;
    tenant->entries++;
    if (key.standing != PINNED && !tenant->listed) {
        tenant->listed = true;
        slurm->live_tenants[slurm->live_count++] = id;
        set_offset(slurm, id);
    }
    return id;
}

/* The first part of an entry's key. */
static double tier_of(const struct slurm_entry *entry)
{
    return -(double)entry->partition->rules->tier - (entry->job->rights.name != NO_NAME ? 1e15 : 0);
}

bool slurm_goes_before(const struct slurm_entry *a, const struct slurm_entry *b)
{
    if (tier_of(a) != tier_of(b))
        return tier_of(a) < tier_of(b);
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->job->submitted != b->job->submitted)
        return a->job->submitted < b->job->submitted;
    return a->job != b->job ? a->job->job->submit_order < b->job->job->submit_order
                            : a->partition < b->partition;
}

static void file_entry(struct slurm *slurm, struct queued_entry *queued, enum standing standing)
{
    const struct slurm_entry *entry = &queued->entry;
    const struct slurm_job *job = entry->job;
    struct tenant_key tenant_key = {
        standing == STEADY ? entry->fixed_priority + slurm->settings->weight_age : 0,
        standing == PINNED ? 0 : job->association.fair_node,
        slurm->queue.rules.compare_tenants ? (uint32_t)(job->qos - slurm->qos) : 0, standing};
    struct sort_key key = {tier_of(entry),
                           standing == PINNED   ? -(double)entry->priority
                           : standing == AGEING ? age_line(slurm, slurm_ages_from(slurm, job)) -
                                                      fmax(1, entry->fixed_priority)
                                                : 0,
                           .order = job->submitted};
    /* Each partition and each throttled array has subqueues of its own, which a pass can skip. */
    uint32_t partitions = (uint32_t)slurm->cluster->partitions.count + 1;
    uint32_t variant = (uint32_t)(entry->partition - slurm->partitions) +
                       (job->array && job->array->most ? job->array->number * partitions : 0);
    uint32_t tenant = join_tenant(slurm, tenant_key);
    list_init(&queued->link);
    if (tenant == NO_NAME) {
        slurm->queue.failed = true;
        return;
    }
    pending_add(&slurm->queue, &queued->pending, job->job, key,
                (struct pending_path){&tenant, 1, .variant = variant});
    if (standing == PINNED && slurm_priorities_change(slurm))
        list_append(&slurm->pinned_entries, &queued->link);
}

void slurm_unfile(struct slurm *slurm, struct queued_entry *queued)
{
    if (queued->pending.leaf)
        slurm->tenants[queued->pending.tenant].entries--;
    pending_remove(&slurm->queue, &queued->pending);
    list_remove(&queued->link);
    list_init(&queued->link);
}

/* Whether a new entry is sure to come after those that a backfill pass reaches. */
static bool is_beyond_tested(const struct slurm *slurm, const struct queued_entry *queued)
{
    if (!slurm->tested_is_full || slurm_priorities_change(slurm) ||
        slurm->queue.rules.compare_tenants)
        return false;
    return slurm_goes_before(slurm->tested[slurm->tested_count - 1], &queued->entry);
}

void slurm_enqueue(struct slurm *slurm, struct slurm_entry entry)
{
    struct queued_entry *queued = slurm->unused_entries;
    if (queued)
        slurm->unused_entries = queued->next;
    else if (!(queued = arena_array(slurm->arena, struct queued_entry, 1)))
        return;
    slurm_prioritize(slurm, &entry);
    if (entry.job->demand->gpus && slurm->settings->preempt_type == PREEMPT_NONE)
        entry.need = entry.job->demand->share < WHOLE_GPU ? NEEDS_SOME_SHARE : NEEDS_WHOLE_GPU;
    *queued = (struct queued_entry){.entry = entry, .next = entry.job->entries};
    entry.job->entries = queued;
    entry.job->state = SLURM_PENDING;
    file_entry(slurm, queued, PINNED);
    slurm->tested_holds = slurm->tested_holds && is_beyond_tested(slurm, queued);
    pending_add(&slurm->by_size, &queued->by_size, entry.job->job, (struct sort_key){0},
                (struct pending_path){0});
}

void slurm_dequeue(struct slurm *slurm, struct slurm_job *job)
{
    for (struct queued_entry *queued; (queued = job->entries);) {
        slurm_unfile(slurm, queued);
        if (queued->at_head)
            slurm_leave_head(slurm, queued);
        slurm->tested_holds = false;
        pending_remove(&slurm->by_size, &queued->by_size);
        job->entries = queued->next;
        queued->next = slurm->unused_entries;
        slurm->unused_entries = queued;
    }
}

static void update_tenants(struct slurm *slurm)
{
    size_t kept = 0;
    for (size_t i = 0; i < slurm->live_count; i++) {
        uint32_t id = slurm->live_tenants[i];
        if (!(slurm->tenants[id].listed = slurm->tenants[id].entries))
            continue;
        slurm->live_tenants[kept++] = id;
        set_offset(slurm, id);
    }
    slurm->live_count = kept;
    pending_update_all(&slurm->queue);
}

void slurm_pin(struct slurm *slurm, struct queued_entry *queued)
{
    slurm_unfile(slurm, queued);
    file_entry(slurm, queued, PINNED);
}

/* Under INCR_ONLY a priority depends on all its earlier values, so every entry stays pinned. */
void slurm_unpin(struct slurm *slurm, struct queued_entry *queued)
{
    if (slurm->settings->priority_flags & PRIORITY_INCR_ONLY) {
        slurm_reprioritize(slurm, &queued->entry);
        slurm_pin(slurm, queued);
        return;
    }
    bool steady = !slurm->settings->weight_age ||
                  slurm_age(slurm, queued->entry.job, slurm->priority_tick) >= 1;
    slurm_unfile(slurm, queued);
    file_entry(slurm, queued, steady ? STEADY : AGEING);
}

void slurm_update_queue(struct slurm *slurm)
{
    usec tick = slurm_tick(slurm);
    if (tick == slurm->priority_tick)
        return;
    slurm->priority_tick = tick;
    slurm->tested_holds &= !slurm_priorities_change(slurm);
    if (slurm->live_count)
        update_tenants(slurm);
    const struct link *last = slurm->pinned_entries.previous;
    for (bool done = list_empty(&slurm->pinned_entries); !done;) {
        done = slurm->pinned_entries.next == last;
        slurm_unpin(slurm, container_of(slurm->pinned_entries.next, struct queued_entry, link));
    }
    if (slurm_priorities_change(slurm))
        slurm_update_head(slurm);
}

bool slurm_read_priority(const struct slurm *slurm, struct queued_entry *queued)
{
    if (queued->at_head)
        return true;
    const struct slurm_tenant *tenant = &slurm->tenants[queued->pending.tenant];
    if (tenant->key.standing != PINNED)
        queued->entry.priority =
            slurm_priority(slurm, &queued->entry, slurm->priority_tick, tenant->fair_share);
    return tenant->key.standing != AGEING;
}

const struct slurm_entry *slurm_best_entry(const struct slurm *slurm, const struct slurm_job *job)
{
    const struct slurm_entry *best = NULL;
    for (struct queued_entry *queued = job->entries; queued; queued = queued->next) {
        slurm_read_priority(slurm, queued);
        best = !best || slurm_goes_before(&queued->entry, best) ? &queued->entry : best;
    }
    return best;
}
