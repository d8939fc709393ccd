#include "trace/import/kubernetes/dump.h"

#include "base/format.h"
#include "model/site.h"
#include "trace/import/format.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_json(const struct dirent *entry)
{
    return !fnmatch("*.json", entry->d_name, FNM_PERIOD) ||
           !fnmatch("*.json.gz", entry->d_name, FNM_PERIOD);
}

static int is_of_slurm(const struct dirent *entry)
{
    return !fnmatch("s[ac]*.txt*", entry->d_name, 0);
}

static char *path_in(struct arena *arena, const char *folder, const char *name)
{
    char *path = arena_alloc(arena, strlen(folder) + strlen(name) + 2, 1);
    if (path)
        stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
    return path;
}

/* The paths of the folder's chosen files by name, then NULL. NULL if there is none. */
static char **list_files(const char *folder, int (*chosen)(const struct dirent *),
                         struct arena *arena)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, chosen, versionsort);
    char **paths = count > 0 ? arena_array(arena, char *, (size_t)count + 1) : NULL;
    for (int i = 0; i < count; i++) {
        if (paths)
            paths[i] = path_in(arena, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return arena->failed ? NULL : paths;
}

bool is_kubernetes_dump(const char *folder)
{
    struct arena arena = {0};
    bool is_dump = list_files(folder, is_json, &arena) && !list_files(folder, is_of_slurm, &arena);
    arena_free(&arena);
    return is_dump;
}

/* One table of the site. */
struct site_part {
    const char *file, *format; /* without a format, another part writes it */
    const char *if_missing;    /* what is then assumed; NULL if it is required */
    char *path;
    usec until;                 /* the dump's time, if this part tells it; else 0 */
    struct writer *writer;      /* NULL if the dump has nothing for it */
    struct site_part *topology; /* for the nodes: the table of their switches */
};

static void report(const struct site_part *part, const char *verb, const struct tally *tally,
                   struct diag *diag)
{
    for (const struct reason *reason = tally->reasons; reason < tally->reasons + tally->count;
         reason++)
        if (reason->rows)
            diag_warn(diag, DIAG_NOTE "%s:   %s %zu that %s", part->file, verb, reason->rows,
                      reason->text);
}

static bool import_part(struct site_part *part, char *const *files, struct import_options options,
                        struct diag *diag)
{
    struct import_account account;
    struct diag own = {.warn = diag->warn, .context = diag->context};
    options.format = import_format_named(part->format, diag);
    options.more_files = files + 1;
    options.live_queue = true;
    if (!(part->writer = writer_open(part->path, diag)))
        return false;
    if (part->topology &&
        !(options.topology = part->topology->writer = writer_open(part->topology->path, diag)))
        return false;
    bool imported =
        import_trace((struct table_source){.path = *files}, &options, part->writer, &account, &own);
    if (!imported && !account.all_skipped)
        return fail(diag, "%s", own.error);
    diag_warn(diag, DIAG_NOTE "%s: %zu objects kept, %zu skipped", part->file, account.kept,
              account.skipped.rows);
    report(part, "skipped", &account.skipped, diag);
    report(part, "found", &account.noted, diag);
    part->until = imported ? account.until : 0;
    if (account.switches) {
        diag_warn(diag, DIAG_NOTE "topology.csv: %zu switches; " NO_LINK_SPEEDS, account.switches);
    } else if (part->topology) {
        writer_abandon(part->topology->writer);
        part->topology->writer = NULL;
    }
    if (imported)
        return true;
    writer_abandon(part->writer);
    part->writer = NULL;
    if (!part->if_missing)
        return fail(diag, "the dump has no nodes; add the output of: kubectl get nodes -o json");
    diag_warn(diag, "%s", part->if_missing);
    return true;
}

static void add_setting(struct site *site, const char *name, const char *value)
{
    struct site_table *settings = &site->tables[SITE_SETTINGS];
    size_t row = site_table_add_row(settings);
    site_put(settings, row, "name", name);
    site_put(settings, row, "value", value);
}

static bool save_settings(struct site *site, usec dump_time, struct diag *diag)
{
    char number[FORMAT_BYTES];
    *format_integer(number, SITE_FORMAT_VERSION) = '\0';
    add_setting(site, "format_version", number);
    add_setting(site, "scheduler", "kueue");
    *format_time(number, dump_time) = '\0';
    if (dump_time)
        add_setting(site, "dump_time", number);
    return (!site->arena.failed || fail_memory(diag)) && site_save(site, diag);
}

static bool commit(struct site_part *part, struct diag *diag)
{
    struct writer *writer = part->writer;
    part->writer = NULL;
    if (writer)
        return writer_close(writer);
    return !unlink(part->path) || errno == ENOENT ||
           fail(diag, "%s: %s", part->path, strerror(errno));
}

/* The nodes that have a state in the written cluster table drain from the dump's time on. */
static bool save_outages(struct site *site, usec dump_time, struct diag *diag)
{
    static const char *const required[] = {"node", NULL};
    static const struct table_schema schema = {"cluster", .required = required};
    struct site_table *cluster = &site->tables[SITE_CLUSTER],
                      *outages = &site->tables[SITE_OUTAGES];
    if (!site_table_read(cluster, &schema, diag))
        return false;
    for (size_t i = 0; i < cluster->count; i++) {
        const char *node = site_cell(cluster, i, "node");
        if (!*site_cell(cluster, i, "state") ||
            (i && !strcmp(node, site_cell(cluster, i - 1, "node"))))
            continue;
        size_t row = site_table_add_row(outages);
        site_put(outages, row, "node", node);
        site_put_time(outages, row, "start_time", dump_time);
        site_put_time(outages, row, "end_time", dump_time + DUMP_HORIZON);
        site_put(outages, row, "state", "drain");
    }
    if (site->arena.failed)
        return fail_memory(diag);
    if (!outages->count)
        return true;
    diag_warn(diag,
              DIAG_NOTE "outages.csv: %zu nodes are cordoned or not ready, and take no job for %d "
                        "days after the dump",
              outages->count, (int)(DUMP_HORIZON / DAY));
    struct writer *writer = writer_open(outages->path, diag);
    if (writer)
        site_table_write(outages, writer);
    return writer && writer_close(writer);
}

bool import_kubernetes_site(const char *dump_folder, const char *site_folder,
                            const struct import_options *options, struct diag *diag)
{
    struct site_part parts[] = {
        {"topology.csv", .format = NULL},
        {"cluster.csv", "kubectl-nodes", .topology = parts},
        {"queues.csv", "kueue",
         .if_missing = "the dump has no ClusterQueue, so all jobs share one queue"},
        {"jobs.csv", "kubectl-pods",
         .if_missing = "the dump has no job to keep, so the site has no jobs.csv"},
    };
    struct site site;
    bool ok = site_init(&site, site_folder, diag);
    char **files = list_files(dump_folder, is_json, &site.arena);
    ok = ok && (files || fail(diag, "%s: it has no JSON file", dump_folder));
    if (ok && mkdir(site_folder, 0777) && errno != EEXIST)
        ok = fail(diag, "%s: %s", site_folder, strerror(errno));
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = ((parts[i].path = path_in(&site.arena, site_folder, parts[i].file)) ||
              fail_memory(diag)) &&
             (!parts[i].format || import_part(&parts[i], files, *options, diag));
    usec dump_time = parts[COUNT_OF(parts) - 1].until;
    ok = ok && save_settings(&site, dump_time, diag);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ok = ok && commit(&parts[i], diag);
        writer_abandon(parts[i].writer);
    }
    ok = ok && (!dump_time || save_outages(&site, dump_time, diag));
    site_free(&site);
    return ok;
}
