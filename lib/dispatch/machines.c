#include "dispatch/machines.h"

#include "proc/nvml.h"
#include "table/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void list_visible(struct machine *machine, const char *visible)
{
    for (size_t length; *visible && machine->device_count < MOST_DEVICES;
         visible += length + (visible[length] == ',')) {
        length = strcspn(visible, ",");
        snprintf(machine->devices[machine->device_count++].entry, DEVICE_BYTES, "%.*s", (int)length,
                 visible);
    }
}

static void ask_driver(struct machine *machine, bool all_visible)
{
    struct diag diag = {.error = "no GPU is visible"};
    struct nvml *nvml = nvml_open(&diag);
    for (; nvml && all_visible && machine->device_count < nvml_count(nvml) &&
           machine->device_count < MOST_DEVICES;
         machine->device_count++)
        snprintf(machine->devices[machine->device_count].entry, DEVICE_BYTES, "%u",
                 nvml_gpu(nvml, machine->device_count)->index);
    /* CUDA, too, ends the list at an entry that names no GPU. */
    uint32_t found = 0;
    for (const struct nvml_gpu *gpu; nvml && found < machine->device_count; found++) {
        if (!(gpu = all_visible ? nvml_gpu(nvml, found)
                                : nvml_find(nvml, machine->devices[found].entry)))
            break;
        snprintf(machine->devices[found].name, DEVICE_BYTES, "%s", gpu->name);
    }
    machine->device_count = found;
    snprintf(machine->no_gpus, sizeof machine->no_gpus, "%.250s", diag.error);
    nvml_close(nvml);
}

bool machines_gather(struct machines *machines, const struct ranks *ranks, bool ask_nvml,
                     struct diag *diag)
{
    *machines = (struct machines){.count = ranks->count};
    machines->by_rank = arena_array(&machines->arena, struct machine, (size_t)ranks->count + 1);
    if (!machines->by_rank)
        return fail_memory(diag);
    struct machine *own = &machines->by_rank[ranks->count];
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    gethostname(own->host, HOST_NAME_MAX);
    own->cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    own->memory_gb = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / (1 << 30);
    if (visible)
        list_visible(own, visible);
    if (ask_nvml)
        ask_driver(own, !visible);
    ranks_gather(ranks, own, sizeof *own, machines->by_rank);
    return true;
}

static void write_machine(struct writer *out, const struct machine *machine)
{
    for (uint32_t first = 0; first < machine->device_count; first++) {
        int64_t count = 0, earlier = 0;
        for (uint32_t i = 0; i < machine->device_count; i++)
            *(i < first ? &earlier : &count) +=
                !strcmp(machine->devices[i].name, machine->devices[first].name);
        if (earlier)
            continue;
        write_text(out, machine->host);
        write_text(out, gpu_type_key(machine->devices[first].name).text);
        write_integer(out, count);
        write_decimal(out, machine->cpus, 0);
        write_decimal(out, machine->memory_gb, 1);
        write_end_row(out);
    }
}

bool machines_cluster(const struct machines *machines, struct cluster *cluster, struct diag *diag)
{
    static const char header[] = "node,gpu_type,num_gpus,cpus,memory_gb";
    *cluster = (struct cluster){0};
    for (const struct machine *at = machines->by_rank; at < machines->by_rank + machines->count;
         at++) {
        if (!at->device_count)
            return fail(diag, "--cluster local: %s: %s; or declare slots, as in --cluster 4",
                        at->host, at->no_gpus);
        for (const struct machine *other = machines->by_rank; other < at; other++)
            if (!strcmp(other->host, at->host))
                return fail(diag, "--cluster local: two ranks are on %s; start one on each machine",
                            at->host);
    }
    struct table_source source = {.path = "--cluster local"};
    char *text = NULL;
    struct writer *out = writer_open_memory(&text, &source.text_bytes, diag);
    if (!out)
        return false;
    write_cells(out, header, strlen(header));
    write_end_row(out);
    for (int rank = 0; rank < machines->count; rank++)
        write_machine(out, &machines->by_rank[rank]);
    bool read = writer_close(out);
    source.text = text;
    read = read && cluster_read(cluster, source, diag);
    free(text);
    return read;
}

/* Up to their first dots. */
static bool same_host(const char *a, const char *b)
{
    return strcspn(a, ".") == strcspn(b, ".") && !strncasecmp(a, b, strcspn(a, "."));
}

static bool match_names(struct machines *machines, const struct cluster *cluster)
{
    for (size_t node = 0; node < cluster->node_count; node++) {
        int rank = 0;
        while (rank < machines->count &&
               !same_host(machines->by_rank[rank].host, cluster->nodes[node].name))
            rank++;
        for (size_t other = 0; other < node; other++)
            rank = machines->ranks[other] == rank ? machines->count : rank;
        if ((machines->ranks[node] = rank) == machines->count)
            return false;
    }
    return true;
}

/* The next device that is not taken, of the GPU group's type if its name is known. */
static const char *take_device(const struct machine *machine, bool *taken, const char *type)
{
    for (uint32_t i = 0; i < machine->device_count; i++) {
        const struct device_entry *device = &machine->devices[i];
        if (!taken[i] && (!*device->name || !strcmp(gpu_type_key(device->name).text, type))) {
            taken[i] = true;
            return device->entry;
        }
    }
    return NULL;
}

static bool name_devices(struct machines *machines, const struct cluster *cluster, size_t index,
                         struct diag *diag)
{
    const struct node *node = &cluster->nodes[index];
    const struct machine *machine = &machines->by_rank[machines->ranks[index]];
    bool taken[MOST_DEVICES] = {false};
    if (!machine->device_count)
        return true;
    if (!(machines->devices[index] = arena_array(&machines->arena, const char *, MOST_DEVICES)))
        return fail_memory(diag);
    for (uint32_t b = node->first_group; b < node->first_group + node->gpu_group_count; b++) {
        const struct gpu_group *gpu_group = &cluster->gpu_groups[b];
        for (uint32_t i = 0; i < (uint32_t)gpu_group->gpus; i++) {
            const char *entry = take_device(machine, taken, cluster->types[gpu_group->type].name);
            if (!entry)
                return fail(diag, "node %s has more GPUs than the %u in CUDA_VISIBLE_DEVICES",
                            escaped(node->name).text, machine->device_count);
            machines->devices[index][gpu_group->first_index + i] = entry;
        }
    }
    return true;
}

bool machines_assign(struct machines *machines, const struct cluster *cluster, struct diag *diag)
{
    machines->ranks = arena_array(&machines->arena, int, cluster->node_count);
    machines->devices = arena_array(&machines->arena, const char **, cluster->node_count);
    if (machines->arena.failed)
        return fail_memory(diag);
    if (machines->count > 1 && (size_t)machines->count != cluster->node_count)
        return fail_usage(diag,
                          "the cluster has %zu nodes, so mpirun must start as many ranks, not %d",
                          cluster->node_count, machines->count);
    if (machines->count > 1 && !match_names(machines, cluster))
        for (int rank = 0; rank < machines->count; rank++)
            machines->ranks[rank] = rank;
    for (size_t node = 0; node < cluster->node_count; node++)
        if (!name_devices(machines, cluster, node, diag))
            return false;
    return true;
}

void machines_free(struct machines *machines)
{
    arena_free(&machines->arena);
}
