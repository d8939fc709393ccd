/* What elastic policies have in common. Each round, a policy chooses for every job one of its
 * options, a GPU type and a size, or none. Within a round it is asked again, for the waiting jobs
 * and the idle GPUs only. A rigid job is a job with a single size.
 *
 * A policy's state begins with a `struct elastic`, and ELASTIC_POLICY supplies its hooks. */
#ifndef POLICY_ELASTIC_ELASTIC_H
#define POLICY_ELASTIC_ELASTIC_H

#include "base/heap.h"
#include "policy/common/partition_groups.h"
#include "policy/common/pending_queue.h"
#include "policy/common/round_clock.h"
#include "policy/common/run_times.h"
#include "solve/knapsack.h"

struct elastic;

/* What tells one elastic policy from another. */
struct elastic_rules {
    /* Sets `chosen` in each of elastic->knapsack.items, within the knapsack's room. The items are
     * in order of arrival. It may be called several times in one decision. */
    bool (*choose)(struct elastic *elastic);
    /* Whether the policy uses this size on this type. NULL allows all. A job's smallest size is
     * always allowed. */
    bool (*allows)(const struct elastic *elastic, const struct job_profile *size, int type);
    /* Whether jobs run at their best batch size. */
    bool tunes;
    /* Whether time alone hardly changes its choice. A round with the same members as the last then
     * counts as changing nothing, even if the solver swaps jobs of nearly equal value. */
    bool settles;
};

/* The size that an option of the knapsack stands for. */
struct size_option {
    const struct job_profile *size; /* the job's profile at that size */
    double speed;                   /* packed, on the option's type */
};

/* The job that an item of the knapsack stands for. The policy may use the last three fields. */
struct elastic_item {
    struct job *job;       /* a member */
    int32_t current;       /* the option that it runs on, or NO_OPTION */
    int32_t last_choice;   /* while a second choice is tried: its option before that */
    bool had_gpus;         /* and whether it got any */
    int32_t next;          /* an option that it may step up to */
    double key;            /* for elastic_sort, or for a heap */
    struct heap_node node; /* its place in that heap */
};

/* An elastic policy's state for a job. */
struct elastic_job {
    struct link link;             /* in elastic.members */
    struct link in_waiting;       /* in elastic.waiting, or linked to itself */
    bool member;                  /* it takes part in rounds */
    struct pending_entry pending; /* in elastic.overflow or elastic.cpu_jobs */
};

/* The common state of elastic policies. */
struct elastic {
    struct policy_setup setup;         /* a copy of what create was given */
    const struct elastic_rules *rules; /* borrowed */
    struct run_times run_times;        /* as the policy takes them to be */
    struct round_clock clock;          /* when rounds begin */
    struct link members;               /* the jobs that take part in rounds, in order of joining */
    size_t member_count;               /* the length of that list */
    struct link waiting; /* those of them that wait, and some that have started since */
    size_t window;       /* with this many members, a job joins only by starting */
    int quiet_rounds;    /* in a row that changed nothing, with a full window of the same jobs */
    int rounds_to_skip;  /* before all members are weighed again */
    struct pending_queue overflow; /* GPU jobs that are not yet members */
    struct intern_table kinds;     /* of the requests that stand apart in that queue */
    struct pending_queue cpu_jobs; /* waiting jobs that need no GPU */

    bool ramps;    /* a job starts at its smallest size, and at most doubles what it has tried */
    double *tried; /* with `ramps`, by job: the most GPUs on which it has done work */
    size_t tried_capacity;
    usec assumed_delay;       /* of a restart, in elastic_discount; 0 for the true one */
    bool single_steps;        /* elastic_grow looks only at the next size of a job on its type */
    bool any_resizable;       /* a job of several sizes has arrived */
    bool any_beyond_choice;   /* a job has arrived that may fit where none of its options does */
    struct knapsack knapsack; /* the problem of this decision */
    struct knapsack_option *options; /* the knapsack's options */
    struct size_option *sizes;       /* by option */
    struct elastic_item *items;      /* by item of the knapsack */
    struct elastic_item **order;     /* the items, for elastic_sort */
    struct knapsack_step *keys;      /* scratch for elastic_sort */
    size_t option_capacity, size_capacity, selection_capacity, item_capacity, order_capacity;
    size_t key_capacity;

    struct partition_groups groups;         /* of the GPU jobs that have arrived */
    bool *has_items;                        /* scratch, by a group's leader */
    struct elastic_item *group_items;       /* copies of one group's items, while it chooses */
    struct knapsack_item *group_selections; /* and of their selections */
    size_t group_item_capacity, group_selection_capacity;
};

/* `ramp`, for the option table of a policy whose system learns speeds as jobs run. */
extern const struct option_spec elastic_ramp_options[];
/* `window`. A policy without it has the default. */
extern const struct option_spec elastic_window_options[];

/* Starts the zeroed state. Call elastic_destroy whether or not it succeeds. */
MUST_USE bool elastic_create(struct elastic *elastic, const struct policy_setup *setup,
                             const struct elastic_rules *rules);
/* The notify hook. */
MUST_USE bool elastic_notify(void *self, struct event event);
/* The decide hook. */
MUST_USE bool elastic_decide(void *self);
/* The capacity_changed hook. */
void elastic_capacity_changed(void *self);
/* The destroy hook. */
void elastic_destroy(void *self);

/* The fields of a `struct policy` that all elastic policies have alike. */
#define ELASTIC_POLICY                                                                             \
    .shape = "elastic", .resizes = true, .job_bytes = sizeof(struct elastic_job),                  \
    .notify = elastic_notify, .decide = elastic_decide,                                            \
    .capacity_changed = elastic_capacity_changed

/* The item's options and its chosen one. */
static inline struct knapsack_item *selection_of(const struct elastic *elastic,
                                                 const struct elastic_item *item)
{
    return &elastic->knapsack.items[item - elastic->items];
}

/* Has the policy choose, among options that the jobs' limits allow together. It may remove items
 * and options, and releases a running job that has none left (within_limits.c). */
MUST_USE bool elastic_choose_within_limits(struct elastic *elastic);

/* Choices by group of partitions (choice_by_group.c). A group is named by its leader. */

/* Has the policy choose, for each group apart. */
MUST_USE bool elastic_choose_by_group(struct elastic *elastic);
/* Visits the groups that have items, until a visit fails. */
MUST_USE bool elastic_for_each_group(struct elastic *elastic,
                                     bool (*visit)(struct elastic *elastic, uint32_t leader));
/* Sets the knapsack's room to what the group's items hold, as staged, and what is free there. */
void elastic_find_room(struct elastic *elastic, uint32_t leader);
/* Has the policy choose anew for one group, within the knapsack's room. With `staged_only`, the
 * items that hold no GPUs get no option. */
MUST_USE bool elastic_choose_for(struct elastic *elastic, uint32_t leader, bool staged_only);
/* The GPUs of a member's group, divided among the group's members. */
double elastic_fair_share(const struct elastic *elastic, const struct job *job);

/* Gives each item its chosen option, or else a smaller one that fits (apply_choice.c). */
void elastic_apply(struct elastic *elastic);
/* Gives a job that holds nothing, as staged, the GPUs that it ran on, if they are free.
 * Returns whether it did. */
bool elastic_put_back(struct elastic *elastic, const struct elastic_item *item);
/* After elastic_apply, chooses and applies again if a chosen job got nothing (second_choice.c). */
MUST_USE bool elastic_choose_again(struct elastic *elastic);

/* The steps that policies choose by (size_selection.c). */

/* Whether the option has room once the job gives up what it has chosen. */
bool elastic_has_room(const struct elastic *elastic, const struct knapsack_item *selection,
                      int32_t option);
/* Chooses for the greatest sum of the options' values, with the solver that --solver names. */
MUST_USE bool elastic_solve(const struct elastic *elastic, struct knapsack *knapsack);
/* Sorts the first `count` of elastic->order by their keys, the lowest first. Items with equal keys
 * keep their order, which is that of arrival when a policy is asked to choose. */
void elastic_sort(struct elastic *elastic, size_t count);
/* The part of an option's speed that is left after Pollux's penalty for a restart. It is 1 for the
 * option that the job runs on, and just below 1 for a job that waits. */
double elastic_discount(const struct elastic *elastic, const struct elastic_item *item,
                        int32_t option);
/* How much sooner the job would end on one option than on another. A gain for elastic_grow. */
double elastic_time_saved(const struct elastic *elastic, const struct elastic_item *item,
                          int32_t from, int32_t to);
/* Gives each job that has nothing its smallest size, in order, on the fastest type with room. Then
 * it keeps taking the step up with the most gain per GPU, while that gain is above 0. A job that
 * gains by it moves to idle GPUs of a faster type. */
void elastic_grow(struct elastic *elastic,
                  double (*gain)(const struct elastic *elastic, const struct elastic_item *item,
                                 int32_t from, int32_t to));

#endif
