#include "dispatch/machines.h"

#include "base/format.h"
#include "proc/nvml.h"
#include "table/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As for CUDA, an empty or negative entry ends the list. */
static void list_visible(struct machine *machine, const char *visible)
{
    for (size_t length; *visible && !strchr(",-", *visible) && machine->device_count < MOST_DEVICES;
         visible += length + (visible[length] == ',')) {
        length = strcspn(visible, ",");
        snprintf(machine->devices[machine->device_count++].entry, DEVICE_BYTES, "%.*s", (int)length,
                 visible);
    }
}

static void ask_driver(struct machine *machine)
{
    struct diag diag = {0};
    struct nvml *nvml = nvml_open(&diag);
    for (; nvml && !machine->restricted && machine->device_count < nvml_count(nvml) &&
           machine->device_count < MOST_DEVICES;
         machine->device_count++)
        snprintf(machine->devices[machine->device_count].entry, DEVICE_BYTES, "%u",
                 machine->device_count);
    /* CUDA, too, ends the list at an entry that names no GPU. */
    for (uint32_t i = 0; nvml && i < machine->device_count; i++) {
        const struct nvml_gpu *gpu = nvml_find(nvml, machine->devices[i].entry);
        if (!gpu)
            break;
        snprintf(machine->devices[i].uuid, DEVICE_BYTES, "%s", gpu->uuid);
        snprintf(machine->devices[i].name, DEVICE_BYTES, "%s", gpu->name);
    }
    snprintf(machine->no_gpus, sizeof machine->no_gpus, "%.250s",
             !nvml                 ? diag.error
             : machine->restricted ? "CUDA_VISIBLE_DEVICES names no GPU"
                                   : "the driver lists no GPU");
    nvml_close(nvml);
}

bool machines_gather(struct machines *machines, const struct ranks *ranks, struct diag *diag)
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
    if ((own->restricted = visible))
        list_visible(own, visible);
    ask_driver(own);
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
        if (earlier || !*machine->devices[first].name)
            continue;
        write_text(out, machine->host);
        write_text(out, gpu_type_key(machine->devices[first].name).text);
        write_integer(out, count);
        write_decimal(out, machine->cpus, 0);
        write_decimal(out, machine->memory_gb, 1);
        write_end_row(out);
    }
}

bool machines_cluster(struct machines *machines, struct cluster *cluster, struct diag *diag)
{
    static const char header[] = "node,gpu_type,num_gpus,cpus,memory_gb";
    *cluster = (struct cluster){0};
    machines->found = true;
    for (const struct machine *at = machines->by_rank; at < machines->by_rank + machines->count;
         at++) {
        if (!*at->devices->name)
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

/* How well a device must fit a GPU's type. The GPUs with the best matches choose first. */
enum match { SAME_TYPE, AKIN_TYPE, ANY_TYPE, MATCH_COUNT };

/* Which devices of one machine are given out. */
struct device_use {
    bool taken[MOST_DEVICES];
    uint32_t unlisted; /* slots that were numbered after the known devices */
};

static const struct machine_device *take_device(const struct machine *machine, bool *taken,
                                                const char *type_key, enum match match)
{
    for (uint32_t i = 0; i < machine->device_count; i++) {
        struct type_key key = gpu_type_key(machine->devices[i].name);
        bool fits = match == ANY_TYPE ||
                    (*key.text && (match == SAME_TYPE ? !strcmp(key.text, type_key)
                                                      : gpu_types_akin(key.text, type_key)));
        if (fits && !taken[i]) {
            taken[i] = true;
            return &machine->devices[i];
        }
    }
    return NULL;
}

/* For a GPU for which the machine has no known device left. */
static bool number_slot(struct machines *machines, const struct machine *machine,
                        struct device_use *use, uint32_t gpu, struct diag *diag)
{
    char number[FORMAT_BYTES];
    if (machine->restricted && machine->device_count)
        return fail(diag, "the cluster has more GPUs on %s than the %u in CUDA_VISIBLE_DEVICES",
                    machine->host, machine->device_count);
    if (machine->restricted) {
        if (!use->unlisted++)
            diag_warn(diag, DIAG_NOTE "CUDA_VISIBLE_DEVICES names no GPU on %s, so jobs see none",
                      machine->host);
        return true;
    }
    char *end = format_integer(number, machine->device_count + use->unlisted++);
    machines->devices[gpu] = arena_text(&machines->arena, number, (size_t)(end - number));
    return machines->devices[gpu] || fail_memory(diag);
}

static bool name_devices(struct machines *machines, const struct cluster *cluster,
                         struct device_use *uses, enum match match, struct diag *diag)
{
    for (size_t b = 0; b < cluster->gpu_group_count; b++) {
        const struct gpu_group *group = &cluster->gpu_groups[b];
        int rank = machines->ranks[group->node];
        const struct machine *machine = &machines->by_rank[rank];
        for (uint32_t gpu = group->first_gpu; gpu < group->first_gpu + (uint32_t)group->gpus;
             gpu++) {
            if (machines->devices[gpu])
                continue;
            const struct machine_device *device =
                take_device(machine, uses[rank].taken, cluster->types[group->type].key.text, match);
            if (device)
                machines->devices[gpu] = machines->found ? device->uuid : device->entry;
            else if (match != ANY_TYPE)
                break;
            else if (!number_slot(machines, machine, &uses[rank], gpu, diag))
                return false;
        }
    }
    return true;
}

bool machines_assign(struct machines *machines, const struct cluster *cluster, struct diag *diag)
{
    machines->ranks = arena_array(&machines->arena, int, cluster->node_count);
    machines->devices = arena_array(&machines->arena, const char *, (size_t)cluster->gpus);
    struct device_use *uses =
        arena_array(&machines->arena, struct device_use, (size_t)machines->count);
    if (machines->arena.failed)
        return fail_memory(diag);
    if (machines->count > 1 && (size_t)machines->count != cluster->node_count)
        return fail_usage(diag,
                          "the cluster has %zu nodes, so mpirun must start as many ranks, not %d",
                          cluster->node_count, machines->count);
    if (machines->count > 1 && !match_names(machines, cluster))
        for (int rank = 0; rank < machines->count; rank++)
            machines->ranks[rank] = rank;
    for (enum match match = SAME_TYPE; match < MATCH_COUNT; match++)
        if (!name_devices(machines, cluster, uses, match, diag))
            return false;
    return true;
}

void machines_free(struct machines *machines)
{
    arena_free(&machines->arena);
}
