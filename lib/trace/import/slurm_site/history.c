/* The settings are those of the dump's time, while the log goes back months. This file reconciles
 * the two: it drops time limits that logged jobs exceed, and works usage back to the log's start.
 */
#include "trace/import/slurm_site/dump.h"

#include "model/billing.h"

/* Below this share of a user's usage, what the log leaves unexplained is taken for rounding. */
#define LEAST_EARLIER_SHARE 0.1
/* Usage is worked back by at most this factor, or 20 half-lives. */
#define LEAST_LEFT 1e-6

static bool selects(const char *cell, const char *name)
{
    return !*cell || !strcmp(cell, name);
}

/* An owner without a user or a QOS stands for a partition's MaxTime, which nothing overrides. */
static bool applies(struct dump *dump, struct limit_owner owner, const struct dump_job *job)
{
    return selects(owner.user, job->user) && selects(owner.partition, job->partition) &&
           ((!*owner.user && !*owner.qos) || !strcmp(owner.qos, job->wall_qos)) &&
           site_path_is_within(account_path(dump, job->account), owner.entity);
}

static bool ran_above(const struct dump_job *job, usec limit)
{
    const struct dump_attempt *run = job->last;
    while (run && (run->start == TIME_NONE ||
                   (run == job->last ? job->time_limit : run->time_limit) <= limit))
        run = run->previous;
    return run;
}

/* Whether the wall time limit for these owners holds for every job that ran. If so, it stops them
 * `extra` later. */
static bool limit_held(struct dump *dump, usec limit, usec extra, struct limit_owner owner)
{
    struct dump_job *end = dump->jobs + dump->job_count;
    size_t above = 0;
    for (const struct dump_job *job = dump->jobs; job < end; job++)
        above += ran_above(job, limit) && applies(dump, owner, job);
    for (struct dump_job *job = dump->jobs; !above && job < end; job++)
        if (limit + extra < job->wall_time && applies(dump, owner, job))
            job->wall_time = limit + extra;
    if (above)
        diag_warn(dump->diag,
                  "%zu jobs ran with a time limit above the %.0f s of %s, so that "
                  "limit is left out",
                  above, to_seconds(limit),
                  escaped(*owner.partition ? owner.partition
                          : *owner.qos     ? owner.qos
                                           : owner.user)
                      .text);
    return !above;
}

static void drop_broken_max_times(struct dump *dump)
{
    const struct site_rules *rules = &dump->site.rules;
    struct site_table *partitions = &dump->site.tables[SITE_PARTITIONS];
    usec limit;
    for (size_t row = 0; row < partitions->count; row++)
        if (parse_seconds(site_cell(partitions, row, "max_time"), &limit) &&
            !limit_held(
                dump, limit, site_over_time_limit(&rules->settings, &rules->partitions[row]),
                (struct limit_owner){"", "", "", site_cell(partitions, row, "partition"), 0})) {
            if (!*site_cell(partitions, row, "default_time"))
                site_put_time(partitions, row, "default_time", limit);
            site_put(partitions, row, "max_time", "");
        }
}

/* Sets each job's wall_qos, and clears its wall_time. A simulation applies no partition's limits to
 * a job that lists several. */
static void find_max_walls(struct dump *dump)
{
    const struct site_table *limits = &dump->site.tables[SITE_LIMITS],
                            *qos = &dump->site.tables[SITE_QOS];
    bool *has_wall = arena_array(&dump->arena, bool, qos->count);
    for (size_t row = 0; has_wall && row < limits->count; row++) {
        size_t at = site_table_find(qos, "qos", site_cell(limits, row, "class"));
        if (at != NO_ROW)
            has_wall[at] |= *site_cell(limits, row, "wall_time") != '\0';
    }
    for (struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++) {
        bool in_one =
            job->rules && !(job->options.partitions && strchr(dump_partitions_of(dump, job), '|'));
        size_t own = site_table_find(qos, "qos", job->qos),
               shared = in_one ? site_table_find(qos, "qos", job->rules->qos) : NO_ROW;
        job->wall_time = TIME_NEVER;
        job->wall_qos = has_wall && own != NO_ROW && has_wall[own] ? job->qos : "";
        if (has_wall && shared != NO_ROW && has_wall[shared] &&
            !(*job->wall_qos && dump->site.rules.qos[own].flags & QOS_OVER_PARTITION))
            job->wall_qos = job->rules->qos;
    }
}

/* Checks each MaxWall of a QOS, or else each of an association. True if it drops any. */
static bool drop_broken_max_walls(struct dump *dump, bool of_qos)
{
    struct site_table *limits = &dump->site.tables[SITE_LIMITS];
    bool dropped = false;
    for (size_t row = 0; row < limits->count; row++) {
        struct limit_owner owner = {
            site_cell(limits, row, "user"), site_cell(limits, row, "entity"),
            site_cell(limits, row, "class"), site_cell(limits, row, "partition"), 0};
        usec limit;
        if (of_qos == (*owner.qos != '\0') &&
            parse_seconds(site_cell(limits, row, "wall_time"), &limit) &&
            !limit_held(dump, limit, 0, owner)) {
            site_put(limits, row, "wall_time", "");
            dropped = true;
        }
    }
    return dropped;
}

static double billing_rate(struct dump *dump, const struct dump_job *job)
{
    const struct site_rules *rules = &dump->site.rules;
    const struct dump_request *given = &job->allocated;
    size_t qos = site_table_find(&dump->site.tables[SITE_QOS], "qos", job->qos);
    struct tres_amounts amounts = {fmax(0, given->cpus), fmax(0, given->memory_gb) * 1024,
                                   fmax(1, given->nodes), given->gpus, given->gpu_type};
    return tres_billing(job->rules ? &job->rules->billing : &(struct tres_weights){0},
                        rules->settings.priority_flags, amounts) *
           (qos == NO_ROW ? 1 : rules->qos[qos].usage_factor);
}

/* sshare's usage, less what the logged jobs account for, is what is left of earlier usage. After a
 * few half-lives that is too little to tell, and no longer matters. A simulation lets it decay from
 * the first arrival, which may be long before the log's first day. */
void dump_derive_usage(struct dump *dump)
{
    const struct site_rules *rules = &dump->site.rules;
    double life = rules->settings.half_life ? to_seconds(rules->settings.half_life) / M_LN2 : 1e15;
    if (dump->first_arrival == TIME_NEVER)
        return;
    usec opens = dump->first_end == TIME_NEVER ? dump->last_event : dump->first_end;
    double left = fmax(LEAST_LEFT, exp(-to_seconds(dump->last_event - dump->first_arrival) / life));
    double *logged = arena_array(&dump->arena, double, rules->association_count);
    if (!logged || exp(-to_seconds(dump->last_event - opens) / life) < LEAST_EARLIER_SHARE)
        return;
    for (const struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++) {
        const char *account = account_path(dump, job->account);
        const char *path = dump_format(dump, "%s%s%s", account, *account ? "/" : "", job->user);
        uint32_t row = intern_find(&dump->entity_rows, path, strlen(path));
        for (const struct dump_attempt *run = job->last; row != NO_NAME && run;
             run = run->previous) {
            usec end = run->end == TIME_NONE ? dump->last_event : run->end;
            if (run->start != TIME_NONE)
                logged[row] += billing_rate(dump, job) * life *
                               -expm1(-to_seconds(end - run->start) / life) *
                               exp(-to_seconds(dump->last_event - end) / life);
        }
    }
    for (size_t row = 0; row < rules->association_count; row++) {
        double usage = rules->associations[row].live_usage;
        if (usage - logged[row] > LEAST_EARLIER_SHARE * usage)
            site_put_number(&dump->site.tables[SITE_ENTITIES], row, "usage",
                            round((usage - logged[row]) / left));
    }
}

void dump_reconcile(struct dump *dump)
{
    if (!dump->job_count)
        return;
    for (struct dump_job *job = dump->jobs; job < dump->jobs + dump->job_count; job++) {
        size_t row =
            site_table_find(&dump->site.tables[SITE_PARTITIONS], "partition", job->partition);
        job->rules = row == NO_ROW ? NULL : &dump->site.rules.partitions[row];
    }
    /* Once the MaxWall of a QOS is dropped, its jobs come under the next in Slurm's order. */
    do
        find_max_walls(dump);
    while (drop_broken_max_walls(dump, true));
    drop_broken_max_walls(dump, false);
    drop_broken_max_times(dump);
}
