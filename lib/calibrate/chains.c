/* Chains of jobs. A job that had room and was under no limit, yet began only as an earlier job of
 * its user ended, is taken to have waited for that job. Any end can let a job start, so chains are
 * accepted only if such ends are the user's own far more often than chance would have it. An
 * array's limit, an account's limit or a full partition has the same effect, so what a simulation
 * of the known rules shows too is no evidence. */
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

/* The jobs that look chained. */
struct links {
    uint32_t *after; /* as in struct job_chains */
    double cases, expected, variance;
};

static bool find_links(const struct job_history *history,
                       const struct user_limit limits[HELD_UNITS], struct links *links)
{
    struct playback playback;
    struct start_context *contexts =
        arena_array(history->arena, struct start_context, history->count);
    *links = (struct links){.after = arena_array(history->arena, uint32_t, history->count)};
    if (!playback_start(&playback, history))
        return false;
    for (uint32_t i = 0; i < history->count; i++) {
        playback_advance(&playback, history->jobs[history->by_start[i]].start - history->lag);
        contexts[i] = context_of(&playback, limits, history->by_start[i]);
    }
    for (uint32_t i = 0; i < history->count; i++) {
        const struct start_context *context = &contexts[i];
        links->after[history->by_start[i]] = NO_NAME;
        if (!context->waited || !context->had_room || follows_blocked_job(history, contexts, i))
            continue;
        links->after[history->by_start[i]] = context->own;
        links->cases += context->own != NO_NAME;
        links->expected += context->chance;
        links->variance += context->chance * (1 - context->chance);
    }
    return true;
}

/* Drops the links of the jobs that look chained in the simulation too. The rest are then set
 * against those that only the simulation has, as in McNemar's test. Both histories have the jobs in
 * the same order. */
static void drop_simulated_links(const struct job_history *history, struct links *links,
                                 const struct job_history *simulated, const struct links *others)
{
    links->expected = others->cases;
    for (uint32_t at = 0, other = 0; at < history->count && other < simulated->count; at++) {
        if (!history->jobs[at].is_first || history->jobs[at].index != simulated->jobs[other].index)
            continue;
        if (others->after[other++] != NO_NAME && links->after[at] != NO_NAME) {
            links->after[at] = NO_NAME;
            links->cases--;
            links->expected--;
        }
    }
    links->variance = links->cases + links->expected;
}

static bool beats_chance(const struct links *links)
{
    return links->cases >=
           FEWEST_CASES + fmax(1.5 * links->expected, links->expected + 4 * sqrt(links->variance));
}

bool find_chains(struct job_history *history, const struct job_history *simulated,
                 const struct user_limit limits[HELD_UNITS], struct job_chains *chains)
{
    struct links links, others;
    if (!find_links(history, limits, &links) || !find_links(simulated, limits, &others))
        return false;
    if (beats_chance(&links) && others.cases >= FEWEST_CASES &&
        others.cases > others.expected + 2 * sqrt(others.variance))
        drop_simulated_links(history, &links, simulated, &others);
    *chains = (struct job_chains){.cases = (size_t)links.cases, .expected = links.expected};
    if (!history->has_users || !beats_chance(&links))
        return true;
    chains->after = links.after;
    for (uint32_t at = 0; at < history->count; at++)
        if (links.after[at] != NO_NAME)
            history->jobs[at].eligible = history->jobs[links.after[at]].end;
    return true;
}
