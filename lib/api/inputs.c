#include "api/inputs.h"

static bool load_cluster(struct cluster *cluster, const struct flags *flags)
{
    const char *typed = flags_required(flags, "cluster");
    struct table_source table = flags_table(flags, "cluster");
    return !flags->diag->failure && (table.text ? cluster_read(cluster, table, flags->diag)
                                                : cluster_load(cluster, typed, flags->diag));
}

static bool load_throughputs(struct throughputs *throughputs, const struct flags *flags)
{
    struct table_source table = flags_table(flags, "throughputs");
    return table.text ? throughputs_read(throughputs, table, flags->diag)
                      : throughputs_load(throughputs, table.path, flags->diag);
}

bool inputs_load(struct inputs *inputs, const struct flags *flags, struct input_parts parts)
{
    *inputs = (struct inputs){.jobs.source = "jobs"};
    struct workload_options options = read_workload_options(flags);
    if (flags->diag->failure || (!parts.cluster && !load_cluster(&inputs->cluster, flags)) ||
        (!parts.throughputs && !load_throughputs(&inputs->throughputs, flags)) ||
        (parts.jobs_table.path &&
         !jobs_read(&inputs->jobs, parts.jobs_table, parts.jobs_flags, flags->diag)))
        return false;
    return workload_bind(&inputs->workload, parts.jobs ? parts.jobs : &inputs->jobs,
                         parts.cluster ? parts.cluster : &inputs->cluster,
                         parts.throughputs ? parts.throughputs : &inputs->throughputs, &options,
                         flags->diag);
}

void inputs_free(struct inputs *inputs)
{
    workload_free(&inputs->workload);
    jobs_free(&inputs->jobs);
    throughputs_free(&inputs->throughputs);
    cluster_free(&inputs->cluster);
}
