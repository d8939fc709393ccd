#include "reference_scheduler.h"

#include <stdlib.h>
#include <string.h>

enum { WAITING = -1 };

struct state {
    struct reference_job *job;
    int type, tier;
    double left, value;
    usec overhead_left, ran, waited, turn; /* the middle two since its last promotion */
    usec held, end, expected_end;
};

struct run {
    struct reference_case *reference;
    const struct reference_rules *rules;
    usec now;
    struct state states[REFERENCE_JOBS];
    struct state *line[REFERENCE_JOBS]; /* the jobs present, by place */
    int count, arrived, finished;
    double services[REFERENCE_JOBS]; /* of those finished */
};

static double speed_of(int type)
{
    return 1.0 / (1 << type);
}

static bool in_queues(const struct reference_rules *rules)
{
    return rules->order == REFERENCE_LAS || rules->order == REFERENCE_GITTINS;
}

static double threshold_of(const struct run *run, const struct state *state)
{
    return run->rules->thresholds[state->tier] * 1e6;
}

static double attained(const struct state *state)
{
    return (double)state->ran * state->job->gpus;
}

static double index_until(const struct run *run, double from, double until)
{
    double ended = 0, spent = 0;
    for (int i = 0; i < run->finished; i++)
        if (run->services[i] > from) {
            ended += run->services[i] <= until;
            spent += fmin(run->services[i], until) - from;
        }
    return ended > 0 ? ended / spent : 0;
}

static double gittins_index(const struct run *run, const struct state *state)
{
    if (run->rules->thresholds[0] > 0)
        return index_until(run, attained(state), threshold_of(run, state));
    double best = 0;
    for (int i = 0; i < run->finished; i++)
        best = fmax(best, index_until(run, attained(state), run->services[i]));
    return best;
}

static double value_of(const struct run *run, const struct state *state)
{
    const struct reference_job *job = state->job;
    switch (run->rules->order) {
    case REFERENCE_SHORTEST:
        return (double)job->duration - run->rules->aging * (double)(run->now - job->submit);
    case REFERENCE_REMAINING_TIME:
        return state->left;
    case REFERENCE_REMAINING_SERVICE:
        return state->left * job->gpus;
    case REFERENCE_DEADLINE:
        return (double)job->deadline;
    case REFERENCE_LAS:
        return run->rules->thresholds[0] > 0 ? 0 : attained(state);
    case REFERENCE_GITTINS:
        return -gittins_index(run, state);
    default:
        return 0;
    }
}

static bool goes_first(const struct run *run, const struct state *a, const struct state *b)
{
    if (a->tier != b->tier)
        return a->tier < b->tier;
    if (a->value != b->value)
        return a->value < b->value;
    if (!run->rules->by_first_start)
        return run->rules->order == REFERENCE_LAS && run->rules->thresholds[0] <= 0 &&
               a->job < b->job;
    return a->job->start != b->job->start ? a->job->start < b->job->start : a->job < b->job;
}

/* Stable, so that ties go by place. */
static void sort_present(struct run *run, struct state **sorted)
{
    for (int i = 0; i < run->count; i++) {
        int at = i;
        run->line[i]->value = value_of(run, run->line[i]);
        for (; at && goes_first(run, run->line[i], sorted[at - 1]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = run->line[i];
    }
}

static void move_to_tail(struct run *run, bool (*moves)(struct run *, struct state *))
{
    struct state *moved[REFERENCE_JOBS];
    int kept = 0, count = 0;
    for (int i = 0; i < run->count; i++) {
        struct state *state = run->line[i];
        *(moves(run, state) ? &moved[count++] : &run->line[kept++]) = state;
    }
    memcpy(run->line + kept, moved, (size_t)count * sizeof *moved);
}

static bool ends(struct run *run, struct state *state)
{
    if (state->type == WAITING || state->end > run->now)
        return false;
    state->job->end = run->now;
    run->services[run->finished++] = (double)state->held * state->job->gpus;
    return true;
}

static bool ends_its_turn(struct run *run, struct state *state)
{
    if (!run->rules->quantum || state->type == WAITING || state->turn < run->rules->quantum)
        return false;
    state->turn = 0;
    return true;
}

static usec until_promotion(const struct run *run, const struct state *state)
{
    if (run->rules->promote <= 0 || !state->tier || state->type != WAITING)
        return TIME_NEVER;
    return usec_max(0, usec_round(run->rules->promote * (double)state->ran) - state->waited);
}

static bool over_threshold(const struct run *run, const struct state *state)
{
    return threshold_of(run, state) > 0 && attained(state) >= threshold_of(run, state);
}

static bool changes_queue(struct run *run, struct state *state)
{
    if (!until_promotion(run, state)) {
        state->tier = 0;
        state->ran = state->waited = 0;
        return true;
    }
    if ((run->rules->tick && run->now % run->rules->tick) || !over_threshold(run, state))
        return false;
    while (over_threshold(run, state))
        state->tier++;
    return true;
}

static bool waits(struct run *run, struct state *state)
{
    (void)run;
    return state->type == WAITING;
}

static void give(struct run *run, struct state *state, int type)
{
    if (type == state->type)
        return;
    state->job->preemptions += state->type != WAITING;
    state->type = type;
    state->turn = 0;
    if (type == WAITING)
        return;
    state->overhead_left = state->job->start < TIME_NEVER ? run->reference->overhead : 0;
    state->job->start = usec_min(state->job->start, run->now);
    state->end = run->now + state->overhead_left + usec_round(state->left / speed_of(type));
    state->expected_end = run->now + (state->job->estimate << type);
}

static void walk(struct run *run)
{
    bool preempts = run->rules->order >= REFERENCE_REMAINING_TIME;
    struct state *sorted[REFERENCE_JOBS];
    int idle[REFERENCE_TYPES];
    memcpy(idle, run->reference->gpus, sizeof idle);
    sort_present(run, sorted);
    for (int i = 0; !preempts && i < run->count; i++)
        if (sorted[i]->type != WAITING)
            idle[sorted[i]->type] -= sorted[i]->job->gpus;
    for (int i = 0; i < run->count; i++) {
        if (!preempts && sorted[i]->type != WAITING)
            continue;
        int type = 0, gpus = sorted[i]->job->gpus;
        while (type < run->reference->type_count && idle[type] < gpus)
            type++;
        bool fits = type < run->reference->type_count;
        if (!fits && run->rules->block)
            return;
        give(run, sorted[i], fits ? type : WAITING);
        if (fits)
            idle[type] -= gpus;
    }
}

struct booking {
    usec start, end;
    int type, gpus;
};

/* Use is at its highest at the start of the wanted stretch or of some booking within it. */
static bool has_room(const struct run *run, const struct booking *booked, int count,
                     struct booking wanted)
{
    for (int at = -1; at < count; at++) {
        usec time = at < 0 ? wanted.start : booked[at].start;
        int used = wanted.gpus;
        for (int i = 0; i < count; i++)
            if (booked[i].type == wanted.type && booked[i].start <= time && time < booked[i].end)
                used += booked[i].gpus;
        if (wanted.start <= time && time < wanted.end && used > run->reference->gpus[wanted.type])
            return false;
    }
    return true;
}

static struct booking earliest(const struct run *run, const struct booking *booked, int count,
                               const struct reference_job *job)
{
    struct booking best = {.start = TIME_NEVER};
    for (int type = 0; type < run->reference->type_count; type++)
        for (int after = -1; after < count; after++) {
            usec start = after < 0 ? run->now : booked[after].end;
            struct booking wanted = {start, start + (job->estimate << type), type, job->gpus};
            if (start < best.start && has_room(run, booked, count, wanted))
                best = wanted;
        }
    return best;
}

static void backfill(struct run *run)
{
    struct booking booked[REFERENCE_JOBS];
    int count = 0, reserved = 0;
    for (int i = 0; i < run->count; i++) {
        const struct state *state = run->line[i];
        if (state->type != WAITING)
            booked[count++] =
                (struct booking){run->now, usec_max(state->expected_end, run->now + 1), state->type,
                                 state->job->gpus};
    }
    for (int i = 0; i < run->count; i++) {
        if (run->line[i]->type != WAITING)
            continue;
        struct booking booking = earliest(run, booked, count, run->line[i]->job);
        if (booking.start == run->now)
            give(run, run->line[i], booking.type);
        if (booking.start == run->now || reserved++ < run->rules->depth)
            booked[count++] = booking;
    }
}

static usec until_own_event(const struct run *run, const struct state *state)
{
    const struct reference_rules *rules = run->rules;
    usec next = until_promotion(run, state);
    bool running = state->type != WAITING;
    if (rules->tick && (over_threshold(run, state) || rules->thresholds[0] <= 0))
        next = usec_min(next, rules->tick - run->now % rules->tick);
    if (!running)
        return next;
    next = usec_min(next, state->end - run->now);
    if (rules->quantum)
        next = usec_min(next, state->overhead_left + rules->quantum - state->turn);
    if (threshold_of(run, state) <= attained(state))
        return next;
    usec run_on = usec_round(ceil(threshold_of(run, state) / state->job->gpus)) - state->ran;
    if (rules->tick)
        run_on += (rules->tick - (run->now + run_on) % rules->tick) % rules->tick;
    return usec_min(next, run_on);
}

static void advance(struct run *run)
{
    usec step = run->arrived < REFERENCE_JOBS ? run->reference->jobs[run->arrived].submit - run->now
                                              : TIME_NEVER;
    for (int i = 0; i < run->count; i++)
        step = usec_min(step, until_own_event(run, run->line[i]));
    for (int i = 0; i < run->count; i++) {
        struct state *state = run->line[i];
        if (state->type == WAITING) {
            state->waited += state->ran ? step : 0;
            continue;
        }
        usec lost = usec_min(step, state->overhead_left);
        state->overhead_left -= lost;
        state->left -= (double)(step - lost) * speed_of(state->type);
        state->turn += step - lost;
        state->ran += step;
        state->held += step;
    }
    run->now += step;
}

static void arrive(struct run *run)
{
    struct reference_job *job = &run->reference->jobs[run->arrived];
    job->start = TIME_NEVER;
    job->preemptions = 0;
    struct state *state = run->line[run->count++] = &run->states[run->arrived++];
    *state = (struct state){.job = job, .type = WAITING, .left = (double)job->duration};
}

/* Places count within a queue, so jobs that leave several at once go by queue first. */
static void group_by_queue(struct run *run)
{
    for (int i = 1; i < run->count; i++)
        for (int at = i; at && run->line[at]->tier < run->line[at - 1]->tier; at--) {
            struct state *state = run->line[at];
            run->line[at] = run->line[at - 1];
            run->line[at - 1] = state;
        }
}

void reference_run(struct reference_case *reference, const struct reference_rules *rules)
{
    struct run run = {.reference = reference, .rules = rules};
    while (run.finished < REFERENCE_JOBS) {
        advance(&run);
        move_to_tail(&run, ends);
        run.count = run.arrived - run.finished;
        while (run.arrived < REFERENCE_JOBS && reference->jobs[run.arrived].submit == run.now)
            arrive(&run);
        group_by_queue(&run);
        move_to_tail(&run, in_queues(rules) ? changes_queue : ends_its_turn);
        if (rules->depth)
            backfill(&run);
        else
            walk(&run);
        if (in_queues(rules))
            move_to_tail(&run, waits);
    }
}
