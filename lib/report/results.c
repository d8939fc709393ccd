#include "report/results.h"

#include "base/format.h"
#include "model/services.h"
#include "model/tariff.h"

#include <string.h>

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
    return (cluster_has_prices(workload->cluster) ||
            tariff_has_cost(workload->tariff, workload->cluster)) *
               WITH_COST |
           tariff_has_carbon(workload->tariff, workload->cluster) * WITH_CARBON |
           sim_has_goodput(config) * WITH_GOODPUT | (workload->services != NULL) * WITH_REQUESTS |
           tariff_has_watts(workload->tariff, workload->cluster) * WITH_ENERGY |
           jobs_have_column(workload->jobs, "required_rate") * WITH_RATE_MET |
           sim_has_losses(config) * WITH_LOSSES | (config->options.schedulers > 1) * WITH_CONFLICTS;
}

void results_write_header(struct writer *writer, const struct workload *workload, unsigned columns)
{
    /* Those that metrics reads are reserved even when absent, so that an input column is never
     * taken for one of them. */
    const char *const names[] = {"policy",
                                 "job_id",
                                 "status",
                                 "submit_time",
                                 "start_time",
                                 "end_time",
                                 "jct",
                                 "wait_time",
                                 "num_gpus",
                                 "gpu_seconds",
                                 "ideal_time",
                                 "ftf",
                                 "preemptions",
                                 "cluster_gpus",
                                 "cost",
                                 "energy_kwh",
                                 "rate_met",
                                 "failures",
                                 "lost_time",
                                 "conflicts",
                                 "useful_gpu_seconds",
                                 "carbon_kg",
                                 "offered_requests",
                                 "on_target_requests",
                                 columns & WITH_EXIT_STATUS ? "exit_status" : NULL,
                                 NULL};
    static const unsigned flags[] = {WITH_COST,     WITH_ENERGY,    WITH_RATE_MET,   WITH_LOSSES,
                                     WITH_LOSSES,   WITH_CONFLICTS, WITH_GOODPUT,    WITH_CARBON,
                                     WITH_REQUESTS, WITH_REQUESTS,  WITH_EXIT_STATUS};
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

static void write_empty(struct writer *writer, int cells)
{
    while (cells--)
        write_text(writer, "");
}

static void write_optional(struct writer *writer, unsigned columns,
                           const struct job_profile *profile, usec jct,
                           const struct outcome *outcome, const struct job_extras *extras)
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
    if (extras && columns & WITH_GOODPUT)
        write_decimal(writer, extras->useful_gpu_seconds, 6);
    if (extras && columns & WITH_CARBON)
        write_number(writer, extras->carbon_kg);
    if (columns & WITH_REQUESTS)
        write_empty(writer, 2);
    if (columns & WITH_EXIT_STATUS)
        write_decimal(writer, outcome->exit_status < 0 ? NAN : (double)outcome->exit_status, 0);
}

static char *next_cell(char *end)
{
    *end = ',';
    return end + 1;
}

/* The twelve cells from status to cluster_gpus. */
static void write_figures(struct writer *writer, const struct workload *workload,
                          const struct job_spec *spec, const struct outcome *outcome)
{
    char *out = write_cells_begin(writer, 12 * (size_t)(FORMAT_BYTES + 1));
    out = next_cell(stpcpy(out, status_name(outcome->status)));
    out = next_cell(format_time(out, spec->submit_time));
    out = next_cell(format_time(out, outcome->start_time));
    out = next_cell(format_time(out, outcome->end_time));
    out = next_cell(format_time(out, outcome_jct(spec, outcome)));
    out = next_cell(format_time(out, outcome_wait(spec, outcome)));
    out = next_cell(format_decimal(out, workload_profile(workload, spec)->gpus, 6));
    out = next_cell(format_decimal(out, outcome->gpu_seconds, 6));
    out = next_cell(format_time(out, job_ideal_time(workload, spec)));
    out = next_cell(format_number(out, outcome->ftf));
    out = next_cell(format_integer(out, outcome->preemptions));
    write_cells_end(writer, format_integer(out, workload->cluster->gpus));
}

static void write_jobs(struct writer *writer, const struct workload *workload, unsigned columns,
                       const char *policy, const struct outcome *outcomes,
                       const struct job_extras *extras)
{
    const struct jobs *jobs = workload->jobs;
    for (size_t j = 0; j < jobs->count && !writer_failed(writer); j++) {
        const struct job_spec *spec = &jobs->specs[j];
        const struct job_profile *profile = workload_profile(workload, spec);
        const struct outcome *outcome = &outcomes[j];
        if (workload->services && services_have_job(workload->services, spec))
            continue;
        write_text(writer, policy);
        write_text(writer, job_id(spec));
        write_figures(writer, workload, spec, outcome);
        if (columns)
            write_optional(writer, columns, profile, outcome_jct(spec, outcome), outcome,
                           extras ? &extras[j] : NULL);
        job_write_other_cells(jobs, spec, writer);
        write_end_row(writer);
    }
}

void results_write_rows(struct writer *writer, const struct workload *workload, unsigned columns,
                        const char *policy, const struct outcome *outcomes)
{
    write_jobs(writer, workload, columns, policy, outcomes, NULL);
}

static void write_service(struct writer *writer, const struct sim_config *config, unsigned columns,
                          const struct service_outcome *service, uint32_t job)
{
    const struct workload *workload = config->sched.workload;
    write_text(writer, config->sched.policy->spec.typed);
    write_text(writer, service->name);
    write_text(writer, "service");
    write_time(writer, service->start_time); /* as its submit_time */
    write_time(writer, service->start_time);
    write_time(writer, service->end_time);
    write_empty(writer, 2); /* jct and wait_time */
    write_integer(writer, service->most_gpus);
    write_decimal(writer, service->gpu_seconds, 6);
    write_empty(writer, 3); /* ideal_time, ftf and preemptions */
    write_integer(writer, workload->cluster->gpus);
    if (columns & WITH_COST)
        write_number(writer, service->bill.cost);
    if (columns & WITH_ENERGY)
        write_number(writer, service->bill.energy_kwh);
    write_empty(writer, (columns & WITH_RATE_MET) != 0);
    if (columns & WITH_LOSSES) {
        write_integer(writer, service->failures);
        write_empty(writer, 1);
    }
    write_empty(writer, ((columns & WITH_CONFLICTS) != 0) + ((columns & WITH_GOODPUT) != 0));
    if (columns & WITH_CARBON)
        write_number(writer, service->bill.carbon_kg);
    write_decimal(writer, service->offered_requests, 3);
    write_decimal(writer, service->on_target_requests, 3);
    if (job == NO_NAME)
        write_empty(writer, workload->jobs->other_count);
    else
        job_write_other_cells(workload->jobs, &workload->jobs->specs[job], writer);
    write_end_row(writer);
}

void results_write_run(struct writer *writer, const struct sim *sim)
{
    const struct sim_config *config = sim_config_of(sim);
    unsigned columns = result_columns_of(config);
    size_t count;
    const struct service_outcome *services = sim_service_outcomes(sim, &count);
    write_jobs(writer, config->sched.workload, columns, config->sched.policy->spec.typed,
               sim_outcomes(sim), sim_job_extras(sim));
    for (size_t i = 0; i < count; i++)
        write_service(writer, config, columns, &services[i],
                      config->sched.workload->services->items[i].job);
}

size_t run_result_count(const struct sim *sim)
{
    size_t services;
    sim_service_outcomes(sim, &services);
    return sim_config_of(sim)->sched.workload->jobs->count + services;
}

static double seconds_or_nan(usec time)
{
    return time == TIME_NONE ? NAN : to_seconds(time);
}

static struct job_result service_result(const struct sim *sim, unsigned columns, size_t index)
{
    size_t count;
    const struct service_outcome *service = &sim_service_outcomes(sim, &count)[index];
    return (struct job_result){
        .service = true,
        .submit_time = service->start_time,
        .start_time = service->start_time,
        .end_time = service->end_time,
        .deadline = TIME_NONE,
        .num_gpus = service->most_gpus,
        .gpu_seconds = service->gpu_seconds,
        .cost = columns & WITH_COST ? service->bill.cost : NAN,
        .energy_kwh = service->bill.energy_kwh,
        .carbon_kg = columns & WITH_CARBON ? service->bill.carbon_kg : NAN,
        .offered_requests = service->offered_requests,
        .on_target_requests = service->on_target_requests,
    };
}

struct job_result run_result(const struct sim *sim, unsigned columns, size_t row)
{
    const struct workload *workload = sim_config_of(sim)->sched.workload;
    if (row >= workload->jobs->count)
        return service_result(sim, columns, row - workload->jobs->count);
    const struct job_spec *spec = &workload->jobs->specs[row];
    const struct outcome *outcome = &sim_outcomes(sim)[row];
    if (workload->services && services_have_job(workload->services, spec))
        return (struct job_result){.service = true,
                                   .submit_time = TIME_NONE,
                                   .start_time = TIME_NONE,
                                   .end_time = TIME_NONE,
                                   .cost = NAN,
                                   .energy_kwh = NAN,
                                   .carbon_kg = NAN};
    return (struct job_result){
        .done = outcome->status == STATUS_DONE,
        .rejected = outcome->status == STATUS_REJECTED,
        .submit_time = spec->submit_time,
        .start_time = outcome->start_time,
        .end_time = outcome->end_time,
        .deadline = spec->deadline,
        .jct = seconds_or_nan(outcome_jct(spec, outcome)),
        .wait_time = seconds_or_nan(outcome_wait(spec, outcome)),
        .ideal_time = seconds_or_nan(job_ideal_time(workload, spec)),
        .num_gpus = workload_profile(workload, spec)->gpus,
        .gpu_seconds = outcome->gpu_seconds,
        .ftf = outcome->ftf,
        .preemptions = outcome->preemptions,
        .cluster_gpus = workload->cluster->gpus,
        .cost = columns & WITH_COST ? outcome->cost : NAN,
        .energy_kwh = outcome->energy_kwh,
        .failures = columns & WITH_LOSSES ? (double)outcome->failures : NAN,
        .lost_time = columns & WITH_LOSSES ? to_seconds(outcome->lost) : NAN,
        .conflicts = columns & WITH_CONFLICTS ? (double)outcome->conflicts : NAN,
        .useful_gpu_seconds =
            columns & WITH_GOODPUT ? sim_job_extras(sim)[row].useful_gpu_seconds : NAN,
        .carbon_kg = columns & WITH_CARBON ? sim_job_extras(sim)[row].carbon_kg : NAN,
    };
}
