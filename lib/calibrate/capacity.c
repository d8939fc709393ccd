/* Capacity over time. No order of the queue leaves GPUs idle while even the largest waiting job
 * would fit, so where that lasts, some of the cluster was out of service. */
#include "calibrate/evidence.h"

struct queue_state queue_state_at(const struct playback *playback,
                                  const struct user_limit limits[HELD_UNITS], usec now)
{
    const struct job_history *history = playback->history;
    struct queue_state state = {.used = playback->used};
    uint32_t at = playback->next[history->count];
    for (int seen = 0; at != history->count && seen < QUEUE_SCAN; at = playback->next[at], seen++) {
        const struct past_job *job = &history->jobs[at];
        if (job->eligible > now - history->lag || at_user_limit(limits, playback, job))
            continue;
        state.smallest = state.largest > 0 ? fmin(state.smallest, job->gpus) : job->gpus;
        state.largest = fmax(state.largest, job->gpus);
    }
    return state;
}

bool sample_queue(const struct job_history *history, const struct user_limit limits[HELD_UNITS],
                  struct queue_states *states)
{
    struct playback playback;
    states->step = history->day / STATES_PER_DAY;
    states->count = (size_t)((history->closes - history->opens) / states->step) + 1;
    states->items = arena_array(history->arena, struct queue_state, states->count);
    if (!playback_start(&playback, history))
        return false;
    for (size_t i = 0; i < states->count; i++) {
        usec now = history->opens + (usec)i * states->step;
        playback_advance(&playback, now);
        states->items[i] = queue_state_at(&playback, limits, now);
    }
    return true;
}

static bool has_room(const struct queue_state *state, double job_gpus, double gpus)
{
    return job_gpus > 0 && state->used + job_gpus <= gpus + GPU_SLACK;
}

struct idle_evidence count_unexplained_idling(const struct queue_states *states, double gpus)
{
    struct idle_evidence evidence = {0};
    double squares = 0; /* of the lengths of the stretches, which are cut after a day */
    for (size_t i = 0, length = 0; i < states->count; i++) {
        evidence.queued += states->items[i].largest > 0;
        bool unexplained = has_room(&states->items[i], states->items[i].largest, gpus);
        evidence.unexplained += unexplained;
        squares += unexplained ? 2 * (double)length + 1 : 0;
        length = unexplained ? (length + 1) % STATES_PER_DAY : 0;
    }
    evidence.spread = sqrt(squares);
    return evidence;
}

/* The peak use in a range of states, if for `share` of it a waiting job had room; else INFINITY. */
static double level_in(const struct queue_states *states, size_t first, size_t end, bool largest,
                       double share, double gpus)
{
    double peak = 0, idling = 0;
    end = end < states->count ? end : states->count;
    for (const struct queue_state *state = states->items + first; state < states->items + end;
         state++) {
        peak = fmax(peak, state->used);
        idling += has_room(state, largest ? state->largest : state->smallest, gpus);
    }
    return idling > share * (double)(end - first) ? peak : INFINITY;
}

double capacity_in_quarter(const struct queue_states *states, enum capacity_reading reading,
                           size_t quarter, double gpus)
{
    static const size_t days_around[READING_COUNT] = {[BY_THREE_DAYS] = 1, [BY_WEEK] = 3};
    const size_t week = (size_t)7 * STATES_PER_DAY;
    size_t first = quarter * STATES_PER_QUARTER;
    if (reading == CAPACITY_FULL)
        return INFINITY;
    if (first + STATES_PER_QUARTER > states->count)
        return level_in(states, states->count > week ? states->count - week : 0, states->count,
                        reading == BY_QUARTER, 0.1, gpus);
    if (reading == BY_QUARTER)
        return level_in(states, first, first + STATES_PER_QUARTER, true, 0.5, gpus);
    size_t day = first / STATES_PER_DAY, around = days_around[reading];
    return level_in(states, (day > around ? day - around : 0) * STATES_PER_DAY,
                    (day + around + 1) * STATES_PER_DAY, false, 0.1, gpus);
}
