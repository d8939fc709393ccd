/* scontrol show node --json and sinfo --json. Up to Slurm 22.05 both list "nodes"; later sinfo
 * lists groups of equal nodes under "sinfo". */
#include "trace/import/json.h"
#include "trace/import/slurm.h"

static bool detect(const struct sample *sample)
{
    return json_sample_find(sample, "\"gres\"") &&
           (strstr(sample->text, "\"sinfo\":") ||
            (strstr(sample->text, "\"real_memory\"") && !strstr(sample->text, "\"jobs\"")));
}

/* The paths of a record's fields. */
struct node_paths {
    const char *gres, *cpus, *memory, *partitions, *state;
};

static bool read_record(struct import *import, const char *section, const struct json *record,
                        void *context)
{
    static const struct node_paths of_node = {"gres", "cpus", "real_memory", "partitions", "state"};
    static const struct node_paths of_group = {"gres total", "cpus minimum", "memory minimum",
                                               "partition name", "node state"};
    (void)context;
    bool is_group = !strcmp(section, "sinfo");
    if (!is_group && strcmp(section, "nodes") != 0)
        return true;
    const struct node_paths *paths = is_group ? &of_group : &of_node;
    char partitions[4097], state[256];
    double system_mb = 0;
    struct imported_node node = {
        .partitions = partitions, .state = state, .cpus = NAN, .memory_gb = NAN};
    if (!json_join(record, paths->partitions, ",", partitions, sizeof partitions) ||
        !json_join(record, paths->state, "+", state, sizeof state))
        return import_fail(import,
                           "a node's partitions or state are past the limit of their length");
    if (!parse_gres(import, "gres", json_text(record, paths->gres), &node.gpus) ||
        !import_number(import, "cpus", json_text(record, paths->cpus), &node.cpus) ||
        !import_number(import, "cpus", json_text(record, "effective_cpus"), &node.cpus) ||
        !import_number(import, "memory", json_text(record, paths->memory), &node.memory_gb) ||
        !import_number(import, "memory", json_text(record, "specialized_memory"), &system_mb))
        return false;
    node.memory_gb = slurm_usable_gb(node.memory_gb, system_mb);
    if (!is_group)
        return import_hosts(import, json_text(record, "name"), &node);
    const struct json *names = json_first(record, "nodes nodes");
    for (const struct json *name = names; name; name = name->next)
        if (!import_hosts(import, name->text, &node))
            return false;
    return names || import_skip(import, "list no node");
}

static bool read_nodes(struct import *import)
{
    return import_json(import, (struct json_records){2, NULL, read_record, NULL});
}

const struct format slurm_nodes_json_format = {"slurm-nodes-json", "cluster",
                                               "Slurm's scontrol show node --json, or sinfo --json",
                                               .detect = detect, .read = read_nodes};
