#include "report/results.h"

const char *status_name(enum job_status status)
{
    static const char *const names[] = {
        [STATUS_UNFINISHED] = "unfinished", [STATUS_DONE] = "done",
        [STATUS_REJECTED] = "rejected",     [STATUS_FAILED] = "failed",
        [STATUS_CANCELLED] = "cancelled",   [STATUS_TIMEOUT] = "timeout"};
    return names[status];
}

usec outcome_jct(const struct job_spec *spec, const struct outcome *outcome)
{
    return outcome->status == STATUS_DONE ? outcome->end_time - spec->submit_time : TIME_NONE;
}

usec outcome_wait(const struct job_spec *spec, const struct outcome *outcome)
{
    return outcome->status == STATUS_DONE ? outcome_jct(spec, outcome) - outcome->held : TIME_NONE;
}

usec job_ideal_time(const struct workload *workload, const struct job_spec *spec)
{
    usec ideal = usec_round(workload_work(workload, spec));
    return ideal < TIME_NEVER ? ideal : TIME_NONE;
}

unsigned result_columns_of(const struct sim_config *config)
{
    const struct workload *workload = config->sched.workload;
    return cluster_has_prices(workload->cluster) * WITH_COST |
           cluster_has_watts(workload->cluster) * WITH_ENERGY |
           jobs_have_column(workload->jobs, "required_rate") * WITH_RATE_MET |
           (sim_has_failures(config) ||
            (config->options.preempted == PREEMPTED_RESTART && !config->options.policy_restarts)) *
               WITH_LOSSES |
           (config->options.schedulers > 1) * WITH_CONFLICTS;
}

void results_write_header(struct writer *writer, const struct workload *workload, unsigned columns)
{
    /* Those that metrics reads are reserved even when absent, so that an input column is never
     * taken for one of them. */
    const char *const names[] = {
        "policy",      "job_id",       "status",
        "submit_time", "start_time",   "end_time",
        "jct",         "wait_time",    "num_gpus",
        "gpu_seconds", "ideal_time",   "ftf",
        "preemptions", "cluster_gpus", "cost",
        "energy_kwh",  "rate_met",     "failures",
        "lost_time",   "conflicts",    columns & WITH_EXIT_STATUS ? "exit_status" : NULL,
        NULL};
    static const unsigned flags[] = {WITH_COST,   WITH_ENERGY,    WITH_RATE_MET,   WITH_LOSSES,
                                     WITH_LOSSES, WITH_CONFLICTS, WITH_EXIT_STATUS};
    size_t always = COUNT_OF(names) - 1 - COUNT_OF(flags);
    for (size_t i = 0; names[i]; i++)
        if (i < always || columns & flags[i - always])
            write_text(writer, names[i]);
    jobs_write_other_names(workload->jobs, names, writer);
    write_end_row(writer);
}

static double rate_met(const struct job_profile *profile, usec jct, const struct outcome *outcome)
{
    return profile->required_rate > 0 && jct > 0 ? (double)outcome->served / (double)jct : NAN;
}

static void write_optional(struct writer *writer, unsigned columns,
                           const struct job_profile *profile, usec jct,
                           const struct outcome *outcome)
{
    if (columns & WITH_COST)
        write_number(writer, outcome->cost);
    if (columns & WITH_ENERGY)
        write_number(writer, outcome->energy_kwh);
    if (columns & WITH_RATE_MET)
        write_number(writer, rate_met(profile, jct, outcome));
    if (columns & WITH_LOSSES) {
        write_integer(writer, outcome->failures);
        write_time(writer, outcome->lost);
    }
    if (columns & WITH_CONFLICTS)
        write_integer(writer, outcome->conflicts);
    if (columns & WITH_EXIT_STATUS)
        write_decimal(writer, outcome->exit_status < 0 ? NAN : (double)outcome->exit_status, 0);
}

void results_write_rows(struct writer *writer, const struct workload *workload, unsigned columns,
                        const char *policy, const struct outcome *outcomes)
{
    const struct jobs *jobs = workload->jobs;
    for (size_t j = 0; j < jobs->count && !writer_failed(writer); j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const struct job_profile *profile = workload_profile(workload, spec);
        const struct outcome *outcome = &outcomes[j];
        write_text(writer, policy);
        write_text(writer, job_id(spec));
        write_text(writer, status_name(outcome->status));
        write_time(writer, spec->submit_time);
        write_time(writer, outcome->start_time);
        write_time(writer, outcome->end_time);
        write_time(writer, outcome_jct(spec, outcome));
        write_time(writer, outcome_wait(spec, outcome));
        write_decimal(writer, profile->gpus, 6);
        write_decimal(writer, outcome->gpu_seconds, 6);
        write_time(writer, job_ideal_time(workload, spec));
        write_number(writer, outcome->ftf);
        write_integer(writer, outcome->preemptions);
        write_integer(writer, workload->cluster->gpus);
        write_optional(writer, columns, profile, outcome_jct(spec, outcome), outcome);
        job_write_other_cells(jobs, spec, writer);
        write_end_row(writer);
    }
}
