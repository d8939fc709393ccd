#include "calibrate/fit.h"

#include "api/sim.h"
#include "base/arena_text.h"
#include "base/parse.h"
#include "calibrate/scratch.h"
#include "model/site.h"
#include "report/results.h"

#include <stdlib.h>

/* A rule that the log only suggests must lower the loss by this much. */
#define LEAST_GAIN 0.03
/* Seconds added to both sides of a ratio of waits, so that a scheduler's own delay counts little.
 */
#define WAIT_FLOOR 60

/* Sets `waits`, by job, to the column recorded_wait, or to NULL if there is no such column. */
static bool read_recorded_waits(const struct jobs *jobs, usec **waits, struct arena *arena,
                                struct diag *diag)
{
    int column = jobs_column(jobs, "recorded_wait");
    char *buffer = NULL;
    size_t capacity = 0;
    *waits = column == NO_COLUMN ? NULL : arena_array(arena, usec, jobs->count);
    for (size_t j = 0; *waits && j < jobs->count; j++) {
        const struct job_spec *spec = &jobs->specs[j];
        if (!arena_reserve(arena, buffer, capacity, job_cell_bytes(spec)))
            break;
        const char *text = job_cell(jobs, spec, column, buffer);
        (*waits)[j] = TIME_NONE;
        if (*text && !parse_duration(text, &(*waits)[j]))
            return fail(diag, "%s:%u: recorded_wait: expected a time, got \"%s\"", jobs->source,
                        spec->line, escaped(text).text);
    }
    return !arena->failed || fail_memory(diag);
}

/* As in metrics --accuracy, a table with recorded_wait is scored on that alone. */
static bool sample_waits(const struct sim *run, struct period period, struct accuracy *accuracy)
{
    const struct jobs *jobs = sim_config_of(run)->sched.workload->jobs;
    struct arena arena = {0};
    struct diag quiet = {0}; /* fit_run has checked the cells */
    struct wait_sample sample = {0};
    usec *waits;
    bool added = read_recorded_waits(jobs, &waits, &arena, &quiet);
    for (size_t j = 0; added && j < jobs->count; j++) {
        struct job_result result = run_result(run, 0, j);
        result.recorded_start = waits ? TIME_NONE : jobs->specs[j].recorded_start;
        result.recorded_wait = waits ? waits[j] : TIME_NONE;
        added =
            !period_has(period, jobs->specs[j].submit_time) || wait_sample_add(&sample, &result);
    }
    added = added && accuracy_compute(&sample, accuracy);
    wait_sample_free(&sample);
    arena_free(&arena);
    return added;
}

/* Simulates the jobs submitted before `until`. NULL after a failure. The caller frees the result,
 * and then `config`. */
static gs_sim *simulate(struct fit *fit, const struct rule_choice *rules, usec until,
                        gs_config *config)
{
    gs_sim *sim = NULL;
    bool ran;
    if (!(config || fail_memory(&fit->diag)) || !fit_write_site(fit, rules, until, fit->folder))
        return NULL;
    if (gs_config_set(config, "site", fit->folder) || gs_config_set(config, "policy", "slurm") ||
        gs_config_set(config, "snapshots", "no") ||
        gs_config_set(config, "jobs", arena_format(&fit->arena, "%s/jobs.csv", fit->folder)) ||
        gs_sim_new(config, &sim))
        ran = fail(&fit->diag, "%s", gs_error(config));
    else
        ran = !gs_sim_run(sim) || fail(&fit->diag, "%s", gs_error(sim));
    fit->inputs.tick(fit->inputs.context);
    if (!ran)
        gs_sim_free(sim);
    return ran ? sim : NULL;
}

bool fit_score(struct fit *fit, const struct rule_choice *rules, struct period period,
               struct accuracy *accuracy)
{
    gs_config *config = gs_config_new();
    gs_sim *sim = simulate(fit, rules, period.until, config);
    bool scored =
        sim && (sample_waits(sim->state->engine, period, accuracy) || fail_memory(&fit->diag));
    gs_sim_free(sim);
    gs_config_free(config);
    return scored;
}

/* The history that the log would have had under those rules. */
static bool simulate_history(struct fit *fit, const struct rule_choice *rules,
                             struct job_history *history)
{
    const struct jobs *jobs = fit->inputs.jobs;
    usec *starts = arena_array(&fit->arena, usec, jobs->count);
    if (!starts)
        return fail_memory(&fit->diag);
    gs_config *config = gs_config_new();
    gs_sim *sim = simulate(fit, rules, fit->until, config);
    for (size_t j = 0, row = 0; sim && j < jobs->count; j++)
        starts[j] = fit_writes_job(jobs, j, fit->until)
                        ? sim_outcomes(sim->state->engine)[row++].start_time
                        : TIME_NONE;
    bool made = sim && (history_make(history, jobs, starts, fit->until, &fit->arena) ||
                        fail_memory(&fit->diag));
    gs_sim_free(sim);
    gs_config_free(config);
    return made;
}

/* Jobs from before a late opening waited behind others that the log does not have. */
struct period fit_period(const struct fit *fit)
{
    return (struct period){fit->rules.late_opening ? fit->history.opens : -TIME_NEVER, fit->until};
}

static double ratio_error(double simulated, double recorded)
{
    return fabs(log((simulated + WAIT_FLOOR) / (recorded + WAIT_FLOOR)));
}

/* 0 if the same jobs wait equally long. The ranks count for less where nobody waits for long. */
static double job_loss_of(const struct accuracy *score)
{
    double absolute =
        isnan(score->job_error) ? score->avg_wait : score->job_error * score->recorded_avg_wait;
    double disorder = isnan(score->rank_correlation) ? 1 : 1 - score->rank_correlation;
    return (absolute / 2 + 4 * disorder * score->recorded_avg_wait) /
           (score->recorded_avg_wait + WAIT_FLOOR);
}

/* 0 for a perfect match. The mean and the tail alone can be right for the wrong reasons. */
static double loss_of(const struct accuracy *score)
{
    if (score->jobs == 0)
        return INFINITY;
    return ratio_error(score->avg_wait, score->recorded_avg_wait) +
           ratio_error(score->p95_wait, score->recorded_p95_wait) + job_loss_of(score) +
           10 * score->unmatched / (score->jobs + score->unmatched);
}

/* Takes the rules if they lower the loss by `gain`. A failure stays in fit->diag. */
static bool try_rules(struct fit *fit, struct rule_choice rules, double gain)
{
    struct accuracy score;
    if (fit->diag.failure || !fit_score(fit, &rules, fit_period(fit), &score) ||
        loss_of(&score) > fit->loss - gain)
        return false;
    /* A weight, an outage, a node for short jobs or a backfill that protects fewer jobs is a claim
     * about who waited, so it is not taken for the mean alone. */
    bool heavier =
        rules.share_weight > fit->rules.share_weight || rules.size_weight > fit->rules.size_weight;
    double job_gain = fit->job_loss - job_loss_of(&score);
    bool loses_capacity = rules.capacity && !fit->rules.capacity;
    bool keeps_nodes = rules.short_nodes && !fit->rules.short_nodes;
    bool protects_fewer =
        rules.backfilling == BACKFILL_FIRST && fit->rules.backfilling == BACKFILL_ALL;
    if ((heavier && job_gain <= 0) ||
        ((loses_capacity || keeps_nodes || protects_fewer) && job_gain < 2 * LEAST_GAIN))
        return false;
    fit->rules = rules;
    fit->loss = loss_of(&score);
    fit->job_loss = job_loss_of(&score);
    return true;
}

static void choose_scheduler(struct fit *fit)
{
    if (!fit->open[FINDING_SCHEDULER])
        return;
    struct rule_choice rules = fit->rules;
    if (fit->order.overtakes * 100 <= fit->order.starts) {
        rules.backfilling = BACKFILL_NONE;
        if (fit->order.starts >= FEWEST_CASES && fit->rules.backfilling != BACKFILL_NONE)
            try_rules(fit, rules, LEAST_GAIN);
        return;
    }
    rules.backfilling = fit->rules.backfilling == BACKFILL_ALL ? BACKFILL_FIRST : BACKFILL_ALL;
    try_rules(fit, rules, LEAST_GAIN);
    if (jobs_have_column(fit->inputs.jobs, "estimate") || fit->rules.exact_estimates)
        return;
    rules.exact_estimates = true;
    for (rules.backfilling = BACKFILL_ALL; rules.backfilling < BACKFILL_NONE; rules.backfilling++)
        try_rules(fit, rules, LEAST_GAIN);
}

/* CPUs, GPU types, partitions and limits leave GPUs idle too, and the site already has those. How
 * long they do so differs between any two runs, so the log must go beyond that. */
static void choose_capacity(struct fit *fit)
{
    double excess = (double)fit->idling.unexplained - (double)fit->known_idling.unexplained;
    if (!fit->open[FINDING_CAPACITY] ||
        excess < fmax(STATES_PER_QUARTER / 2., 2 * fit->known_idling.spread))
        return;
    struct rule_choice before = fit->rules, rules = before;
    rules.spare_nodes = 0;
    for (rules.capacity = CAPACITY_FULL; rules.capacity < READING_COUNT; rules.capacity++)
        if (rules.capacity != before.capacity || before.spare_nodes)
            try_rules(fit, rules, rules.capacity ? LEAST_GAIN : -LEAST_GAIN);
    /* Peak use lies below the capacity if nodes were fragmented, and a draining node still works.
     */
    for (int step = -1; fit->rules.capacity && !fit->rules.spare_nodes && step <= 1; step += 2)
        for (rules = fit->rules; abs(rules.spare_nodes += step) <= 3;)
            if (!try_rules(fit, rules, LEAST_GAIN))
                break;
}

/* Tries the nodes that long jobs never reached, and powers of two up to the usual idle ones. */
static void try_short_limit(struct fit *fit, int position)
{
    const struct short_job_signs *signs = &fit->short_jobs;
    double nodes = (double)fit->gpu_node_count, per_node = fit->inputs.cluster->gpus / nodes;
    int unreached = (int)lrint(signs->unused[position] / per_node);
    int most = (int)fmin(ceil(signs->idle_gpus / per_node), nodes / 4);
    struct rule_choice rules = fit->rules;
    rules.short_limit = signs->limits[position];
    for (int count = 0; count <= most; count = count ? 2 * count : 1 + most / 16) {
        rules.short_nodes = count ? count : unreached;
        if (count != unreached && rules.short_nodes <= nodes / 2)
            try_rules(fit, rules, LEAST_GAIN);
    }
}

/* Once the count is known, the log shows the limit: the longest job that reached those nodes. */
static void try_shown_limit(struct fit *fit, struct rule_choice rules)
{
    const struct cluster *cluster = fit->inputs.cluster;
    rules.short_limit = longest_job_beyond(
        &fit->history,
        fit->history.peak - rules.short_nodes * (cluster->gpus / (double)fit->gpu_node_count));
    if (rules.short_limit > 0 && rules.short_limit < MAX_SPAN &&
        2 * (size_t)rules.short_nodes <= fit->gpu_node_count &&
        (rules.short_limit != fit->rules.short_limit || rules.capacity != fit->rules.capacity))
        try_rules(fit, rules, -LEAST_GAIN);
}

static void choose_short_nodes(struct fit *fit)
{
    const usec *limits = fit->short_jobs.limits;
    if (!fit->open[FINDING_SHORT_NODES] || fit->short_jobs.cases < FEWEST_CASES)
        return;
    struct rule_choice rules = fit->rules;
    rules.short_nodes = 0;
    if (fit->rules.short_nodes)
        try_rules(fit, rules, -LEAST_GAIN);
    for (int i = 0; i < SHORT_LIMITS; i++)
        if (!i || limits[i] != limits[i - 1])
            try_short_limit(fit, i);
    if (fit->rules.short_nodes)
        try_shown_limit(fit, fit->rules);
    /* Idle nodes that are kept for short jobs look like lost capacity. If some count of them
     * explains as much alone, that is one rule in place of two. */
    rules = fit->rules;
    rules.capacity = CAPACITY_FULL;
    rules.spare_nodes = 0;
    int least = rules.short_nodes ? rules.short_nodes : 1;
    for (int step = 0; fit->rules.capacity && step < 4; step++) {
        rules.short_nodes = least + step * (1 + least / 4);
        try_shown_limit(fit, rules);
    }
}

static void choose_weights(struct fit *fit)
{
    static const double weights[] = {0, 100, 1000, 10000, 100000};
    const struct order_signs *order = &fit->order;
    if (!fit->open[FINDING_PRIORITY] || order->jumps < FEWEST_CASES + order->starts / 50)
        return;
    struct rule_choice before = fit->rules;
    for (size_t i = 0; 2 * order->by_lighter > order->jumps && i < COUNT_OF(weights); i++) {
        struct rule_choice rules = fit->rules;
        rules.share_weight = weights[i];
        if (weights[i] != before.share_weight)
            try_rules(fit, rules, i ? LEAST_GAIN : -LEAST_GAIN);
    }
    for (size_t i = 0; 4 * order->by_larger > order->jumps && i < COUNT_OF(weights); i++) {
        struct rule_choice rules = fit->rules;
        rules.size_weight = weights[i];
        if (weights[i] != before.size_weight)
            try_rules(fit, rules, i ? LEAST_GAIN : -LEAST_GAIN);
    }
}

static bool list_gpu_nodes(struct fit *fit)
{
    const struct cluster *cluster = fit->inputs.cluster;
    fit->gpu_nodes = arena_array(&fit->arena, uint32_t, cluster->node_count);
    for (uint32_t n = 0; fit->gpu_nodes && n < cluster->node_count; n++)
        if (cluster->nodes[n].gpu_group_count)
            fit->gpu_nodes[fit->gpu_node_count++] = n;
    return fit->gpu_nodes;
}

static bool find_open_questions(struct fit *fit)
{
    const struct jobs *jobs = fit->inputs.jobs;
    struct site site;
    bool loaded = site_load(&site, fit->inputs.site, &fit->diag);
    if (loaded) {
        const struct site_table *tables = site.tables;
        fit->open[FINDING_OPENING] = fit->open[FINDING_CAPACITY] = !tables[SITE_OUTAGES].count;
        fit->open[FINDING_JOB_LIMIT] = fit->open[FINDING_GPU_LIMIT] = !tables[SITE_LIMITS].count;
        fit->open[FINDING_CHAINS] = !jobs->after;
        fit->open[FINDING_SHORT_NODES] = !tables[SITE_PARTITIONS].count &&
                                         !fit->inputs.cluster->partitions.count &&
                                         !jobs->partitions.count;
        fit->open[FINDING_SCHEDULER] =
            site_table_find(&tables[SITE_SETTINGS], "name", "SchedulerType") == NO_ROW;
        fit->open[FINDING_PRIORITY] =
            site_table_find(&tables[SITE_SETTINGS], "name", "PriorityType") == NO_ROW;
    }
    site_free(&site);
    return loaded;
}

/* The opening, the limits and the chains are read from the log, and are taken whatever they do to
 * the score. */
static bool gather_evidence(struct fit *fit)
{
    struct job_history *history = &fit->history, simulated;
    struct queue_states simulated_states = {0};
    if (!find_user_limits(history, fit->limits))
        return fail_memory(&fit->diag);
    fit->rules = (struct rule_choice){
        .late_opening =
            fit->open[FINDING_OPENING] && history->opens - history->jobs[0].submit > history->day,
        .limits = {fit->open[FINDING_JOB_LIMIT] && fit->limits[HELD_JOBS].most > 0,
                   fit->open[FINDING_GPU_LIMIT] && fit->limits[HELD_GPUS].most > 0},
    };
    if (!simulate_history(fit, &fit->rules, &simulated))
        return false;
    if ((fit->open[FINDING_CHAINS] &&
         !find_chains(history, &simulated, fit->limits, &fit->chains)) ||
        !sample_queue(history, fit->limits, &fit->states) ||
        (simulated.count && !sample_queue(&simulated, fit->limits, &simulated_states)) ||
        !find_short_job_signs(history, fit->limits, &fit->short_jobs) ||
        !find_order_signs(history, fit->limits, &fit->order))
        return fail_memory(&fit->diag);
    fit->rules.chains = fit->chains.after;
    fit->known_idling = count_unexplained_idling(&simulated_states, fit->inputs.cluster->gpus);
    fit->idling = count_unexplained_idling(&fit->states, fit->inputs.cluster->gpus);
    return true;
}

static bool choose_rules(struct fit *fit)
{
    static void (*const steps[])(struct fit *) = {choose_capacity, choose_short_nodes,
                                                  choose_weights, choose_scheduler};
    if (!gather_evidence(fit))
        return false;
    fit->loss = INFINITY;
    try_rules(fit, fit->rules, 0);
    /* A rule chosen early may have stood in for a later one, so each choice is made again until
     * none of the others has changed since, but at most twice. */
    for (size_t i = 0, settled = 0; i < 2 * COUNT_OF(steps) && settled < COUNT_OF(steps); i++) {
        double before = fit->loss;
        steps[i % COUNT_OF(steps)](fit);
        settled = fit->loss == before ? settled + 1 : 1;
    }
    return !fit->diag.failure;
}

/* The rules that were found after the chains may explain them. The chains must then lower the loss,
 * like any rule that the log only suggests, or the fit starts again without them. */
static bool check_chains(struct fit *fit)
{
    struct rule_choice others = fit->rules;
    struct job_history recorded, simulated;
    struct job_chains chains;
    others.chains = false;
    if (!simulate_history(fit, &others, &simulated))
        return false;
    if (!history_make(&recorded, fit->inputs.jobs, NULL, fit->until, &fit->arena) ||
        !find_chains(&recorded, &simulated, fit->limits, &chains))
        return fail_memory(&fit->diag);
    if (chains.after || !try_rules(fit, others, -LEAST_GAIN))
        return !fit->diag.failure;
    fit->history = recorded;
    fit->chains = chains;
    fit->open[FINDING_CHAINS] = false;
    return choose_rules(fit);
}

bool fit_run(struct fit *fit, struct fit_inputs inputs, usec until)
{
    *fit = (struct fit){.inputs = inputs, .until = until};
    const struct job_history *history = &fit->history;
    if (!history_make(&fit->history, inputs.jobs, NULL, until, &fit->arena) || !list_gpu_nodes(fit))
        return fail_memory(&fit->diag);
    if (history->job_count < FEWEST_FITTED_JOBS)
        return fail(
            &fit->diag,
            "%s: a fit needs %d GPU jobs with a recorded_start and a duration, but there are %u",
            inputs.jobs->source, FEWEST_FITTED_JOBS, history->job_count);
    usec *waits;
    return read_recorded_waits(inputs.jobs, &waits, &fit->arena, &fit->diag) &&
           find_open_questions(fit) && (fit->folder = scratch_make(&fit->arena, &fit->diag)) &&
           choose_rules(fit) && (!fit->rules.chains || check_chains(fit));
}

void fit_free(struct fit *fit)
{
    scratch_remove(fit->folder);
    arena_free(&fit->arena);
}
