#include "calibrate/bare_site.h"

#include "base/arena_text.h"
#include "base/divisor.h"
#include "model/cluster.h"
#include "model/site.h"
#include "table/slurp.h"

enum { MOST_POOL_NODES = 256, LONGEST_WINDOW_DAYS = 30 };

/* Only whole nodes go out of service, so a pool is cut into nodes that fragment no job. */
static int32_t pool_node_gpus(int32_t pool_gpus, const struct jobs *jobs)
{
    int32_t unit = 0, widest = 0;
    for (size_t i = 0; i < jobs->request_count; i++) {
        const struct job_request *request = &jobs->requests[i];
        int32_t per_node = request->nodes ? (request->gpus + request->nodes - 1) / request->nodes
                                          : request->gpus_per_node;
        unit = (int32_t)common_divisor(unit, request->gpus);
        widest = per_node > widest ? per_node : widest;
    }
    unit = widest ? widest : unit ? unit : 1;
    return unit * ((pool_gpus - 1) / unit / MOST_POOL_NODES + 1);
}

static void add_nodes(struct site_table *table, const struct cluster *cluster,
                      const struct jobs *jobs)
{
    for (size_t i = 0; i < cluster->gpu_group_count; i++) {
        const struct gpu_group *group = &cluster->gpu_groups[i];
        const char *type = cluster->types[group->type].name;
        int32_t size = cluster->pooled ? pool_node_gpus(group->gpus, jobs) : group->gpus;
        for (int32_t first = 0; first < group->gpus; first += size) {
            size_t row = site_table_add_row(table);
            site_put(table, row, "node",
                     cluster->pooled ? arena_format(table->arena, "%s-%zu", type, row)
                                     : cluster->nodes[group->node].name);
            site_put(table, row, "gpu_type", type);
            site_put_number(table, row, "num_gpus", fmin(size, group->gpus - first));
            if (!isnan(group->price_per_hour))
                site_put_number(table, row, "price_per_hour", group->price_per_hour);
        }
    }
}

static bool copy_table(struct site_table *table, struct table_source source, struct diag *diag)
{
    static const char *const required[] = {"node", "gpu_type", "num_gpus", NULL};
    struct writer *writer = writer_open(table->path, diag);
    if (!writer)
        return false;
    write_raw(writer, source.text, source.text_bytes);
    return writer_close(writer) &&
           site_table_read(table, &(struct table_schema){.what = "cluster", .required = required},
                           diag);
}

static bool add_cluster(struct site *site, const char *typed, const struct jobs *jobs,
                        struct diag *diag)
{
    struct site_table *table = &site->tables[SITE_CLUSTER];
    struct cluster cluster = {0};
    struct table_source source;
    bool added;
    if (cluster_names_file(typed)) {
        /* It is read once, as it may be a pipe, and checked under its own name. */
        added = slurp(&source, typed, &site->arena, diag) && cluster_read(&cluster, source, diag) &&
                copy_table(table, source, diag);
    } else {
        added = cluster_load(&cluster, typed, diag);
        if (added)
            add_nodes(table, &cluster, jobs);
    }
    cluster_free(&cluster);
    return added;
}

/* An OverTimeLimit that covers the longest overrun in the log. If that is
 * over an hour, or a run time is not known, the estimates are taken not to be enforced. */
static const char *over_time_limit(struct arena *arena, const struct jobs *jobs)
{
    usec overrun = 0;
    for (const struct job_spec *spec = jobs->specs; spec < jobs->specs + jobs->count; spec++)
        if (spec->estimate != TIME_NONE)
            overrun =
                usec_max(overrun, spec->duration == TIME_NONE ? TIME_NEVER
                                                              : spec->duration - spec->estimate);
    return overrun > HOUR
               ? "OverTimeLimit=UNLIMITED"
               : arena_format(arena, "OverTimeLimit=%.0f", ceil(to_seconds(overrun) / 60));
}

static bool add_settings(struct site *site, const struct jobs *jobs, struct diag *diag)
{
    struct site_table *table = &site->tables[SITE_SETTINGS];
    size_t row = site_table_add_row(table);
    site_put(table, row, "name", "format_version");
    site_put_number(table, row, "value", SITE_FORMAT_VERSION);
    row = site_table_add_row(table);
    site_put(table, row, "name", "scheduler");
    site_put(table, row, "value", "slurm");
    usec longest = 0;
    for (size_t j = 0; j < jobs->count; j++)
        longest = usec_max(longest, usec_max(jobs->specs[j].estimate, jobs->specs[j].duration));
    usec days = usec_min(longest / DAY + 1, LONGEST_WINDOW_DAYS);
    return site_set(site, arena_format(&site->arena, "bf_window=%d", (int)days * 24 * 60), diag) &&
           site_set(site, over_time_limit(&site->arena, jobs), diag);
}

bool bare_site_write(const char *folder, const char *cluster, const struct jobs *jobs,
                     struct diag *diag)
{
    struct site site;
    bool written = site_init(&site, folder, diag) && add_cluster(&site, cluster, jobs, diag) &&
                   add_settings(&site, jobs, diag) && (!site.arena.failed || fail_memory(diag)) &&
                   site_save(&site, diag);
    site_free(&site);
    return written;
}
