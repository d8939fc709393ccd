/* Turns a choice of rules into the tables of a site. */
#include "calibrate/fit.h"

#include "base/arena_text.h"
#include "model/site.h"

#include <string.h>

#define SHORT_PARTITION "short"
#define LONG_PARTITION "long"

static const struct node *gpu_node(const struct fit *fit, size_t position)
{
    return &fit->inputs.cluster->nodes[fit->gpu_nodes[position]];
}

static double node_gpus(const struct cluster *cluster, const struct node *node)
{
    double gpus = 0;
    for (uint32_t i = 0; i < node->gpu_group_count; i++)
        gpus += cluster->gpu_groups[node->first_group + i].gpus;
    return gpus;
}

size_t fit_nodes_out(const struct fit *fit, const struct rule_choice *rules, size_t quarter)
{
    const struct cluster *cluster = fit->inputs.cluster;
    double level = capacity_in_quarter(&fit->states, rules->capacity, quarter, cluster->gpus);
    if (isinf(level))
        return 0;
    int64_t needed = 0;
    for (double gpus = 0; gpus < level - GPU_SLACK && needed < (int64_t)fit->gpu_node_count;
         needed++)
        gpus += node_gpus(cluster, gpu_node(fit, (size_t)needed));
    needed += rules->spare_nodes;
    return needed > (int64_t)fit->gpu_node_count
               ? 0
               : fit->gpu_node_count - (size_t)(needed > 0 ? needed : 0);
}

static void add_drain(struct site *site, const struct node *node, usec start, usec end)
{
    struct site_table *outages = &site->tables[SITE_OUTAGES];
    if (end <= start)
        return;
    size_t row = site_table_add_row(outages);
    site_put(outages, row, "node", node->name);
    site_put_time(outages, row, "start_time", start);
    site_put_time(outages, row, "end_time", end);
    site_put(outages, row, "state", "drain");
}

static usec last_recorded_start(const struct jobs *jobs)
{
    usec last = TIME_NONE;
    for (size_t j = 0; j < jobs->count; j++)
        last = usec_max(last, jobs->specs[j].recorded_start);
    return last;
}

/* The capacity of the last quarter that the fit saw lasts to the end of the log. */
static void add_outages(struct site *site, const struct fit *fit, const struct rule_choice *rules)
{
    const struct job_history *history = &fit->history;
    for (size_t n = 0; rules->late_opening && n < fit->gpu_node_count; n++)
        add_drain(site, gpu_node(fit, n), history->jobs[0].submit, history->opens);
    usec *since = arena_array(&site->arena, usec, fit->gpu_node_count);
    size_t quarters = fit->states.count / STATES_PER_QUARTER + 1, out = 0;
    for (size_t quarter = 0; since && rules->capacity && quarter <= quarters; quarter++) {
        size_t wanted = quarter < quarters ? fit_nodes_out(fit, rules, quarter) : 0;
        usec now = quarter < quarters
                       ? history->opens + (usec)quarter * STATES_PER_QUARTER * fit->states.step
                       : last_recorded_start(fit->inputs.jobs);
        for (; out < wanted; out++)
            since[out] = now;
        for (; out > wanted; out--)
            add_drain(site, gpu_node(fit, fit->gpu_node_count - out), since[out - 1], now);
    }
}

static void add_limits(struct site *site, const struct fit *fit, const struct rule_choice *rules)
{
    static const char *const columns[HELD_UNITS] = {"running_jobs", "gpus"};
    struct site_table *table = &site->tables[SITE_LIMITS];
    const struct intern_table *users = &fit->inputs.jobs->users;
    for (size_t i = 0; i <= users->count; i++) { /* everybody, and then the exempt users */
        size_t row = NO_ROW;
        for (int unit = 0; unit < HELD_UNITS; unit++) {
            const struct user_limit *limit = &fit->limits[unit];
            if (!rules->limits[unit] || (i && limit->user_peaks[i - 1] <= limit->most))
                continue;
            row = row == NO_ROW ? site_table_add_row(table) : row;
            site_put(table, row, "user", i ? interned_text(users, (uint32_t)i - 1) : "*");
            site_put_number(table, row, columns[unit], i ? limit->user_peaks[i - 1] : limit->most);
        }
    }
}

/* Short jobs may use every node, and the others all but the first few. */
static void add_partitions(struct site *site, const struct fit *fit,
                           const struct rule_choice *rules)
{
    struct site_table *nodes = &site->tables[SITE_CLUSTER], *table = &site->tables[SITE_PARTITIONS];
    for (size_t row = 0; row < nodes->count; row++) {
        bool kept = false;
        for (int n = 0; n < rules->short_nodes; n++)
            kept |= !strcmp(site_cell(nodes, row, "node"), gpu_node(fit, (size_t)n)->name);
        site_put(nodes, row, "partition",
                 kept ? SHORT_PARTITION : SHORT_PARTITION "|" LONG_PARTITION);
    }
    size_t row = site_table_add_row(table);
    site_put(table, row, "partition", LONG_PARTITION);
    site_put(table, row, "default", "yes");
    row = site_table_add_row(table);
    site_put(table, row, "partition", SHORT_PARTITION);
    site_put_time(table, row, "max_time", rules->short_limit);
}

static bool add_settings(struct site *site, struct fit *fit, const struct rule_choice *rules)
{
    struct arena *arena = &site->arena;
    bool weighted = rules->share_weight > 0 || rules->size_weight > 0;
    const char *const settings[] = {
        rules->backfilling == BACKFILL_NONE ? "SchedulerType=sched/builtin" : NULL,
        rules->backfilling == BACKFILL_FIRST ? "bf_job_part_count_reserve=1" : NULL,
        weighted ? "PriorityType=priority/multifactor" : NULL,
        weighted ? arena_format(arena, "PriorityWeightAge=%d", AGE_WEIGHT) : NULL,
        weighted ? arena_format(arena, "PriorityWeightFairShare=%.0f", rules->share_weight) : NULL,
        weighted ? arena_format(arena, "PriorityWeightJobSize=%.0f", rules->size_weight) : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i] && !site_set(site, settings[i], &fit->diag))
            return false;
    return true;
}

/* By index in the jobs: the id of the job that it was found to wait for, or NULL. */
static const char **chain_ids(const struct fit *fit, struct arena *arena)
{
    const struct job_history *history = &fit->history;
    const struct jobs *jobs = fit->inputs.jobs;
    const char **ids = arena_array(arena, const char *, jobs->count);
    for (uint32_t at = 0; ids && fit->chains.after && at < history->count; at++) {
        uint32_t parent = fit->chains.after[at];
        const char *id =
            parent == NO_NAME ? NULL : job_id(&jobs->specs[history->jobs[parent].index]);
        ids[history->jobs[at].index] = id && !strchr(id, '|') ? id : NULL;
    }
    return ids;
}

enum added_column { ADDED_AFTER, ADDED_PARTITION, ADDED_ESTIMATE, ADDED_COUNT };

/* The columns of the jobs table, with those that the rules fill. */
struct job_layout {
    const char *names[MAX_COLUMNS + ADDED_COUNT];
    int count;
    usec short_limit;       /* that of the rules */
    int added[ADDED_COUNT]; /* the position of each, or NO_COLUMN if the rules leave it alone */
};

static void lay_out(struct job_layout *layout, const struct jobs *jobs,
                    const struct rule_choice *rules)
{
    static const char *const names[ADDED_COUNT] = {"after", "partition", "estimate"};
    const bool wanted[ADDED_COUNT] = {rules->chains, rules->short_nodes > 0,
                                      rules->exact_estimates};
    layout->short_limit = rules->short_limit;
    layout->count = jobs->column_count;
    memcpy(layout->names, jobs->columns, (size_t)layout->count * sizeof *layout->names);
    for (int i = 0; i < ADDED_COUNT; i++) {
        layout->added[i] = wanted[i] ? jobs_column(jobs, names[i]) : NO_COLUMN;
        if (wanted[i] && layout->added[i] == NO_COLUMN)
            layout->names[layout->added[i] = layout->count++] = names[i];
    }
}

static void write_row(struct writer *writer, const char *const *cells, int count)
{
    for (int i = 0; i < count; i++)
        write_text(writer, cells[i]);
    write_end_row(writer);
}

static bool write_job(const struct fit *fit, const struct job_layout *layout,
                      const struct job_spec *spec, const char *after, struct writer *writer)
{
    const struct jobs *jobs = fit->inputs.jobs;
    const char *cells[MAX_COLUMNS + ADDED_COUNT];
    struct arena arena = {0};
    bool read = job_cells(jobs, spec, &arena, cells);
    if (read) {
        bool is_short = spec->estimate != TIME_NONE && spec->estimate <= layout->short_limit;
        int duration = jobs_column(jobs, "duration");
        const char *added[ADDED_COUNT] = {after ? after : "",
                                          is_short ? SHORT_PARTITION : LONG_PARTITION,
                                          spec->duration > 0 ? cells[duration] : ""};
        for (int i = 0; i < ADDED_COUNT; i++)
            if (layout->added[i] != NO_COLUMN)
                cells[layout->added[i]] = added[i];
        write_row(writer, cells, layout->count);
    }
    arena_free(&arena);
    return read;
}

static bool write_jobs(struct fit *fit, const struct rule_choice *rules, usec until,
                       const char *path, struct arena *arena)
{
    const struct jobs *jobs = fit->inputs.jobs;
    const char **after = chain_ids(fit, arena);
    struct job_layout *layout = arena_array(arena, struct job_layout, 1);
    if (!after || !layout)
        return fail_memory(&fit->diag);
    struct writer *writer = writer_open(path, &fit->diag);
    if (!writer)
        return false;
    lay_out(layout, jobs, rules);
    write_row(writer, layout->names, layout->count);
    for (size_t j = 0; j < jobs->count; j++) {
        if (fit_writes_job(jobs, j, until) &&
            !write_job(fit, layout, &jobs->specs[j], after[j], writer)) {
            writer_abandon(writer);
            return fail_memory(&fit->diag);
        }
    }
    return writer_close(writer);
}

bool fit_write_site(struct fit *fit, const struct rule_choice *rules, usec until,
                    const char *folder)
{
    struct site site, target = {0};
    bool written = site_load(&site, fit->inputs.site, &fit->diag) &&
                   site_init(&target, folder, &fit->diag) && add_settings(&site, fit, rules);
    if (written) {
        add_limits(&site, fit, rules);
        add_outages(&site, fit, rules);
        if (rules->short_nodes)
            add_partitions(&site, fit, rules);
        for (int file = 0; file < SITE_FILES; file++)
            site.tables[file].path = target.tables[file].path;
        const char *path = arena_format(&site.arena, "%s/jobs.csv", folder);
        written = (!site.arena.failed || fail_memory(&fit->diag)) && site_save(&site, &fit->diag) &&
                  write_jobs(fit, rules, until, path, &site.arena);
    }
    site_free(&site);
    site_free(&target);
    return written;
}
