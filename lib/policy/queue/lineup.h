/* Waiting jobs whose order, or right to start, depends on their owners: users, entities, accounts.
 *
 * Jobs that fit alike form a line. A line is a tree of heaps, with a cohort for each owner and the
 * jobs as leaves. An owner shifts the keys of all its jobs at once, or holds them back, at the cost
 * of one heap operation for each line in which it has any, however many they are. */
#ifndef POLICY_QUEUE_LINEUP_H
#define POLICY_QUEUE_LINEUP_H

#include "base/heap.h"
#include "policy/actions.h"
#include "policy/policy.h"

/* The lowest goes first, comparing tier, value, and last the job's submit order. */
struct standing {
    double tier, value;
};

/* A job's place, kept in its state; or that of a cohort, which stands for its first job. */
struct lineup_place {
    struct standing standing;
    uint32_t submit_order;
    bool queued;
    struct job *job;
    struct heap_node node;
    struct cohort *cohort; /* that it is in; NULL if none */
};

struct cohort {
    struct lineup_place place;
    struct heap_node *members;
    struct link link;    /* while it has members: in its owner's list, or for a line the lineup's */
    struct owner *owner; /* NULL for a whole line */
    uint32_t id;
    bool listed;
    uint64_t passed_in; /* the walk in which the line's first job did not fit */
};

/* After a change, call lineup_update or lineup_update_all. */
struct owner {
    struct standing shift; /* added to that of its jobs */
    int64_t room;          /* millionths of a GPU; larger jobs are held back. At first no limit */
    struct link cohorts;
};

struct lineup_rules {
    bool block;     /* a job that is not taken holds up those behind it in its partition */
    bool offer_all; /* offer jobs even if too little is free for them */
};

struct lineup {
    struct lineup_rules rules;
    struct sched *sched;
    struct arena *arena;
    struct owner *owners;
    size_t owner_count;
    struct link lines; /* those with a job that is not held back */
    struct intern_table ids;
    struct cohort **cohorts;
    size_t capacity;
    uint64_t walk, *blocked_in; /* by partition */
    bool disturbed, failed;     /* the second: memory ran out */
};

/* Where a job stands. Jobs share a line if they have the same demand, placer class and variant. */
struct lineup_path {
    const uint32_t *owners; /* from the outermost */
    size_t depth;
    uint32_t variant;
    bool any_demand; /* one line per partition, which serves if jobs block and have no limits */
};

MUST_USE bool lineup_init(struct lineup *lineup, const struct policy_setup *setup,
                          size_t owner_count, struct lineup_rules rules);
void lineup_free(struct lineup *lineup);

void lineup_add(struct lineup *lineup, struct lineup_place *place, struct job *job,
                struct standing standing, struct lineup_path path);
/* Does nothing to a place that is in no lineup. */
void lineup_remove(struct lineup *lineup, struct lineup_place *place);
void lineup_update(struct lineup *lineup, uint32_t owner);
/* Faster than updating each. Only where every job has one owner, and none is held back. */
void lineup_update_all(struct lineup *lineup);

/* Offers jobs in order. `take` either removes the job, or returns false, and its line is passed
 * over from then on. It may change the lineup in any other way. */
void lineup_walk(struct lineup *lineup, bool (*take)(void *context, struct job *job),
                 void *context);

/* From `take`: the lines that were passed over get another turn. */
static inline void lineup_restart(struct lineup *lineup)
{
    lineup->walk++;
    lineup->disturbed = true;
}

/* False if the counts of free GPUs alone show that the job does not fit. */
bool could_fit(const struct sched *sched, const struct job *job);

static inline bool place_before(const struct lineup_place *a, const struct lineup_place *b)
{
    if (a->standing.tier != b->standing.tier)
        return a->standing.tier < b->standing.tier;
    if (a->standing.value != b->standing.value)
        return a->standing.value < b->standing.value;
    return a->submit_order < b->submit_order;
}

/* For a link in lineup.lines. Its `place` tells the line's first job, with all shifts added. */
static inline struct cohort *line_of(const struct link *link)
{
    return container_of(link, struct cohort, link);
}

#endif
