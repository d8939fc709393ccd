/* What the ways of booking of chronus share. Private to the files chronus*.c. */
#ifndef POLICY_PLAN_CHRONUS_H
#define POLICY_PLAN_CHRONUS_H

#include "policy/common/round_clock.h"
#include "policy/plan/admission.h"

/* The tiers of jobs outside their terms. */
enum { FINISHING = IN_TERM + 1, UNPROMISED, GETTING_AHEAD, TOO_LATE };

/* The policy's state for a job. */
struct chronus_job {
    struct admission_job admission; /* its place in the queue, and its leases */
    struct pending_entry filler;    /* its place in chronus.fillers */
};

/* A job that competes for leases. */
struct contender {
    struct admission_job *job; /* borrowed */
    double key;                /* the lowest is booked first */
    int type;                  /* on which it would be booked */
    int column;                /* in the integer program: whether it is taken; its leases follow */
    bool is_new;               /* it has no promise yet, and may be left out */
    struct heap_node in_order; /* while all are booked afresh */
};

/* The policy's state. */
struct chronus {
    struct admission admission; /* the queue and the bookings */
    usec lease;                 /* the length of one */
    usec origin;                /* when the first lease began; TIME_NONE until then */
    double margin;              /* added to run times, as a part of them, when booking late */
    struct round_clock clock;   /* when booking late: a round is a lease */
    struct pending_queue
        fillers;                /* when booking late: the waiting jobs, as ordered within a lease */
    usec next_trim;             /* when booking late: running jobs keep their leases until then */
    size_t window;              /* with more accepted jobs, they are not booked afresh */
    struct contender *arrivals; /* the jobs with deadlines that have just come */
    struct contender *contenders; /* the jobs of a trial */
    size_t arrival_count, arrival_capacity, contender_capacity;
    bool failed; /* memory ran out */
};

/* The time of the present event. */
static inline usec now_of(const struct chronus *self)
{
    return sched_now(self->admission.setup.sched);
}

/* The first boundary between leases at or after `time`. */
static inline usec boundary(const struct chronus *self, usec time)
{
    return self->origin + (time - self->origin + self->lease - 1) / self->lease * self->lease;
}

/* The job's time left on the type, without restarts. */
static inline usec time_needed(const struct chronus *self, const struct job *job, int type)
{
    double speed = profile_worst_speed(self->admission.queue.cluster, job->profile, type);
    double work = estimated_left(&self->admission.run_times, job, now_of(self));
    return usec_max(1, usec_round(ceil(work / speed)));
}

/* A count of free GPUs must be enough to place a job. So a fraction books a whole GPU, and a gang
 * that cannot run spread books all of its pool. */
static inline int64_t share_booked(const struct chronus *self, const struct job *job, int type)
{
    const struct cluster *cluster = self->admission.queue.cluster;
    bool needs_packing = job->profile->demand.packed_only & type_bit(type) &&
                         cluster->gpu_group_count > (size_t)cluster->type_count;
    return needs_packing ? admission_pool_share(&self->admission, job, type)
                         : (int64_t)job->profile->demand.gpus * WHOLE_GPU;
}

/* The types on which to book an arrival: those in service that its limits could ever allow. */
static inline type_set bookable_types(const struct chronus *self, const struct job *job)
{
    return admission_types_up(&self->admission, job,
                              sched_allowed_types(self->admission.setup.sched, job),
                              job->profile->demand.gpus);
}

/* Moves the cursor on to where `need` GPUs are free. False if that is not before `limit`. */
static inline bool find_room(const struct step_function *gpus, struct step_cursor *at, int64_t need,
                             usec limit)
{
    while (at->value < need)
        if (at->end >= limit || !step_function_next(gpus, at))
            return false;
    return at->start < limit;
}

/* Moves the cursor on to where fewer than `need` GPUs are free, and returns that time. If it is not
 * before `limit`, returns `limit` and leaves the cursor just before it. */
static inline usec end_of_room(const struct step_function *gpus, struct step_cursor *at,
                               int64_t need, usec limit)
{
    while (at->value >= need)
        if (at->end >= limit || !step_function_next(gpus, at))
            return limit;
    return at->start;
}

/* What a term that begins then may lose to a restart. */
static inline usec restart_at(const struct chronus *self, const struct job *job, int type,
                              usec start)
{
    if (start == now_of(self) && job->first_start == TIME_NONE)
        return sched_start_delay(self->admission.setup.sched, job);
    if (start == now_of(self) && job->running && sched_staged(job) && job->type == type &&
        !sched_staged_on_several_types(job))
        return usec_max(0, job->progress_from - start);
    return admission_start_delay(&self->admission, job);
}

/* Appends to `contenders`, of which there are `count`. */
static inline void add_contender(struct chronus *self, size_t *count, struct admission_job *job,
                                 int type, bool is_new)
{
    if (array_reserve(self->contenders, self->contender_capacity, *count + 1))
        self->contenders[(*count)++] = (struct contender){
            job, (double)job_of_state(job)->spec->deadline, .type = type, .is_new = is_new};
    else
        self->failed = true;
}

/* Appends the jobs that are accepted on the type. */
static inline void add_accepted(struct chronus *self, size_t *count, int type)
{
    list_for_each (link, &self->admission.accepted)
        if (admission_job_at(link)->type == type)
            add_contender(self, count, admission_job_at(link), type, false);
}

/* Empties the type's trial bookings. False if memory has run out. */
static inline bool open_trial(struct chronus *self, int type)
{
    self->failed |= !bookings_reset(&self->admission.trial, type, now_of(self), NULL);
    return !self->failed;
}

/* Makes the type's trial bookings the real ones. */
static inline void adopt_trial(struct chronus *self, int type)
{
    bookings_swap(&self->admission.booked, &self->admission.trial, type);
}

/* Accepts refused arrivals where the integer program finds more value. False if the solver fails.
 */
MUST_USE bool chronus_solve_programs(struct chronus *self);

/* Drafts the latest whole leases before the deadline that are free in `bookings`. False if too few
 * are.
 */
bool chronus_draft_late(struct chronus *self, struct bookings *bookings,
                        struct admission_job *state, int type);
/* Accepts the job if enough whole leases are free before its deadline, and books the latest. */
bool chronus_book_late(struct chronus *self, struct admission_job *state);
/* The `spare_key` of struct admission_rules, for refused=wait. */
struct queue_key chronus_spare_key(struct admission *admission, const struct job *job,
                                   usec *changes_at);
/* The `trim` of struct admission_rules. */
void chronus_trim(struct admission *admission, struct admission_job *state);

/* The `keyed` of struct admission_rules. */
void chronus_keyed(struct admission *admission, struct job *job);
/* Starts and preempts jobs, after the arrivals have been booked late. */
MUST_USE bool chronus_hand_out_gpus(struct chronus *self);

#endif
