/* priority: jobs go by class, then by their priority column, then in order of submission, within
 * the GPU quotas of their users and entities. One that does not fit preempts lower ones. With
 * borrow=yes, a job beyond a quota runs on GPUs that would be idle, until any job within its quotas
 * needs them, or until its own quotas have room. Borrowed GPUs are split by weight down the entity
 * tree, and are reclaimed to keep that split. */
#include "policy/queue/borrowing.h"

struct priority {
    struct borrowing borrowing;
    struct class_priorities classes;
};

static bool states_borrowing_limits(const struct entities *entities)
{
    for (size_t e = 0; e < entities->count; e++)
        if (!isnan(entities->items[e].borrow_gpus))
            return true;
    return false;
}

/* Whether one of the job's accounts may go beyond its nominal quota. */
static bool may_pass_a_quota(const struct job *job)
{
    for (size_t i = 0; job->quotas && i < job->quotas->entity_count; i++)
        if (job->quotas->accounts[i]->most[LIMITED_GPUS] >
            job->quotas->accounts[i]->nominal[LIMITED_GPUS])
            return true;
    return false;
}

static bool create(void *state, const struct policy_setup *setup)
{
    struct priority *self = state;
    bool borrow = spec_flag(setup->spec, "borrow");
    bool weighted = borrow || states_borrowing_limits(&setup->quotas->entities);
    if (!weighted && spec_value(setup->spec, "weights")->given)
        return fail_usage(setup->diag, "priority: weights needs borrow=yes");
    struct borrowing_rules rules = {(enum preemption)spec_value(setup->spec, "preempt")->word,
                                    borrow, weighted, .block = !spec_flag(setup->spec, "skip")};
    return class_priorities_read(&self->classes, setup) &&
           borrowing_init(&self->borrowing, setup, rules);
}

static bool notify(void *state, struct event event)
{
    struct priority *self = state;
    if (event.type == EVENT_ARRIVAL) {
        struct borrowing_job *job = job_state(event.job);
        job->may_be_guaranteed = true;
        job->may_borrow = self->borrowing.rules.borrow || may_pass_a_quota(event.job);
        return class_priority(&self->classes, &self->borrowing.setup, event.job->spec,
                              &job->class_priority) &&
               borrowing_arrive(&self->borrowing, event.job);
    }
    if (event.type != EVENT_TIMER) {
        borrowing_forget(&self->borrowing, event.job);
    }
    return true;
}

/* The first job has the strongest claim. Under limits, borrowers of any pool may be in the way. */
static bool has_a_chance(void *state, const struct pending_entry *first, type_set types,
                         const double *least)
{
    struct borrowing *borrowing = state;
    struct job *job = first->job;
    if (sched_staged(job))
        return true;
    if (borrow_tree_has_borrowers(&borrowing->tree))
        return pending_has_unreserved_node(borrowing->setup.sched, first, types, least);
    return queue_key_has_a_chance(&borrowing->victims, first, borrowing_claim_key(borrowing, job),
                                  types, least);
}

static enum pending_result start_guaranteed(void *borrowing, struct job *job)
{
    if (!sched_staged(job) && !reclaim_for_guaranteed(borrowing, job, job->profile->demand.types))
        return PENDING_NO_ROOM;
    borrowing_start_guaranteed(borrowing, job);
    return PENDING_TAKEN;
}

/* The first job's tenant has the lowest share. */
static bool may_borrow(void *state, const struct pending_entry *first, type_set types,
                       const double *least)
{
    struct borrowing *borrowing = state;
    return !borrowing->rules.weighted ||
           borrow_tree_may_have_victim(&borrowing->tree, first->tenant,
                                       (int64_t)least[RESOURCE_GPUS]) ||
           pending_may_fit(borrowing->setup.sched, first, types, least);
}

static enum pending_result start_borrowed(void *state, struct job *job)
{
    struct borrowing *borrowing = state;
    struct sched *sched = borrowing->setup.sched;
    if (!sched_assign_back(sched, job) && !sched_assign_fastest(sched, job) &&
        !reclaim_for_borrower(borrowing, job))
        return PENDING_NO_ROOM;
    borrowing_start_borrowed(borrowing, job);
    /* Its tenant's share has grown, so a job that was refused may now reclaim from it. */
    if (borrowing->rules.weighted)
        pending_restart(&borrowing->borrowed);
    return PENDING_TAKEN;
}

/* What one borrower takes from another may leave CPUs or power that a guaranteed job lacked. */
static bool decide(void *state)
{
    struct borrowing *borrowing = state;
    uint64_t preemptions;
    borrowing_reject(borrowing);
    do {
        victims_begin_pass(&borrowing->victims.victims);
        pending_offer_filtered(&borrowing->guaranteed, has_a_chance, start_guaranteed, borrowing);
        victims_end_pass(&borrowing->victims.victims);
        preemptions = borrowing->preemptions;
        pending_offer_filtered(&borrowing->borrowed, may_borrow, start_borrowed, borrowing);
    } while (borrowing->preemptions != preemptions);
    return true;
}

static void finish(void *state)
{
    struct priority *self = state;
    named_numbers_warn(&self->classes.list, &self->borrowing.setup);
    borrowing_finish(state);
}

static const struct option_spec options[] = {
    {.type = OPTION_GROUP, .group = class_options},
    {"preempt", OPTION_CHOICE, "yes",
     "preempt any lower job, only a lower class, or only borrowers", .words = "yes|class|no"},
    {.type = OPTION_GROUP, .group = quota_options},
    {.type = OPTION_GROUP, .group = tenant_weight_options},
    {"borrow", OPTION_FLAG, "no", .help = "run jobs beyond a quota on idle GPUs, until needed"},
    {"skip", OPTION_FLAG, "yes", .help = "pass over a job that does not fit"},
    {0},
};

const struct policy priority_policy = {
    .name = "priority",
    .shape = "queue",
    .summary = "classes and priorities, with GPU quotas, borrowing and preemption",
    .options = options,
    .reads_priority = true,
    .state_bytes = sizeof(struct priority),
    .job_bytes = sizeof(struct borrowing_job),
    .create = create,
    .notify = notify,
    .decide = decide,
    .applied = borrowing_applied,
    .finish = finish,
    .destroy = borrowing_destroy,
};
