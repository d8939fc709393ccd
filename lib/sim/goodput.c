#include "sim/goodput.h"

#include "resource/group_span.h"
#include "sim/failures.h"

/* Work that ends this many microseconds into an interval is a matter of rounding: no save. */
enum { ROUNDING = 10 };

static struct goodput_job *state_of(const struct execution *execution, const struct job *job)
{
    return &execution->goodput[job->index];
}

/* With x = interval / gap, the time per unit of work is (e^(x + cost / gap) - 1) / x (Daly, 2006).
 * It is least where x + log(1 - x) = -cost / gap. */
double best_checkpoint_interval(double cost, double gap)
{
    double low = 0, high = fmin(1, sqrt(2 * cost / gap));
    while (high - low > 1e-9 * high) {
        double x = (low + high) / 2;
        *(x + log1p(-x) > -cost / gap ? &low : &high) = x;
    }
    return high * gap;
}

bool goodput_saves_in_notice(const struct execution *execution, const struct job *job)
{
    const struct sim_options *options = &execution->config->options;
    return options->spot_notice && state_of(execution, job)->cost <= options->spot_notice &&
           options->preempted == PREEMPTED_RESUME;
}

/* How often, per microsecond, a running job is expected to lose its unsaved work. */
static double failure_rate(const struct execution *execution, const struct job *job)
{
    const struct failures *failures = execution->failures;
    const struct placement *placement = sched_placement(job);
    if (!placement)
        return 0;
    double rate = failures->failure_rate * fmax(1, placement->node_count);
    if (failures->reclaim_rate + failures->listed_reclaim_rate > 0 &&
        !goodput_saves_in_notice(execution, job))
        for (struct group_span at = {0};
             placement_next_span(sched_capacity(execution->sched), placement, &at);)
            rate += failures->nodes[at.node].spot * failures->reclaim_rate +
                    failures->nodes[at.node].has_listed_reclaims * failures->listed_reclaim_rate;
    return rate;
}

static double pace_of(const struct execution *execution, const struct job *job)
{
    const struct placement *placement = sched_placement(job);
    for (struct group_span at = {0};
         execution->failures->stragglers && placement && !execution->as_recorded &&
         placement_next_span(sched_capacity(execution->sched), placement, &at);)
        if (execution->failures->nodes[at.node].slow)
            return execution->config->options.straggler_speed;
    return 1;
}

usec goodput_save_time(const struct execution *execution, const struct job *job)
{
    const struct sim_options *options = &execution->config->options;
    if (execution->as_recorded || job->profile->required_rate > 0)
        return 0;
    double gigabits = 8 * job->profile->facts.checkpoint_gb;
    bool writes = options->checkpoint_gbps > 0 && gigabits > 0;
    return options->checkpoint_cost +
           (writes ? usec_min(from_seconds(gigabits / options->checkpoint_gbps), MAX_SPAN) : 0);
}

static usec interval_of(const struct execution *execution, const struct job *job, usec cost)
{
    usec given = execution->config->options.checkpoint;
    if (given != CHECKPOINT_AUTO || !cost)
        return usec_max(given, 0);
    double rate = failure_rate(execution, job);
    return rate > 0 ? usec_max(1, usec_round(best_checkpoint_interval((double)cost, 1 / rate)))
                    : TIME_NEVER;
}

usec goodput_started(struct execution *execution, const struct job *job)
{
    struct goodput_job *state = state_of(execution, job);
    state->cost = goodput_save_time(execution, job);
    state->interval = interval_of(execution, job, state->cost);
    state->pace = pace_of(execution, job);
    state->saved_useful = execution->extras[job->index].useful_gpu_seconds;
    return state->owed;
}

/* The time that the run has spent on work by `time`. */
static usec worked_by(const struct execution *execution, struct job *job, usec time)
{
    const struct goodput_job *state = state_of(execution, job);
    usec elapsed = time - execution_job_of(execution, job)->working_from;
    usec period = state->interval + state->cost;
    return state->cost
               ? elapsed / period * state->interval + usec_min(elapsed % period, state->interval)
               : elapsed;
}

/* The time that the run spends on work from the job's progress_from until `time`. */
static double worked_until(const struct execution *execution, struct job *job, usec time)
{
    return (double)(worked_by(execution, job, time) -
                    worked_by(execution, job, job->progress_from));
}

usec goodput_add_saves(struct execution *execution, struct job *job, usec left)
{
    struct goodput_job *state = state_of(execution, job);
    const struct placement *placement = sched_placement(job);
    state->speed = job->speed;
    state->useful_rate = (placement ? placement->count : job->profile->demand.gpus) *
                         sched_gpu_share(job) * state->pace / SECOND;
    if (!state->cost || !left || left >= TIME_NEVER)
        return left;
    usec elapsed = job->progress_from - execution_job_of(execution, job)->working_from;
    usec worked = worked_by(execution, job, job->progress_from) + left;
    int64_t saves = usec_max(0, worked - ROUNDING) / state->interval;
    usec saving = usec_round((double)saves * (double)state->cost);
    usec total = usec_min(usec_max(left, worked + saving - elapsed), TIME_NEVER);
    job->speed *= (double)left / (double)total;
    return total;
}

double goodput_work_left(const struct execution *execution, struct job *job, usec time)
{
    return fmax(0, job->work_left -
                       state_of(execution, job)->speed * worked_until(execution, job, time));
}

void goodput_settle(struct execution *execution, struct job *job, usec checkpoint)
{
    struct goodput_job *state = state_of(execution, job);
    double *useful = &execution->extras[job->index].useful_gpu_seconds;
    if (checkpoint >= job->progress_from)
        state->saved_useful =
            *useful + state->useful_rate * worked_until(execution, job, checkpoint);
    *useful += state->useful_rate * worked_until(execution, job, execution->now);
}

void goodput_saved(struct execution *execution, struct job *job, usec checkpoint)
{
    struct goodput_job *state = state_of(execution, job);
    usec start_up_left = execution_job_of(execution, job)->working_from - execution->now;
    usec unsaved = execution->now - checkpoint;
    if (start_up_left >= 0)
        state->owed = usec_min(state->owed, start_up_left);
    else /* a save that is under way needs only its rest */
        state->owed = unsaved ? state->cost - usec_max(0, unsaved - state->interval) : 0;
    state->owed = usec_max(0, state->owed);
}

void goodput_rolled_back(struct execution *execution, const struct job *job)
{
    struct goodput_job *state = state_of(execution, job);
    execution->extras[job->index].useful_gpu_seconds = state->saved_useful;
    state->owed = 0;
}

void goodput_lost_node(struct execution *execution, const struct job *job, bool saved)
{
    struct goodput_job *state = state_of(execution, job);
    state->owed =
        execution->config->options.restart_cost + (saved ? usec_min(state->owed, state->cost) : 0);
}

void goodput_repace(struct execution *execution, struct job *job)
{
    double pace = pace_of(execution, job);
    if (pace == state_of(execution, job)->pace)
        return;
    state_of(execution, job)->pace = pace;
    execution_respeed(execution, job);
}

/* With a failure every `gap` on average, a stretch of length t between checkpoints takes
 * gap * (e^(t / gap) - 1) to get through. */
double goodput_expected_time(const struct execution *execution, const struct job *job,
                             double work_left)
{
    const struct goodput_job *state = state_of(execution, job);
    double rate = failure_rate(execution, job), left = work_left / state->speed;
    double stretch = fmin(left, (double)state->interval);
    double saving = stretch < left ? (double)state->cost : 0;
    return stretch > 0 && rate > 0 ? left / stretch * expm1((stretch + saving) * rate) / rate
                                   : left;
}
