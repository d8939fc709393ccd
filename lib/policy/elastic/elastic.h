/* What elastic policies have in common. Each round, a policy chooses for every job one of its
 * options, a type and a size, or none. Within a round it is asked again for the waiting jobs and
 * the idle GPUs alone. A rigid job is one with a single size.
 *
 * A policy's state begins with a `struct elastic`; ELASTIC_POLICY supplies its hooks. */
#ifndef POLICY_ELASTIC_ELASTIC_H
#define POLICY_ELASTIC_ELASTIC_H

#include "base/heap.h"
#include "policy/common/backlog.h"
#include "policy/common/round_clock.h"
#include "solve/knapsack.h"

struct elastic;

struct elastic_rules {
    /* Sets `chosen` in elastic->knapsack.items, within its room. The jobs are in order of arrival.
     */
    bool (*choose)(struct elastic *elastic);
    /* May be NULL. A job's smallest size is always allowed. */
    bool (*allows)(const struct elastic *elastic, const struct job_profile *size, int type);
    bool tunes; /* batch sizes */
};

/* Beside each of knapsack.options. */
struct size_option {
    const struct job_profile *size;
    double speed; /* packed */
};

/* Beside each of knapsack.items. */
struct elastic_item {
    struct job *job;
    int32_t current; /* the option that it runs on, or NO_OPTION */
    int32_t next;    /* the rest is for the policy */
    double key;
    struct heap_node node;
};

struct elastic_job {
    struct timer place; /* in a backlog */
    struct link link;
    bool member;
};

struct elastic {
    struct policy_setup setup;
    const struct elastic_rules *rules;
    struct round_clock clock;
    struct link members;
    size_t member_count, window;
    struct backlog overflow, cpu_jobs;

    struct knapsack knapsack;
    struct knapsack_option *options;
    struct size_option *sizes;
    struct elastic_item *items, **order;
    size_t option_capacity, size_capacity;
};

MUST_USE bool elastic_create(struct elastic *elastic, const struct policy_setup *setup,
                             const struct elastic_rules *rules);
MUST_USE bool elastic_notify(void *self, struct event event);
MUST_USE bool elastic_decide(void *self);
void elastic_destroy(void *self);

#define ELASTIC_POLICY                                                                             \
    .shape = "elastic", .job_bytes = sizeof(struct elastic_job), .notify = elastic_notify,         \
    .decide = elastic_decide

static inline struct knapsack_item *selection_of(const struct elastic *elastic,
                                                 const struct elastic_item *item)
{
    return &elastic->knapsack.items[item - elastic->items];
}

/* Whether the option has room if the job gives up what it has chosen. */
bool elastic_has_room(const struct elastic *elastic, const struct knapsack_item *selection,
                      int32_t option);
/* Chooses for the greatest sum of the options' values, by --solver. */
MUST_USE bool elastic_solve(struct elastic *elastic);
/* Sorts elastic->order by the bidders' keys, the lowest first. */
void elastic_sort(struct elastic *elastic);
/* What is left of a speed by a restart, as Pollux reckons it; 1 if the option needs none. */
double elastic_discount(const struct elastic *elastic, const struct elastic_item *item,
                        int32_t option);

/* Gives each job that has nothing its smallest size, in order, on the fastest type with
 * room. Then takes the step up with the most gain for a GPU, again and again, while it is above 0.
 */
void elastic_grow(struct elastic *elastic,
                  double (*gain)(const struct elastic *elastic, const struct elastic_item *item,
                                 int32_t from, int32_t to));

#endif
