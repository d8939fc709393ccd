#include "dispatch/launch.h"

#include "base/format.h"
#include "dispatch/environment.h"

#include <ctype.h>

static const struct cluster *cluster_of(const struct launch *launch)
{
    return sched_workload(launch->sched)->cluster;
}

static uint32_t index_in_node(const struct gpu_group *gpu_group, uint32_t gpu)
{
    return gpu - gpu_group->first_gpu + gpu_group->first_index;
}

void launch_find_nodes(const struct launch *launch, struct gang *gang)
{
    const struct placement *placement = sched_placement(launch->running);
    uint32_t *nodes = gang->nodes, count = 0;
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
    gang->count = count;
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
    bytes_add(texts, name, strlen(name));
    bytes_add(texts, "=", 1);
    bytes_add_text(texts, value);
}

static void add_number(struct bytes *texts, const char *name, double number)
{
    char text[FORMAT_BYTES];
    *format_decimal(text, number, 6) = '\0';
    add_variable(texts, name, text);
}

static void add_cell(struct bytes *texts, const char *column, const char *cell)
{
    bytes_add(texts, "GPUSCHED_", strlen("GPUSCHED_"));
    for (const char *at = column; *at; at++)
        bytes_add(texts, &(char){(char)(isalnum((unsigned char)*at) ? toupper(*at) : '_')}, 1);
    add_variable(texts, "", cell);
}

/* Returns the number of the job's GPUs on the node. If those are of several types, the variable
 * for the type names the job's own, which is the slowest, or else the first. */
static int add_devices(const struct launch *launch, uint32_t node, struct bytes *texts)
{
    const struct placement *placement = sched_placement(launch->running);
    int count = 0, listed = 0, type = NO_TYPE;
    bytes_add(texts, "CUDA_VISIBLE_DEVICES=", strlen("CUDA_VISIBLE_DEVICES="));
    for (int32_t i = 0; i < placement->count; i++) {
        const struct gpu_group *gpu_group = sched_group_of(launch->sched, placement->gpus[i]);
        const char *device = launch->machines->devices[placement->gpus[i]];
        if (gpu_group->node != node)
            continue;
        if (!count++ || gpu_group->type == launch->running->type)
            type = gpu_group->type;
        if (device) {
            bytes_add(texts, ",", listed++ > 0);
            bytes_add(texts, device, strlen(device));
        }
    }
    bytes_add_text(texts, "");
    add_variable(texts, "GPUSCHED_GPU_TYPE",
                 type == NO_TYPE ? "" : cluster_of(launch)->types[type].name);
    return count;
}

/* torchrun takes the default of each option from the variable PET_OPTION. */
static void add_rendezvous(const struct launch *launch, const struct gang *gang, uint32_t part,
                           int local_gpus, struct bytes *texts)
{
    const struct machines *machines = launch->machines;
    const char *host = machines->by_rank[machines->ranks[*gang->nodes]].host;
    const char *address = machines->count > 1 && gang->count > 1 ? host : "127.0.0.1";
    add_variable(texts, "GPUSCHED_MASTER", host);
    add_variable(texts, "MASTER_ADDR", address);
    add_number(texts, "MASTER_PORT", gang->port);
    add_variable(texts, "PET_MASTER_ADDR", address);
    add_number(texts, "PET_MASTER_PORT", gang->port);
    add_number(texts, "PET_NNODES", gang->count);
    add_number(texts, "PET_NODE_RANK", part);
    add_number(texts, "PET_NPROC_PER_NODE", local_gpus ? local_gpus : 1);
}

bool launch_shared_texts(const struct launch *launch, struct bytes *texts, struct diag *diag)
{
    const struct job_store *store = launch->store;
    const struct job_record *record = &store->jobs[launch->job];
    bytes_add_text(texts, job_file_name(record->id, launch->job).text);
    bytes_add_text(texts, record->directory);
    bytes_add_text(texts, job_record_cell(store, record, "command"));
    if (!record->has_environment)
        return true;
    bytes_add_text(texts, ""); /* drops the dispatcher's variables: see child_spec */
    return environment_load(launch->dir, interned_text(&store->requests, record->request), texts,
                            diag);
}

/* Of two variables with one name the later counts, so no cell can pose as one of ours. */
void launch_variables(const struct launch *launch, const struct gang *gang, uint32_t part,
                      struct bytes *texts)
{
    const struct job_store *store = launch->store;
    const struct job_record *record = &store->jobs[launch->job];
    for (uint32_t id = 0; id < record->cell_count; id++) {
        const char *column = interned_text(&store->columns, id);
        if (record->cells[id] && strcmp(column, "command") != 0)
            add_cell(texts, column, record->cells[id]);
    }
    int local_gpus = add_devices(launch, gang->nodes[part], texts);
    add_rendezvous(launch, gang, part, local_gpus, texts);
    add_variable(texts, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    add_variable(texts, "PYTHONUNBUFFERED", "1");
    add_variable(texts, "GPUSCHED_JOB_ID", record->id);
    add_number(texts, "GPUSCHED_NUM_GPUS", launch->running->profile->gpus);
    add_number(texts, "GPUSCHED_LOCAL_GPUS", local_gpus);
    add_number(texts, "GPUSCHED_RANK", part);
    add_number(texts, "GPUSCHED_NUM_NODES", gang->count);
    add_variable(texts, "GPUSCHED_NODE", cluster_of(launch)->nodes[gang->nodes[part]].name);
    add_number(texts, "GPUSCHED_RESTARTS", record->launches - 1);
    add_variable(
        texts, "GPUSCHED_CHECKPOINT_DIR",
        job_checkpoint_path(launch->dir, job_file_name(record->id, launch->job).text).text);
}
