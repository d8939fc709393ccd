/* Limits per user. A limit shows as a ceiling: nobody passes it, and the jobs of users who sit at
 * it begin just as their other jobs end. Without a limit such starts thin out towards the top. */
#include "calibrate/evidence.h"

/* A job that waited, and began as another job of its user ended. */
struct handover {
    uint32_t user;
    double wanted[HELD_UNITS]; /* what its user would have held had it started earlier */
    bool had_room;
    bool explained; /* by a limit that is found already */
};

struct handovers {
    struct handover *items;
    size_t count;
};

/* Only this many of the highest distinct peaks are tried as the limit. */
enum { MOST_LEVELS = 16 };

static double running_jobs(const struct playback *playback, uint32_t user)
{
    return playback->user_jobs[user] + playback->user_cpu_jobs[user];
}

static bool find_peaks(const struct job_history *history, struct user_limit limits[HELD_UNITS])
{
    struct playback playback;
    for (int unit = 0; unit < HELD_UNITS; unit++)
        limits[unit] = (struct user_limit){
            .user_peaks = arena_array(history->arena, double, history->user_count)};
    if (!playback_start(&playback, history))
        return false;
    double *jobs = limits[HELD_JOBS].user_peaks, *gpus = limits[HELD_GPUS].user_peaks;
    for (uint32_t i = 0; i < history->count; i++) {
        const struct past_job *job = &history->jobs[history->by_start[i]];
        playback_advance(&playback, job->start);
        jobs[job->user] = fmax(jobs[job->user], running_jobs(&playback, job->user));
        gpus[job->user] = fmax(gpus[job->user], ceil(playback.user_gpus[job->user] - GPU_SLACK));
    }
    if (!playback_start(&playback, history))
        return false;
    for (size_t i = 0; i < history->cpu_event_count; i++) {
        uint32_t user = history->cpu_events[i].user;
        playback_advance(&playback, history->cpu_events[i].time);
        jobs[user] = fmax(jobs[user], running_jobs(&playback, user));
    }
    return true;
}

static bool find_handovers(const struct job_history *history, struct handovers *handovers)
{
    struct playback playback;
    handovers->items = arena_array(history->arena, struct handover, history->count);
    if (!playback_start(&playback, history))
        return false;
    for (uint32_t i = 0; i < history->count; i++) {
        const struct past_job *job = &history->jobs[history->by_start[i]];
        playback_advance(&playback, job->start - history->lag);
        if (job->eligible > job->start - history->lag ||
            playback_ends_before(&playback, job).own == NO_NAME)
            continue;
        struct handover handover = {
            job->user,
            {running_jobs(&playback, job->user) + 1, playback.user_gpus[job->user] + job->gpus},
            .had_room = playback.used + job->gpus <= history->peak + GPU_SLACK};
        /* A user who fills most of the cluster meets a ceiling without any limit. */
        if (handover.had_room || handover.wanted[HELD_GPUS] <= 0.75 * history->peak)
            handovers->items[handovers->count++] = handover;
    }
    return true;
}

/* Fills in the evidence for limit->most, and says whether it suffices. */
static bool weigh(const struct job_history *history, const struct handovers *handovers,
                  enum held_unit unit, struct user_limit *limit, bool *seen)
{
    size_t with_room = 0, just_below = 0;
    double below = limit->most - fmax(1, floor(limit->most / 8));
    limit->cases = limit->users = limit->exempt = 0;
    for (uint32_t user = 0; user < history->user_count; user++) {
        seen[user] = false;
        limit->exempt += limit->user_peaks[user] > limit->most;
    }
    for (size_t i = 0; i < handovers->count; i++) {
        const struct handover *handover = &handovers->items[i];
        if (handover->explained || limit->user_peaks[handover->user] > limit->most)
            continue;
        if (handover->wanted[unit] <= limit->most + GPU_SLACK) {
            just_below += handover->wanted[unit] > below + GPU_SLACK;
            continue;
        }
        limit->cases++;
        with_room += handover->had_room;
        limit->users += !seen[handover->user];
        seen[handover->user] = true;
    }
    /* A ceiling that some users pass is more easily chance. */
    return limit->cases >= FEWEST_CASES + (limit->exempt ? just_below : just_below / 2) &&
           limit->exempt <= limit->users / 3 && (with_room >= FEWEST_CASES || limit->users >= 3);
}

/* The limit in this unit that explains the most, with `most` 0 if none has enough evidence. */
static struct user_limit best_limit(const struct job_history *history,
                                    const struct handovers *handovers, enum held_unit unit,
                                    double *peaks, bool *seen)
{
    struct user_limit best = {.user_peaks = peaks}, tried = {INFINITY, .user_peaks = peaks};
    for (int level = 0; level < MOST_LEVELS; level++) {
        double above = tried.most;
        tried.most = 0;
        for (uint32_t user = 0; user < history->user_count; user++)
            tried.most = peaks[user] < above ? fmax(tried.most, peaks[user]) : tried.most;
        if (tried.most > 0 && weigh(history, handovers, unit, &tried, seen) &&
            tried.cases > best.cases)
            best = tried;
    }
    return best;
}

bool find_user_limits(const struct job_history *history, struct user_limit limits[HELD_UNITS])
{
    struct handovers handovers = {0};
    bool *seen = arena_array(history->arena, bool, history->user_count);
    if (!seen || !find_peaks(history, limits) || !find_handovers(history, &handovers))
        return false;
    if (!history->has_users)
        return true;
    for (enum held_unit unit = 0; unit < HELD_UNITS; unit++)
        limits[unit] = best_limit(history, &handovers, unit, limits[unit].user_peaks, seen);
    /* The weaker of the two must stand on cases of its own. */
    enum held_unit first =
        limits[HELD_GPUS].cases > limits[HELD_JOBS].cases ? HELD_GPUS : HELD_JOBS;
    enum held_unit second = first == HELD_GPUS ? HELD_JOBS : HELD_GPUS;
    for (size_t i = 0; limits[first].most > 0 && i < handovers.count; i++)
        handovers.items[i].explained =
            handovers.items[i].wanted[first] > limits[first].most + GPU_SLACK;
    limits[second] = best_limit(history, &handovers, second, limits[second].user_peaks, seen);
    return true;
}

bool at_user_limit(const struct user_limit limits[HELD_UNITS], const struct playback *playback,
                   const struct past_job *job)
{
    const double wanted[HELD_UNITS] = {running_jobs(playback, job->user) + 1,
                                       playback->user_gpus[job->user] + job->gpus};
    for (int unit = 0; unit < HELD_UNITS; unit++)
        if (limits[unit].most > 0 &&
            wanted[unit] > fmax(limits[unit].most, limits[unit].user_peaks[job->user]) + GPU_SLACK)
            return true;
    return false;
}
