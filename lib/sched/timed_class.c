/* The classes of jobs that advance reservations treat alike, by their rights and stated times. */
#include "sched/internal.h"

#include <string.h>

uint32_t reservation_class(const struct sched *sched, const struct job *job, uint32_t placer_class)
{
    const struct workload *truth = sched->config.workload;
    struct {
        struct reservation_rights rights;
        double work;
        uint32_t placer_class, profile;
    } key = {rights_of(sched, job), workload_stated_work(truth, job->spec), placer_class,
             job->profile->id};
    uint32_t id = job->first_start == TIME_NONE
                      ? intern(sched->reservation_classes, &key, sizeof key)
                      : NO_NAME;
    return id == NO_NAME ? UINT32_MAX - job->submit_order : FIRST_RESERVATION_CLASS + id;
}

/* What the jobs of a timed class have in common. Its keys are all longer than reservation_class's.
 */
struct timed_key {
    struct reservation_rights rights;
    usec delay; /* of their starts */
    uint32_t placer_class;
    uint32_t moves;                    /* 1 for running jobs */
    union {                            /* by type + 1, as far as the cluster has types */
        double speeds[MAX_TYPES + 1];  /* of waiting jobs: the worst */
        usec outlasted[MAX_TYPES + 1]; /* by running jobs: the last edge of a reservation, or 0 */
    };
};

struct timed_run timed_run_of(const struct sched *sched, struct timed_class timed, int type)
{
    struct timed_key key;
    const char *stored = sched->reservation_classes->items[timed.id - 1].text;
    size_t common = offsetof(struct timed_key, speeds), each = sizeof *key.speeds;
    memcpy(&key, stored, common);
    memcpy(&key.speeds[type + 1], stored + common + (size_t)(type + 1) * each, each);
    if (key.moves)
        return (struct timed_run){key.rights, usec_max(sched->now, key.outlasted[type + 1]) + 1};
    usec time = usec_min(usec_max(usec_round(timed.work / key.speeds[type + 1]), 1), MAX_SPAN);
    return (struct timed_run){key.rights, sched->now + key.delay + time};
}

bool sched_class_has_rights(const struct sched *sched, uint32_t timed_class)
{
    struct reservation_rights rights;
    memcpy(&rights, sched->reservation_classes->items[timed_class - 1].text, sizeof rights);
    return reservation_rights_any(&rights);
}

static struct timed_key begin_timed_key(const struct sched *sched, const struct job *job)
{
    return (struct timed_key){.rights = rights_of(sched, job),
                              .placer_class = untimed_class(sched, job)};
}

static uint32_t timed_id(const struct sched *sched, const struct timed_key *key)
{
    size_t unused = (size_t)(MAX_TYPES - sched->capacity.cluster->type_count);
    return intern(sched->reservation_classes, key, sizeof *key - unused * sizeof *key->speeds) + 1;
}

static double stated_work_left(const struct sched *sched, const struct job *job)
{
    return workload_stated_work_left(sched->config.workload, job->spec,
                                     job_work_left(job, sched->now));
}

struct timed_class sched_timed_class(const struct sched *sched, const struct job *job)
{
    if (!reservations_lie_ahead(sched) || sched->driver.jobs_stay)
        return (struct timed_class){0};
    if (job->running)
        return (struct timed_class){.deferred = !job->staged};
    const struct workload *truth = sched->config.workload;
    const struct job_profile *profile = workload_same_profile(truth, job->profile);
    struct timed_key key = begin_timed_key(sched, job);
    key.delay = sched_start_delay(sched, job);
    key.speeds[0] = 1;
    for (type_set rest = profile->demand.types; rest; rest &= rest - 1)
        key.speeds[lowest_bit(rest) + 1] =
            profile_worst_speed(truth->cluster, profile, lowest_bit(rest));
    return (struct timed_class){timed_id(sched, &key), .work = stated_work_left(sched, job)};
}

/* A bound on the speed of a running job for the rest of its run. Contention and stragglers only
 * slow a job, but a network, a partner or a tuned batch size may beat its rate. */
static double top_speed(const struct workload *truth, const struct job *job,
                        const struct job_profile *profile)
{
    if (truth->topology || job->partner || job->phase != UNTUNED || job->staged->spanned)
        return INFINITY;
    return fmax(job->speed, fmax(profile->packed[job->type], profile->spread[job->type]));
}

/* Whenever it moves, the job cannot end sooner than if it ran at the better of the two speeds from
 * now on. */
struct timed_class sched_timed_class_of_mover(const struct sched *sched, const struct job *job,
                                              type_set types)
{
    if (!reservations_lie_ahead(sched) || !job->running || job->staged != job->alloc ||
        job->type == NO_TYPE || sched->driver.jobs_stay)
        return (struct timed_class){0};
    const struct workload *truth = sched->config.workload;
    const struct job_profile *profile = workload_same_profile(truth, job->profile);
    struct timed_key key = begin_timed_key(sched, job);
    key.moves = 1;
    /* The margin covers rounding. */
    double work = 0.999999 * stated_work_left(sched, job), own = top_speed(truth, job, profile);
    for (; types; types &= types - 1) {
        int type = lowest_bit(types);
        double speed = fmax(own, profile_worst_speed(truth->cluster, profile, type));
        usec end = sched->now + usec_min(usec_round(work / speed), MAX_SPAN) - 1;
        key.outlasted[type + 1] = reservations_last_edge_before(&truth->reservations, end);
    }
    return (struct timed_class){timed_id(sched, &key), .work = 1};
}
