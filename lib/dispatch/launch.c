#include "dispatch/launch.h"

#include "base/format.h"

#include <ctype.h>

static const struct cluster *cluster_of(const struct launch *launch)
{
    return sched_workload(launch->sched)->cluster;
}

static uint32_t index_in_node(const struct gpu_group *gpu_group, uint32_t gpu)
{
    return gpu - gpu_group->first_gpu + gpu_group->first_index;
}

uint32_t launch_nodes(const struct launch *launch, uint32_t *nodes)
{
    const struct placement *placement = sched_placement(launch->running);
    uint32_t count = 0;
    for (int32_t i = 0; i < (placement->count ? placement->count : placement->node_count); i++) {
        uint32_t node = placement->count ? sched_group_of(launch->sched, placement->gpus[i])->node
                                         : placement_node(placement, i);
        uint32_t at = 0;
        while (at < count && nodes[at] < node)
            at++;
        if (at < count && nodes[at] == node)
            continue;
        memmove(nodes + at + 1, nodes + at, (count++ - at) * sizeof *nodes);
        nodes[at] = node;
    }
    return count;
}

bool launch_record(const struct launch *launch, usec now)
{
    const struct placement *placement = sched_placement(launch->running);
    const struct cluster *cluster = cluster_of(launch);
    struct journal *journal = job_store_begin(launch->store, "start", now);
    double numbers[] = {sched_gpu_share(launch->running), launch->running->speed, 0, 0, 0};
    for (int32_t i = 0; i < placement->count; i++) {
        const struct gpu_group *gpu_group = sched_group_of(launch->sched, placement->gpus[i]);
        numbers[2] += gpu_group->price_per_hour;
        numbers[3] += gpu_group->watts;
        numbers[4] += group_idle_watts(gpu_group);
    }
    journal_integer(journal, launch->job);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        journal_number(journal, numbers[i]);
    for (int32_t i = 0; i < placement->count; i++) {
        const struct gpu_group *gpu_group = sched_group_of(launch->sched, placement->gpus[i]);
        journal_text(journal, cluster->nodes[gpu_group->node].name);
        journal_integer(journal, index_in_node(gpu_group, placement->gpus[i]));
        journal_text(journal, cluster->types[gpu_group->type].name);
    }
    for (int32_t i = 0; !placement->count && i < placement->node_count; i++)
        for (int field = 0; field < 3; field++)
            journal_text(journal, field ? "" : cluster->nodes[placement_node(placement, i)].name);
    return journal_end(journal);
}

static void add_variable(struct bytes *texts, const char *name, const char *value)
{
    bytes_add(texts, "GPUSCHED_", strlen("GPUSCHED_"));
    for (; *name; name++)
        bytes_add(texts, &(char){(char)(isalnum((unsigned char)*name) ? toupper(*name) : '_')}, 1);
    bytes_add(texts, "=", 1);
    bytes_add_text(texts, value);
}

static void add_number(struct bytes *texts, const char *name, double number)
{
    char text[FORMAT_BYTES];
    *format_decimal(text, number, 6) = '\0';
    add_variable(texts, name, text);
}

/* Returns how many. */
static int add_devices(const struct launch *launch, uint32_t node, struct bytes *texts)
{
    const struct placement *placement = sched_placement(launch->running);
    const char **entries = launch->machines->devices[node];
    int count = 0;
    bytes_add(texts, "CUDA_VISIBLE_DEVICES=", strlen("CUDA_VISIBLE_DEVICES="));
    for (int32_t i = 0; i < placement->count; i++) {
        const struct gpu_group *gpu_group = sched_group_of(launch->sched, placement->gpus[i]);
        uint32_t index = index_in_node(gpu_group, placement->gpus[i]);
        char number[FORMAT_BYTES];
        if (gpu_group->node != node)
            continue;
        *format_integer(number, index) = '\0';
        bytes_add(texts, ",", count++ > 0);
        const char *entry = entries ? entries[index] : number;
        bytes_add(texts, entry, strlen(entry));
    }
    bytes_add_text(texts, "");
    return count;
}

/* Of two variables with one name the later counts, so no cell can pose as one of ours. */
void launch_texts(const struct launch *launch, const uint32_t *nodes, uint32_t node_count,
                  uint32_t part, struct bytes *texts)
{
    const struct job_store *store = launch->store;
    const struct job_record *record = &store->jobs[launch->job];
    const struct cluster *cluster = cluster_of(launch);
    const struct job *job = launch->running;
    struct file_name name = job_file_name(record->id, launch->job);
    bytes_add_text(texts, name.text);
    bytes_add_text(texts, record->directory);
    bytes_add_text(texts, job_record_cell(store, record, "command"));
    for (uint32_t id = 0; id < record->cell_count; id++) {
        const char *column = interned_text(&store->columns, id);
        if (record->cells[id] && strcmp(column, "command") != 0 &&
            !column_names_match(column, "state_id"))
            add_variable(texts, column, record->cells[id]);
    }
    add_number(texts, "local_gpus", add_devices(launch, nodes[part], texts));
    bytes_add_text(texts, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    bytes_add_text(texts, "PYTHONUNBUFFERED=1");
    add_variable(texts, "job_id", record->id);
    add_number(texts, "num_gpus", job->profile->gpus);
    add_variable(texts, "gpu_type", job->type == NO_TYPE ? "" : cluster->types[job->type].name);
    add_number(texts, "rank", part);
    add_number(texts, "num_nodes", node_count);
    add_variable(texts, "node", cluster->nodes[nodes[part]].name);
    add_variable(texts, "master", launch->machines->by_rank[launch->machines->ranks[*nodes]].host);
    add_number(texts, "restarts", record->launches - 1);
    add_variable(texts, "checkpoint_dir", job_checkpoint_path(launch->dir, name.text).text);
}
