#include "model/workload_topology.h"

#include "model/topology.h"

#define USUAL_NIC_GBPS 100

static void warn_if_no_traffic(const struct workload *workload, struct diag *diag)
{
    bool has_gangs = false;
    for (size_t id = 0; id < workload->profile_count; id++) {
        const struct job_profile *profile = &workload->profiles[id];
        if (profile->demand.gpus < 2 || profile->reject_reason != REJECT_NONE)
            continue;
        if (profile->model != NO_NAME || profile->plans)
            return;
        has_gangs = true;
    }
    if (has_gangs)
        diag_warn(diag, "no job of several GPUs has a known model, so the topology changes no "
                        "job's speed; see --assume-model");
}

/* An imported table has no speeds, and neither has one whose column has another name. */
static void warn_if_no_limits(const struct topology *topology, const char *source,
                              struct diag *diag)
{
    uint32_t root = topology->count - 1;
    bool has_uplinks = false;
    for (uint32_t id = 0; id < root; id++) {
        if (isfinite(topology->switches[id].uplink))
            return;
        has_uplinks |= topology->switches[id].parent != root;
    }
    if (has_uplinks)
        diag_warn(
            diag,
            "%s: no switch has an uplink_gbps or an oversubscription, so no uplink limits a job",
            source);
}

/* In bytes per second: that of the type's specification, if it has one. */
static double usual_nic(const struct binder *binder, int type)
{
    const struct gpu_spec *gpu = gpu_specs_find(&binder->built_in->modelled->catalog.gpus,
                                                binder->workload->cluster->types[type].name);
    return gpu ? gpu->nic_bytes_per_sec : BYTES_PER_GBIT * USUAL_NIC_GBPS;
}

bool wants_topology(const struct binder *binder)
{
    const struct cluster *cluster = binder->workload->cluster;
    bool wanted = binder->options.topology.path || cluster->domains.count;
    for (int type = 0; type < cluster->type_count; type++)
        wanted |= !isnan(cluster->types[type].nic_gbps);
    return wanted;
}

bool bind_topology(struct binder *binder)
{
    struct workload *workload = binder->workload;
    const struct cluster *cluster = workload->cluster;
    double nics[MAX_TYPES];
    for (int type = 0; type < cluster->type_count; type++) {
        double given = cluster->types[type].nic_gbps;
        nics[type] = isnan(given) ? usual_nic(binder, type) : BYTES_PER_GBIT * given;
    }
    if (!wants_topology(binder))
        return true;
    workload->topology =
        topology_read(binder->options.topology, cluster, nics, &workload->arena, binder->diag);
    if (workload->topology && workload->topology->has_table && !workload->site) {
        warn_if_no_traffic(workload, binder->diag);
        warn_if_no_limits(workload->topology, binder->options.topology.path, binder->diag);
    }
    return workload->topology;
}
