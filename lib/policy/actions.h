/* What a policy may ask of the scheduler; lib/sched implements it.
 *
 * Actions are staged during decide, each checked against capacity as the earlier ones left it.
 * Only the net change is applied: a job that is released and then assigned to its type again keeps
 * its GPUs and pays no restart, and a job that no action names goes on as it was. */
#ifndef POLICY_ACTIONS_H
#define POLICY_ACTIONS_H

#include "policy/job.h"

struct capacity;
struct placement;
struct availability;
struct booking;
struct sched;

enum { RESOURCE_GPUS, RESOURCE_CPUS, RESOURCE_MEMORY, RESOURCE_COUNT };

/* Millionths of a GPU, thousandths of a CPU, and megabytes. */
struct resources {
    int64_t of[RESOURCE_COUNT];
};

usec sched_now(const struct sched *sched);

/* Gives a job that holds nothing, as staged, GPUs of one of its demand.types (NO_TYPE for a CPU
 * job). False, with nothing changed, if it does not fit. */
MUST_USE bool sched_assign(struct sched *sched, struct job *job, int type);
/* The same on one of several types: the placer's choice, else the first that has room. */
MUST_USE bool sched_assign_any(struct sched *sched, struct job *job, type_set types);
/* The same on the fastest type that has room. */
MUST_USE bool sched_assign_fastest(struct sched *sched, struct job *job);
/* The same on the GPU group's type: on that GPU group if it has the room, else where the placer
 * says. */
MUST_USE bool sched_assign_near(struct sched *sched, struct job *job, uint32_t gpu_group);
/* For a policy that chooses GPUs itself, to be called in create. Counts of GPUs then never suffice,
 * and the result always shows what is free, as staged. NULL on failure. */
const struct capacity *sched_watch_capacity(struct sched *sched);
/* Gives a job exactly these GPUs of the type, after sched_watch_capacity. The placement is copied.
 * False if they are not free, or if anything else keeps the job from them. */
MUST_USE bool sched_assign_at(struct sched *sched, struct job *job, int type,
                              const struct placement *placement);
/* The GPUs that a job ran on before this decision, after sched_watch_capacity; else NULL. */
const struct placement *sched_last_placement(const struct job *job);
/* Where a job is, as staged; NULL if it holds nothing or has no nodes yet. */
const struct placement *sched_staged_placement(const struct job *job);
/* How many GPUs a job may take in a GPU group. For a CPU job the group is NO_NAME, and anything
 * above 0 allows the node. */
typedef int32_t node_limit(void *context, uint32_t node, uint32_t gpu_group);
/* As sched_assign, with the placer choosing within a limit. Only once counts no longer suffice. */
MUST_USE bool sched_assign_where(struct sched *sched, struct job *job, int type, node_limit *limit,
                                 void *context);
/* Only onto the very GPUs that it ran on before this decision, if they are still free. */
MUST_USE bool sched_assign_back(struct sched *sched, struct job *job);
/* Two jobs that hold nothing, onto the same GPUs. Their paired speeds must be above 0. */
MUST_USE bool sched_assign_pair(struct sched *sched, struct job *a, struct job *b, int type);
/* A job that holds nothing, onto the GPUs of one that is staged alone. */
MUST_USE bool sched_assign_beside(struct sched *sched, struct job *job, struct job *host);
/* The same, but the host keeps its speed and the job gets only the cycles that it leaves. */
MUST_USE bool sched_assign_behind(struct sched *sched, struct job *job, struct job *host);
/* While `waived`, assignments ignore limits and advance reservations, and sched_assign_at also
 * takes draining nodes. This is for jobs that already run in a live queue. */
void sched_waive_rules(struct sched *sched, bool waived);
/* Starts a job on no GPUs of the cluster. Only with NEEDS_RECORD. */
void sched_assign_outside(struct sched *sched, struct job *job);
/* Makes a job that holds nothing, as staged, one of its scaling->sizes. */
void sched_resize(struct sched *sched, struct job *job, const struct job_profile *size);
/* While `kept`, assignments give the job GPUs of one type only, even if it may span types. */
static inline void sched_keep_to_one_type(struct job *job, bool kept)
{
    job->one_type = kept;
}

/* Whether assignments may give the job GPUs of several types. */
static inline bool sched_may_span(const struct job *job)
{
    return job->profile->demand.span_types && !job->one_type;
}

/* From its next start on, the job always runs at its best batch size. */
void sched_tune(struct sched *sched, struct job *job);
/* Takes back whatever the job holds, as staged. */
void sched_release(struct sched *sched, struct job *job);
/* Ends a waiting job as rejected. The policy must forget it; no event follows. */
void sched_reject(struct sched *sched, struct job *job);
/* Ends a waiting or running job as cancelled. The policy must forget it; no event follows. */
void sched_terminate(struct sched *sched, struct job *job);
/* Has the job's next runs stopped after this long, with the status timeout. 0 is no limit. */
void sched_limit_run(struct job *job, usec limit);

/* A job's one timer, or with NULL the policy's own. A new time replaces the old, and TIME_NEVER
 * cancels. It must be later than now. Allowed in every hook. */
void sched_wake_at(struct sched *sched, struct job *job, usec time);

/* The state as staged. */
bool sched_staged(const struct job *job);
int sched_staged_type(const struct job *job); /* NO_TYPE if it holds no GPU */
struct job *sched_staged_partner(const struct job *job);
int32_t sched_idle_gpus(const struct sched *sched, int type); /* wholly idle */
/* The type's GPUs in service: all but those on nodes that are down, or idle on draining nodes. */
int32_t sched_gpus_up(const struct sched *sched, int type);
/* The GPU group of a running job's first GPU, as applied; NO_NAME if it has none. */
uint32_t sched_first_group(const struct sched *sched, const struct job *job);
/* Millionths of a GPU: what is free of a type in a partition that some job asks for, and how much
 * of what a staged job holds is in it. */
int64_t sched_free_share(const struct sched *sched, uint32_t partition, int type);
int64_t sched_share_within(const struct sched *sched, const struct job *job, uint32_t partition);
/* What is free for a job on a type: sched_free_share, and for a job that may span types the idle
 * GPUs of its span_with too. */
int64_t sched_free_share_for(const struct sched *sched, const struct job *job, int type);
/* Whether sched_assign would succeed. */
bool sched_fits(struct sched *sched, const struct job *job, int type);
/* Why sched_assign would fail. Of several reasons, it gives the first in this order. */
enum wait_reason {
    WAIT_NONE,        /* the job fits */
    WAIT_LIMIT,       /* it would pass a quota or limit */
    WAIT_POWER,       /* it would pass the power cap */
    WAIT_RESERVATION, /* the nodes that have room are reserved */
    WAIT_NODE_DOWN,   /* it needs room on nodes that are down or draining */
    WAIT_RESOURCES,   /* too few GPUs or CPUs or too little memory is free, or the placer waits */
};
enum wait_reason sched_test(struct sched *sched, const struct job *job, int type);
/* Whether a job that holds nothing would be within its limits on some type, whatever is free. */
bool sched_within_limits(const struct sched *sched, const struct job *job);
/* The job's types, without those that its limits would refuse it even if no other job ran.
 * Limits that leave a type only a part of the job count as a refusal if another type holds it all,
 * since the job would then not span types. */
type_set sched_allowed_types(const struct sched *sched, const struct job *job);
/* Whether limits, which may be NULL, would let a job have this size and type if no other job ran.
 * The job need not have arrived. */
bool sched_limits_allow_alone(const struct sched *sched, const struct quota_class *quotas,
                              const struct job_spec *spec, const struct job_profile *profile,
                              int type);
/* The account that a job which holds nothing would take past a limit on the type, or NULL. */
const struct quota_account *sched_refusing_account(const struct sched *sched, const struct job *job,
                                                   int type);
/* Equal for jobs that count against the same limits; 0 for a job under none. */
static inline uint32_t sched_limit_class(const struct job *job)
{
    return job->quotas ? job->quotas->id : 0;
}
/* For asking what will fit once a job that is staged alone has ended. It must be taken back, with
 * `ended` false, before any action. */
void sched_suppose_ended(struct sched *sched, const struct job *job, bool ended);
/* The same, and what is free on the nodes that it would get: the mean over its GPUs. Where counts
 * suffice no nodes are chosen yet, and it is the type's idle part of one node. */
bool sched_room_at(struct sched *sched, const struct job *job, int type, struct resources *room);
/* True while a job within its limits fits exactly if its type has enough idle GPUs. Nodes are then
 * chosen after the decision, for the largest jobs first. It turns false for good, between
 * decisions, once a job or an event makes nodes matter. */
bool sched_counts_suffice(const struct sched *sched);
/* Whether, besides, there are no limits and no job can be bound to certain GPUs. */
bool sched_only_counts_matter(const struct sched *sched);
/* Jobs within their limits fit alike if they have the same demand and the same number here. */
uint32_t sched_placer_class(const struct sched *sched, const struct job *job);

/* Whether the placer may refuse the job although its nodes have the room. */
bool sched_placer_may_refuse(const struct sched *sched, const struct job *job);

/* The scheduler's availability profile (resource/availability_profile.h). Ask for it in `create`.
 * The scheduler enters nodes that are down or draining, other schedulers' jobs and advance
 * reservations; the policy books its own jobs. When counts stop sufficing, the profile turns to
 * `by_node` and loses its bookings. */
struct availability *sched_availability(struct sched *sched);
/* Fills in what a staged job takes, but for the times. */
void sched_booking_of(struct sched *sched, const struct job *job, struct booking *booking);
/* The time that a job would lose at its next start: --start-overhead, or that of a restart. */
usec sched_start_delay(const struct sched *sched, const struct job *job);
/* The time that a job would lose by being preempted or moved: to save its work, and to restart. */
usec sched_preemption_time(const struct sched *sched, const struct job *job);
/* A number that grows when a running job's speed changes through contention, the network or a slow
 * node. */
uint64_t sched_speed_changes(const struct sched *sched);
/* How long the scheduler expects a start of the job on the type to last: by its estimate, else by
 * its duration. A job may not start if that runs into an advance reservation of others. */
usec sched_stated_time(const struct sched *sched, const struct job *job, int type);
/* The advance reservation within which the job must start, and until when; NO_NAME if none. */
struct confinement {
    uint32_t reservation;
    usec until;
};
struct confinement sched_confinement(const struct sched *sched, const struct job *job);
/* Whether a waiting job names an advance reservation that is not open yet. It should block nobody.
 * The policy's capacity_changed is called when any reservation opens or closes. */
bool sched_awaits_reservation(const struct sched *sched, const struct job *job);

/* The jobs that ran before this decision, in the order they started; NULL begins and ends it. */
struct job *sched_next_running(struct sched *sched, const struct job *job);

#endif
