/* What a job needs, as far as its request and its allocation in the log tell. */
#include "trace/import/slurm_site/dump.h"

#include "model/fields.h"

/* The submit line's list counts only if it has the partition that the job ran in, since a site may
 * reroute jobs. */
const char *dump_partitions_of(struct dump *dump, const struct dump_job *job)
{
    const char *asked = dump_list(dump, job->options.partitions ? job->options.partitions : "");
    return word_position(asked, job->partition, strlen(job->partition)) >= 0
               ? asked
               : dump_list(dump, job->partition);
}

/* ReqTRES has one node for a job that names no number of nodes, however many tasks or GPUs it asks
 * for. GPUs that fit one node were asked for on each node, unless the job says otherwise. */
static void spread_request(struct dump *dump, const struct dump_job *job,
                           struct dump_request *needs)
{
    struct node_range range = dump_node_range(dump, dump_partitions_of(dump, job));
    /* A node that gives no count of CPUs has 1. */
    if (range.most_cpus > 1 && needs->cpus > range.most_cpus)
        needs->nodes = ceil(needs->cpus / range.most_cpus);
    if (range.most_gpus > 0 && needs->gpus > range.most_gpus)
        needs->nodes = fmax(needs->nodes, ceil(needs->gpus / range.most_gpus));
    else if (!job->options.counts_job_gpus && needs->gpus >= 1)
        needs->gpus *= needs->nodes;
}

/* The CPUs of the nodes of the job's last run; NaN if a node is gone. */
static double cpus_of_nodes(const struct dump *dump, const struct dump_job *job)
{
    double cpus = 0;
    const char *nodes = job->last->nodes, *name;
    for (size_t length; next_item(&nodes, &name, &length);) {
        uint32_t node = intern_find(&dump->node_names, name, length);
        cpus += node == NO_NAME ? NAN : dump->nodes[node].size.cpus;
    }
    return cpus;
}

/* The log has no options from a job's script, but shows that the job got more than it asked for.
 * More CPUs alone may come from --cpus-per-gpu, or from the second thread of each core. */
bool dump_took_whole_nodes(const struct dump *dump, const struct dump_job *job)
{
    const struct dump_request *asked = &job->requested, *given = &job->allocated;
    bool got_more = asked->gpus > 0 ? given->gpus > asked->gpus && given->nodes == asked->nodes
                                    : asked->shards == 0 && given->cpus > 2 * asked->cpus;
    return got_more && given->cpus == cpus_of_nodes(dump, job);
}

/* A job that takes whole nodes could have had the smallest ones instead of those that it got. */
static void allow_smaller_nodes(struct dump *dump, const struct dump_job *job,
                                struct dump_request *needs)
{
    const struct submit_options *options = &job->options;
    bool chooses_nodes =
        job->requested.gpu_type || options->gpu_type || options->node_list || *job->constraint;
    if (chooses_nodes || !(options->exclusive || (job->rules && job->rules->exclusive) ||
                           dump->site.rules.settings.select_type == SELECT_LINEAR ||
                           dump_took_whole_nodes(dump, job)))
        return;
    struct node_range range = dump_node_range(dump, dump_partitions_of(dump, job));
    struct node_size least = needs->gpus > 0 ? range.least_with_gpus : range.least;
    needs->cpus = fmin(needs->cpus, fmax(job->requested.cpus, least.cpus * needs->nodes));
    if (!isnan(needs->memory_gb) && !isnan(least.memory_gb))
        needs->memory_gb =
            fmin(needs->memory_gb, fmax(job->requested.memory_gb, least.memory_gb * needs->nodes));
}

/* What the job was given, else what it would have been: ReqTRES ignores --cpus-per-gpu. */
struct dump_request dump_job_needs(struct dump *dump, const struct dump_job *job)
{
    struct dump_request needs = isnan(job->allocated.cpus) ? job->requested : job->allocated;
    const struct submit_options *options = &job->options;
    if (isnan(job->allocated.cpus) && options->cpus_per_gpu * needs.gpus > needs.cpus) {
        needs.memory_gb *=
            options->memory_per_cpu ? options->cpus_per_gpu * needs.gpus / needs.cpus : 1;
        needs.cpus = options->cpus_per_gpu * needs.gpus;
    }
    if (isnan(job->allocated.cpus) && options->memory_per_gpu > 0)
        needs.memory_gb = options->memory_per_gpu * needs.gpus / MB_PER_GB;
    if (needs.shards > 0 && needs.gpus == 0) {
        needs.gpus = needs.shards / dump_shards_per_gpu(dump, job);
        /* A fraction is rounded down, so that all the shards of a GPU fit on it. */
        needs.gpus =
            needs.gpus > 1 ? ceil(needs.gpus) : floor(needs.gpus * WHOLE_GPU + 1e-6) / WHOLE_GPU;
    }
    if (isnan(needs.nodes))
        needs.nodes = 1;
    if (isnan(job->allocated.cpus) && needs.nodes == 1 && !options->counts_nodes)
        spread_request(dump, job, &needs);
    if (!isnan(job->allocated.cpus))
        allow_smaller_nodes(dump, job, &needs);
    return needs;
}

/* The log has a GPU type only if AccountingStorageTRES lists it, so the job's node stands in. */
const char *dump_type_run_on(struct dump *dump, const struct dump_job *job, bool type_is_known)
{
    const struct dump_request *given = &job->allocated;
    if (given->gpu_type)
        return given->gpu_type;
    const char *type =
        given->gpus > 0 || given->shards > 0 ? dump_type_of_first_node(dump, job) : NULL;
    if (type && given->gpus > 0 && !type_is_known && !*job->constraint &&
        dump_node_range(dump, dump_partitions_of(dump, job)).types_differ)
        dump_note(dump, "may have asked for a GPU type, but AccountingStorageTRES does not list "
                        "it; they may run on any type of their partition");
    return type ? type : "";
}
