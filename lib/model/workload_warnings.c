/* What a user should hear before a run: jobs that can never run, and more work than GPUs. */
#include "model/workload.h"

#include "model/tariff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_rejected_profile(const struct workload *workload)
{
    for (size_t id = 0; id < workload->profile_count; id++)
        if (workload->profiles[id].reject_reason != REJECT_NONE)
            return true;
    return false;
}

void workload_warn_rejected(const struct workload *workload, struct diag *diag)
{
    static const char *const causes[REJECT_COUNT] = {
        [REJECT_NO_RATE] = "with no rate for its model on this cluster (see --throughputs)",
        [REJECT_TYPE] = "for gpu_types that the cluster lacks (see --ignore-gpu-types)",
        [REJECT_PARTITION] = "for a partition that the cluster lacks (see --ignore-partitions)",
        [REJECT_SIZE] = "for more GPUs than any type that it may use has",
        [REJECT_SHAPE] =
            "for nodes or gpus_per_node that the cluster cannot give (see --ignore-shapes)",
        [REJECT_HOST] = "for more CPUs or memory than the nodes have",
        [REJECT_POWER] = "for more power than --power-cap leaves",
    };
    if (!has_rejected_profile(workload))
        return;
    const struct jobs *jobs = workload->jobs;
    size_t counts[REJECT_COUNT] = {0};
    const struct job_spec *first[REJECT_COUNT] = {0};
    for (size_t j = 0; j < jobs->count; j++) {
        enum reject_reason reject_reason =
            workload_profile(workload, &jobs->specs[j])->reject_reason;
        if (!counts[reject_reason]++)
            first[reject_reason] = &jobs->specs[j];
    }
    char text[REJECT_COUNT * 256] = "";
    size_t used = 0;
    for (int reject_reason = REJECT_NONE + 1; reject_reason < REJECT_COUNT; reject_reason++)
        if (first[reject_reason])
            used += (size_t)snprintf(
                text + used, sizeof text - used, "%s%zu %s, %s\"%s\" (line %u)", used ? "; " : "",
                counts[reject_reason], causes[reject_reason],
                counts[reject_reason] > 1 ? "such as " : "job ",
                escaped(job_id(first[reject_reason])).text, first[reject_reason]->line);
    if (used)
        diag_warn(diag, "rejected %zu of %zu jobs, which can never run: %s",
                  jobs->count - counts[REJECT_NONE], jobs->count, text);
}

void workload_warn_unpriced(const struct workload *workload, struct diag *diag)
{
    const struct cluster *cluster = workload->cluster;
    type_set priced = 0;
    for (int type = 0; type < cluster->type_count; type++)
        if (!isnan(cluster->types[type].price_per_hour) ||
            (workload->tariff && tariff_gpu_price(workload->tariff, type)))
            priced |= type_bit(type);
    for (int type = 0; (priced || cluster_has_prices(cluster)) && type < cluster->type_count;
         type++)
        if (!(priced & type_bit(type)))
            diag_warn(diag, "GPUs of type %s lack a price, so the total cost leaves out their jobs",
                      escaped(cluster->types[type].name).text);
}

/* GPUs to which some jobs are confined. */
struct scope {
    type_set types;
    uint32_t partition;
};

static void count_gpus(const struct cluster *cluster, struct scope scope, double *gpus)
{
    for (size_t b = 0; b < cluster->gpu_group_count; b++) {
        const struct gpu_group *gpu_group = &cluster->gpu_groups[b];
        if (scope.types & type_bit(gpu_group->type) &&
            node_in_partition(&cluster->nodes[gpu_group->node], scope.partition))
            gpus[gpu_group->type] += gpu_group->gpus;
    }
}

/* The share of the scope's time that its jobs need, if each uses all its types in proportion to
 * their size. `work` is GPU-microseconds at speed 1, by profile. */
static double load_on(const struct workload *workload, const double *work, struct scope scope,
                      usec span)
{
    double gpus[MAX_TYPES] = {0}, all = 0, busy = 0;
    count_gpus(workload->cluster, scope, gpus);
    for (int type = 0; type < workload->cluster->type_count; type++)
        all += gpus[type];
    for (size_t id = 0; id < workload->profile_count; id++) {
        const struct job_profile *profile = &workload->profiles[id];
        if (work[id] <= 0 || (profile->demand.types | profile->demand.span_types) & ~scope.types ||
            (scope.partition != NO_NAME && profile->demand.partition != scope.partition))
            continue;
        bool is_service = profile->required_rate > 0; /* it lasts as long on any type */
        busy += work[id] / (is_service ? 1 : profile_mean_speed(profile, gpus)) / all;
    }
    return busy / (double)span;
}

static void warn_of_scope(const struct cluster *cluster, struct scope scope, double load,
                          struct diag *diag)
{
    char names[400] = "";
    size_t used = 0;
    for (int type = 0; type < cluster->type_count && used < 256; type++)
        if (scope.types & type_bit(type))
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", used ? "+" : "",
                                     escaped(cluster->types[type].name).text);
    diag_warn(diag, "offered load on %s%s%s is %.2f: work arrives faster than it can be done",
              names, scope.partition == NO_NAME ? "" : " in partition ",
              escaped(interned_text(&cluster->partitions, scope.partition)).text, load);
}

enum { MOST_SCOPES = 64, MOST_WARNINGS = 3 };

static size_t add_scope(struct scope *scopes, size_t count, struct scope scope)
{
    for (size_t i = 0; i < count; i++)
        if (scopes[i].types == scope.types && scopes[i].partition == scope.partition)
            return count;
    if (count < MOST_SCOPES)
        scopes[count++] = scope;
    return count;
}

/* By profile, in GPU-microseconds at speed 1. */
struct offered {
    double *work;
    /* The part that would be done by the last arrival if no job waited. Unless that alone is too
     * much, the jobs need not queue, however short the time in which they arrive. */
    double *early_work;
};

static void warn_of_worst(const struct workload *workload, struct offered offered, usec span,
                          struct diag *diag)
{
    struct scope scopes[MOST_SCOPES];
    size_t count = 0;
    type_set used = 0;
    for (size_t id = 0; id < workload->profile_count; id++) {
        const struct demand *demand = &workload->profiles[id].demand;
        type_set types = demand->types | demand->span_types;
        if (offered.work[id] > 0)
            count = add_scope(scopes, count, (struct scope){types, demand->partition});
        used |= types;
    }
    if (count > 1)
        count = add_scope(scopes, count, (struct scope){used, NO_NAME});
    double loads[MOST_SCOPES];
    for (size_t i = 0; i < count; i++)
        loads[i] = load_on(workload, offered.early_work, scopes[i], span) > 1
                       ? load_on(workload, offered.work, scopes[i], span)
                       : 0;
    for (int told = 0; count && told < MOST_WARNINGS; told++) {
        size_t worst = 0;
        for (size_t i = 1; i < count; i++)
            worst = loads[i] > loads[worst] ? i : worst;
        if (loads[worst] <= 1)
            return;
        warn_of_scope(workload->cluster, scopes[worst], loads[worst], diag);
        loads[worst] = 0;
    }
}

void workload_warn_load(const struct workload *workload, struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    if (!jobs->count)
        return;
    usec last = jobs->specs[workload->by_submit[jobs->count - 1]].submit_time;
    usec span = last - jobs->specs[workload->by_submit[0]].submit_time;
    /* Jobs that all come at once have no rate of arrival. */
    double *sums = span > 0 ? mem_calloc(workload->profile_count, 2 * sizeof *sums) : NULL;
    if (!sums)
        return;
    struct offered offered = {sums, sums + workload->profile_count};
    int cancel_column = jobs_column(jobs, "cancel_time");
    char *cell = NULL;
    size_t cell_capacity = 0;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++) {
        const struct job_profile *profile = workload_profile(workload, spec);
        if (!profile->demand.types)
            continue;
        double work = workload_work(workload, spec),
               until_last = (double)(last - spec->submit_time);
        if (cancel_column != NO_COLUMN &&
            array_reserve(cell, cell_capacity, job_cell_bytes(spec))) {
            usec cancel_time = job_cancel_time(jobs, spec, cancel_column, cell);
            work = fmin(work, (double)usec_max(0, cancel_time - spec->submit_time));
        }
        offered.work[profile->id] += work * profile->gpus;
        offered.early_work[profile->id] += (work < until_last ? work : until_last) * profile->gpus;
    }
    warn_of_worst(workload, offered, span, diag);
    mem_free(cell);
    mem_free(sums);
}
