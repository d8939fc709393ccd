/* Jobs that ask for shards, or MPS shares, of a GPU. They can run only on the nodes that offer such
 * shares. Their GPU types say so under every policy. Where a type is also on other nodes, the job
 * also gets a constraint, which only the policy slurm reads. */
#include "trace/import/slurm_site/dump.h"

#include "model/fields.h"
#include "model/site_fields.h"

#include <string.h>

/* The GPU types of the nodes that have shards, or of those that have none. */
static const char *types_of_nodes(struct dump *dump, bool with_shards)
{
    const char *types = "";
    for (struct dump_node *node = dump->nodes; node < dump->nodes + dump->node_names.count; node++)
        if (node->gpus > 0 && (node->shards_per_gpu > 0) == with_shards)
            for (size_t row = node->first_row; row < node->first_row + node->row_count; row++)
                types = dump_list_with(
                    dump, types, site_cell(&dump->site.tables[SITE_CLUSTER], row, "gpu_type"));
    return types;
}

void dump_mark_shard_nodes(struct dump *dump)
{
    struct site_table *table = &dump->site.tables[SITE_CLUSTER];
    const char *sharded = types_of_nodes(dump, true), *others = types_of_nodes(dump, false), *type;
    dump->shard_types = "";
    for (size_t length; next_item(&others, &type, &length);)
        if (word_position(sharded, type, length) >= 0)
            dump->has_shard_feature = true;
        else
            dump->shard_types = sharded;
    for (struct dump_node *node = dump->nodes; node < dump->nodes + dump->node_names.count; node++)
        if (dump->has_shard_feature && node->shards_per_gpu > 0)
            for (size_t row = node->first_row; row < node->first_row + node->row_count; row++)
                site_put(table, row, "features",
                         dump_list_with(dump, site_cell(table, row, "features"), SHARD_FEATURE));
}

double dump_shards_per_gpu(const struct dump *dump, const struct dump_job *job)
{
    const struct dump_node *node = dump_first_node(dump, job);
    if (node && node->shards_per_gpu > 0)
        return node->shards_per_gpu;
    for (node = dump->nodes; node < dump->nodes + dump->node_names.count; node++)
        if (node->shards_per_gpu > 0)
            return node->shards_per_gpu;
    return 1;
}

/* An exclusive job is given its node's shards along with the GPUs. If the job's node or all of its
 * partitions lack shards, the nodes have changed since it ran. */
static bool needs_shard_node(struct dump *dump, const struct dump_job *job)
{
    const struct dump_node *node = dump_first_node(dump, job);
    return (job->requested.shards > 0 || (job->allocated.shards > 0 && job->allocated.gpus == 0)) &&
           (!node || node->shards_per_gpu > 0) &&
           dump_node_range(dump, dump_partitions_of(dump, job)).has_shards;
}

const char *dump_shard_types(struct dump *dump, const struct dump_job *job)
{
    return needs_shard_node(dump, job) ? dump->shard_types : "";
}

const char *dump_constraint(struct dump *dump, const struct dump_job *job)
{
    if (!dump->has_shard_feature || !needs_shard_node(dump, job))
        return job->constraint;
    return *job->constraint ? dump_format(dump, "(%s)&" SHARD_FEATURE, job->constraint)
                            : SHARD_FEATURE;
}
