/* A site: a folder of tables that describes one real cluster and its scheduler's rules.
 * See gpusched-site(5). Use it in this order:
 *
 *     site_init or site_load, site_set..., site_finish, site_source..., site_free
 *
 * A site must not be moved in memory after site_init. */
#ifndef MODEL_SITE_H
#define MODEL_SITE_H

#include "model/site_rules.h"
#include "model/site_table.h"

#define SITE_FORMAT_VERSION 1

enum site_file {
    SITE_SETTINGS,
    SITE_CLUSTER,
    SITE_PARTITIONS,
    SITE_QOS,
    SITE_ENTITIES,
    SITE_LIMITS,
    SITE_RESERVATIONS,
    SITE_OUTAGES,
    SITE_QUEUES,
    SITE_TOPOLOGY,
    SITE_FILES,
};

struct jobs;

struct site {
    struct site_table tables[SITE_FILES]; /* one that the folder lacks has no rows */
    struct site_rules rules;              /* filled by site_finish */
    struct jobs *jobs;                    /* see site_jobs; it borrows what the site leaves alone */
    struct arena arena;
};

/* A site without tables, whose rules are Slurm's defaults. Its files would lie in `folder`. */
MUST_USE bool site_init(struct site *site, const char *folder, struct diag *diag);
/* Reads all of the folder but its jobs. Free the site whether or not this succeeds. */
MUST_USE bool site_load(struct site *site, const char *folder, struct diag *diag);
/* Writes the tables that have rows, and removes the files of the others. */
MUST_USE bool site_save(const struct site *site, struct diag *diag);
void site_free(struct site *site);

/* Applies NAME=VALUE in Slurm's spelling, such as qos.normal.MaxTRESPerUser=gres/gpu=16. */
MUST_USE bool site_set(struct site *site, const char *assignment, struct diag *diag);

/* Fills site->rules from the tables. */
MUST_USE bool site_read_rules(struct site *site, struct diag *diag);
/* Fills site->rules, and adds to the limits table what the partitions imply. */
MUST_USE bool site_finish(struct site *site, struct diag *diag);

/* The table as it is now, for its loader. The text lives as long as the site. */
MUST_USE bool site_source(struct site *site, enum site_file file, struct table_source *source,
                          struct diag *diag);

/* The jobs in the classes that the entities table gives them, and in the default partition if they
 * name none. The result borrows from `jobs` and lives as long as the site; NULL when out of memory.
 * Call it once. */
const struct jobs *site_jobs(struct site *site, const struct jobs *jobs);

/* A log lacks the jobs that ended before its first end. True if its other jobs go back so far that
 * measures over time must begin at that end. */
static inline bool site_log_opens_late(usec first_submit, usec first_end, usec last_event)
{
    return first_end < TIME_NEVER && first_submit < first_end - DAY &&
           first_end - first_submit > (last_event - first_end) / 10;
}

#endif
