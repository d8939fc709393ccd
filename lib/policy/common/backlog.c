#include "policy/common/backlog.h"

struct lane {
    struct timer head;
    struct timers jobs;
    struct lane *next_passed;
};

bool backlog_init(struct backlog *backlog, const struct policy_setup *setup)
{
    size_t count = setup->workload->demand_count;
    backlog->lanes = arena_array(setup->arena, struct lane, count);
    if (!backlog->lanes || !timers_reserve(&backlog->heads, count))
        return fail_memory(setup->diag);
    backlog->lane_count = count;
    return true;
}

void backlog_free(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->lane_count; i++)
        timers_free(&backlog->lanes[i].jobs);
    timers_free(&backlog->heads);
}

static void update_head(struct backlog *backlog, struct lane *lane)
{
    if (lane->jobs.count)
        lane->head.order = lane->jobs.entries[1].timer->order;
    timers_set(&backlog->heads, &lane->head, timers_next(&lane->jobs));
}

bool backlog_add(struct backlog *backlog, struct job *job, usec key)
{
    struct lane *lane = &backlog->lanes[job->profile->demand.id];
    if (!timers_reserve(&lane->jobs, lane->jobs.count + 1))
        return false;
    struct timer *place = job_state(job);
    place->order = job->submit_order;
    timers_set(&lane->jobs, place, key);
    update_head(backlog, lane);
    return true;
}

void backlog_remove(struct backlog *backlog, struct job *job)
{
    struct timer *place = job_state(job);
    if (!place->position)
        return;
    struct lane *lane = &backlog->lanes[job->profile->demand.id];
    timers_set(&lane->jobs, place, TIME_NEVER);
    update_head(backlog, lane);
}

void backlog_offer(struct backlog *backlog, enum offer_result (*offer)(void *, struct job *),
                   void *context)
{
    struct lane *passed = NULL;
    while (backlog->heads.count) {
        struct lane *lane = container_of(backlog->heads.entries[1].timer, struct lane, head);
        struct job *job = job_of_state(lane->jobs.entries[1].timer);
        enum offer_result result = offer(context, job);
        if (result == OFFER_STOP)
            break;
        if (result == OFFER_TAKEN) {
            backlog_remove(backlog, job);
            continue;
        }
        timers_set(&backlog->heads, &lane->head, TIME_NEVER);
        lane->next_passed = passed;
        passed = lane;
    }
    for (; passed; passed = passed->next_passed)
        update_head(backlog, passed);
}

enum offer_result start_cpu_job(void *sched, struct job *job)
{
    return sched_assign(sched, job, NO_TYPE) ? OFFER_TAKEN : OFFER_PASSED;
}
