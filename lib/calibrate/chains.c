/* Chains of jobs. A job that had room and was under no limit, yet began only as an earlier job of
 * its user ended, is taken to have waited for that job. Any end can let a job start, so chains are
 * accepted only if such ends are the user's own far more often than chance would have it. */
#include "calibrate/evidence.h"

/* What was seen just before one job's start. */
struct start_context {
    bool waited, had_room;
    uint32_t own;  /* the job of its user that ended, or NO_NAME */
    double chance; /* that one of the jobs that ended would be its user's */
};

static struct start_context context_of(const struct playback *playback,
                                       const struct user_limit limits[HELD_UNITS], uint32_t at)
{
    const struct job_history *history = playback->history;
    const struct past_job *job = &history->jobs[at];
    struct recent_ends ends = playback_ends_before(playback, job);
    double running = fmax(1, playback->started - playback->ended);
    double share = fmax(playback->user_jobs[job->user] / running,
                        playback->user_gpus[job->user] / fmax(playback->used, 1));
    return (struct start_context){
        .waited =
            job->eligible <= job->start - history->lag && !at_user_limit(limits, playback, job),
        .had_room =
            playback->used + job->gpus <= history_peak_near(history, job->start, 3) + GPU_SLACK,
        .own =
            ends.own < at && job->is_first && history->jobs[ends.own].is_last ? ends.own : NO_NAME,
        .chance = 1 - pow(1 - fmin(share, 1), ends.count),
    };
}

/* Whether a job without room, which may have held this one back, began at about the same time. */
static bool follows_blocked_job(const struct job_history *history,
                                const struct start_context *contexts, uint32_t i)
{
    usec start = history->jobs[history->by_start[i]].start;
    for (int step = -1; step <= 1; step += 2)
        for (int64_t k = (int64_t)i + step, seen = 0;
             k >= 0 && k < history->count && seen < QUEUE_SCAN; k += step, seen++) {
            usec other = history->jobs[history->by_start[k]].start;
            if (other < start - history->lag || other > start + history->lag)
                break;
            if (contexts[k].waited && !contexts[k].had_room)
                return true;
        }
    return false;
}

bool find_chains(struct job_history *history, const struct user_limit limits[HELD_UNITS],
                 struct job_chains *chains)
{
    struct playback playback;
    struct start_context *contexts =
        arena_array(history->arena, struct start_context, history->count);
    uint32_t *after = arena_array(history->arena, uint32_t, history->count);
    *chains = (struct job_chains){0};
    if (!playback_start(&playback, history))
        return false;
    for (uint32_t i = 0; i < history->count; i++) {
        playback_advance(&playback, history->jobs[history->by_start[i]].start - history->lag);
        contexts[i] = context_of(&playback, limits, history->by_start[i]);
    }
    double variance = 0;
    for (uint32_t i = 0; i < history->count; i++) {
        const struct start_context *context = &contexts[i];
        after[history->by_start[i]] = NO_NAME;
        if (!context->waited || !context->had_room || follows_blocked_job(history, contexts, i))
            continue;
        after[history->by_start[i]] = context->own;
        chains->cases += context->own != NO_NAME;
        chains->expected += context->chance;
        variance += context->chance * (1 - context->chance);
    }
    double needed = fmax(1.5 * chains->expected, chains->expected + 4 * sqrt(variance));
    if (!history->has_users || (double)chains->cases < FEWEST_CASES + needed)
        return true;
    chains->after = after;
    for (uint32_t at = 0; at < history->count; at++)
        if (after[at] != NO_NAME)
            history->jobs[at].eligible = history->jobs[after[at]].end;
    return true;
}
