#include "trace/import/slurm_site/slurm_site.h"

#include "trace/import/slurm_site/dump.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_folders(struct dump *dump, const char *site_folder)
{
    struct stat from, to;
    if (stat(dump->folder, &from))
        return fail(dump->diag, "%s: %s", dump->folder, strerror(errno));
    if (!S_ISDIR(from.st_mode))
        return fail_usage(dump->diag,
                          "--output makes a site of a folder, and %s is a file; see "
                          "slurm-dump(1)",
                          dump->folder);
    return stat(site_folder, &to) || from.st_dev != to.st_dev || from.st_ino != to.st_ino ||
           fail_usage(dump->diag, "--output: the site needs another folder than the dump's");
}

static bool write_jobs(struct dump *dump, const char *site_folder)
{
    const char *path = dump_format(dump, "%s/jobs.csv", site_folder);
    if (!dump->job_count)
        return !unlink(path) || errno == ENOENT ||
               fail(dump->diag, "%s: %s", path, strerror(errno));
    struct writer *writer = writer_open(path, dump->diag);
    if (!writer)
        return false;
    dump_write_jobs(dump, writer);
    dump_derive_usage(dump);
    if (!dump->arena.failed && !dump->site.arena.failed)
        return writer_close(writer);
    writer_abandon(writer);
    return fail_memory(dump->diag);
}

/* Measures over time count from the first job, although the log covers little of that time. */
static void warn_of_early_jobs(struct dump *dump)
{
    if (site_log_opens_late(dump->first_arrival, dump->first_end, dump->last_event))
        diag_warn(dump->diag,
                  "some jobs arrive up to %.0f days before the log's first end, and the others of "
                  "that time are missing; utilization comes out too low unless metrics and sweep "
                  "get --from %lld",
                  (double)(dump->first_end - dump->first_arrival) / DAY,
                  (long long)(dump->first_end / SECOND));
}

static void report(struct dump *dump, const char *site_folder)
{
    const struct site_table *tables = dump->site.tables;
    bool any_gpus = !dump->job_count;
    for (size_t j = 0; j < dump->job_count; j++)
        any_gpus |= dump->jobs[j].requested.gpus > 0 || dump->jobs[j].allocated.gpus > 0 ||
                    dump->jobs[j].allocated.shards > 0;
    if (!any_gpus)
        diag_warn(dump->diag, "no job shows a GPU; Slurm records them only if "
                              "AccountingStorageTRES lists gres/gpu");
    warn_of_early_jobs(dump);
    diag_warn(dump->diag,
              DIAG_NOTE "%s: %zu jobs, %zu nodes, %zu partitions, %zu QOS, %zu "
                        "associations, %zu limits, %zu reservations, %zu outages",
              site_folder, dump->job_count, dump->node_names.count, tables[SITE_PARTITIONS].count,
              tables[SITE_QOS].count, tables[SITE_ENTITIES].count, tables[SITE_LIMITS].count,
              tables[SITE_RESERVATIONS].count, tables[SITE_OUTAGES].count);
    for (size_t i = 0; i < MAX_DUMP_NOTES && dump->notes[i].text; i++)
        diag_warn(dump->diag, DIAG_NOTE "%zu jobs %s", dump->notes[i].jobs, dump->notes[i].text);
}

static bool convert(struct dump *dump, const char *site_folder)
{
    if (!check_folders(dump, site_folder) || !dump_read_settings(dump) || !dump_read_nodes(dump) ||
        !dump_read_topology(dump) || !dump_read_accounts(dump) || !dump_read_jobs(dump) ||
        !dump_read_calendar(dump))
        return false;
    if (dump->time != TIME_NONE)
        site_store(&dump->site.tables[SITE_SETTINGS], NO_ROW,
                   site_field_named(setting_fields, "dump_time"),
                   dump_format(dump, "%lld", (long long)(dump->time / SECOND)));
    if (!site_read_rules(&dump->site, dump->diag))
        return false;
    dump_reconcile(dump);
    dump_warn_of_shared_qos(dump);
    if (dump->site.rules.settings.topology_plugin == TOPOLOGY_TREE &&
        !dump->site.tables[SITE_TOPOLOGY].count)
        dump_unmodelled(dump, "TopologyPlugin", "", "topology/tree without its switches");
    if (dump->arena.failed || dump->site.arena.failed)
        return fail_memory(dump->diag);
    if (mkdir(site_folder, 0777) && errno != EEXIST)
        return fail(dump->diag, "%s: %s", site_folder, strerror(errno));
    if (!write_jobs(dump, site_folder) || !site_save(&dump->site, dump->diag))
        return false;
    report(dump, site_folder);
    return true;
}

bool import_slurm_site(const char *dump_folder, const char *site_folder,
                       const struct import_options *options, struct diag *diag)
{
    struct import_account account = {0};
    struct dump dump = {dump_folder, diag, .import = {options, .account = &account, .diag = diag},
                        .cluster = options->cluster, .time = TIME_NONE};
    bool ok = site_init(&dump.site, site_folder, diag) && convert(&dump, site_folder);
    struct intern_table *tables[] = {&dump.texts,           &dump.unmodelled,     &dump.node_names,
                                     &dump.account_names,   &dump.entity_rows,    &dump.job_keys,
                                     &dump.association_ids, &dump.partition_lists};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_table_free(tables[i]);
    mem_free(dump.jobs);
    arena_free(&dump.import.arena);
    arena_free(&dump.arena);
    site_free(&dump.site);
    return ok;
}
