/* The availability profile: what will be free from now on, given what is booked. Backfill, the
 * planners and advance reservations all book in it.
 *
 * It either counts the GPUs of each type, which is enough while any GPU of a type is as good as
 * another, or keeps the GPUs, CPUs and memory of every node. Both forms keep the power cap. A
 * booking may overbook; nothing then fits beside it. */
#ifndef RESOURCE_AVAILABILITY_PROFILE_H
#define RESOURCE_AVAILABILITY_PROFILE_H

#include "base/search_tree.h"
#include "base/timers.h"
#include "resource/capacity.h"
#include "resource/step_function.h"

/* What a booking takes of one node. */
struct booking_part {
    uint32_t node;
    uint32_t gpu_group;  /* NO_GROUP for a CPU job */
    int32_t units;       /* GPUs, or 1 for a CPU job; CPUs and memory go in proportion */
    uint32_t shared_gpu; /* for a fraction: its place in group_availability.shared_gpus */
};

/* A job's resources for a stretch of time. A zeroed booking is ready to be filled. */
struct booking {
    usec start, end;
    const struct demand *demand;
    struct booking_part *parts; /* none in a profile that only counts */
    uint32_t part_count;
    int32_t share;      /* of each GPU, in millionths */
    int8_t type;        /* of its first GPU; NO_TYPE for a CPU job */
    uint8_t size_class; /* `parts` has room for 2^size_class */
};

/* The advance reservations that a query without a job keeps clear of, for all of its length. Those
 * of the whole cluster are left out: they bar all nodes alike, and would have a search visit each.
 */
enum avoided { AVOIDS_NONE, AVOIDS_MAINTENANCE, AVOIDS_ALL };

/* What to find room for. Start from availability_query_of. */
struct availability_query {
    const struct job_spec *spec;       /* whose right to advance reservations applies, or NULL */
    const struct job_profile *profile; /* its demand is what is sought */
    type_set types;                    /* one type; several if the job spans them; none: CPUs */
    usec from, before;                 /* the start is at or after `from`, and before `before` */
    usec length;
    usec stated_time;    /* what advance reservations count on; 0 for that of a job's first start */
    enum avoided avoids; /* without `spec` */
    bool packed;     /* on no more nodes than in an empty cluster, even if it could run spread */
    bool whole_gpu;  /* a fraction takes all of a GPU */
    bool spare_idle; /* take last the GPUs that are idle now, even if that spreads the job */
    const struct gpu_group *only; /* by node: the one group to search; NULL for all */
    bool (*allows)(const void *context, uint32_t node); /* NULL allows the whole partition */
    const void *context;
};

/* A GPU group or, for CPU jobs, a node, as a place where a job may go. */
struct availability_site {
    struct tree_node by_first_free; /* its key: nothing is free there before this time */
    struct timer next_change;       /* in a search */
    int32_t room;                   /* in a search: the units that it can give */
    int64_t free;                   /* in a search: its idle GPUs or free CPUs, for sorting */
    uint32_t node, gpu_group;
};

struct group_availability {
    struct availability_site site;
    struct step_function idle; /* GPUs with nothing on them, in millionths */
    /* The free part of GPUs that hold fractions. Entry 2n is the group's GPU n. Odd entries are
     * GPUs that are not chosen yet. Each takes one of `idle` for as long as it is in use. */
    struct step_function *shared_gpus;
    size_t shared_count, shared_capacity;
    int32_t fractions; /* how many are booked */
};

struct node_availability {
    struct availability_site site;
    struct step_function cpu_milli, memory_mb;
    struct step_function open; /* 1, or less while it is down or booked whole */
};

enum { BOOKING_SIZE_CLASSES = 25 };

struct availability {
    const struct workload *workload;
    bool by_node;
    bool failed; /* memory ran out in some call; answers are then not to be trusted */
    usec origin; /* earlier times are forgotten */
    struct step_function gpus[MAX_TYPES]; /* in millionths; only without by_node */
    struct step_function power;           /* milliwatts left; only under a cap */

    /* The rest is private, and only kept by node. */
    struct group_availability *groups;
    struct node_availability *nodes;
    struct tree_node *sites[MAX_TYPES + 1]; /* by type + 1 */
    int32_t largest_group[MAX_TYPES];
    struct reservation_rights rights; /* of the last query's job */
    const struct job_spec *rights_of;
    struct timers changes;                /* in a search: when to look at each site again */
    struct availability_site **with_room; /* in a search */
    void *free_parts[BOOKING_SIZE_CLASSES];
    struct arena arena;
};

/* Everything is free at first. Free the profile whether or not this succeeds. */
MUST_USE bool availability_init(struct availability *profile, const struct workload *workload,
                                bool by_node);
/* Frees the parts of all its bookings too. A zeroed profile may be freed. */
void availability_free(struct availability *profile);
/* Drops every booking, and sets the origin. */
void availability_clear(struct availability *profile, usec origin);
/* Moves the origin forward. A booking that ends by then takes nothing any more. */
void availability_advance(struct availability *profile, usec now);

/* Enters (sign 1) a booking, or takes it out (-1). It must not change in between. */
void availability_book(struct availability *profile, const struct booking *booking, int sign);
/* Closes (sign 1) a node to every job for a time, or takes that back (-1). A profile that only
 * counts loses the node's GPUs. */
void availability_close_node(struct availability *profile, uint32_t node, usec from, usec to,
                             int sign);

/* Fills in what a placement takes, but for the times. Without by_node it may be NULL. */
void booking_set_placement(struct availability *profile, struct booking *booking,
                           const struct demand *demand, int type, const struct capacity *capacity,
                           const struct placement *placement);
/* Appends a part, for a caller that chooses nodes itself and fills in the other fields. */
void booking_add_part(struct availability *profile, struct booking *booking,
                      struct booking_part part);
void booking_copy(struct availability *profile, struct booking *to, const struct booking *from);
/* Returns the memory of its parts to the profile. It may be filled again. */
void booking_free(struct availability *profile, struct booking *booking);

static inline struct availability_query availability_query_of(const struct job_spec *spec,
                                                              const struct job_profile *profile,
                                                              int type, usec from, usec length)
{
    return (struct availability_query){
        spec, profile,    type == NO_TYPE ? 0 : profile_types_needed(profile, type),
        from, TIME_NEVER, .length = length};
}

/* Fills `booking` with the earliest start and its nodes, and books nothing. False, with `booking`
 * as it was, if there is none. It takes the fullest node that holds the job, else the roomiest
 * ones. The cost grows with the nodes that have anything free by then, not with the cluster. */
MUST_USE bool availability_find(struct availability *profile,
                                const struct availability_query *query, struct booking *booking);
/* No job of the query that starts at `from` can last beyond this time. The query's length and
 * `before` are ignored. TIME_NEVER if nothing limits it. */
usec availability_free_until(struct availability *profile, const struct availability_query *query);
/* How many of the job's units a GPU group, or with NO_GROUP a node, can hold from `from` for the
 * query's length. Only by node. */
int32_t availability_room(struct availability *profile, const struct availability_query *query,
                          uint32_t node, uint32_t gpu_group);
/* Whether all that a booking, which is not entered, takes is free for all of its time.
 * Advance reservations are not considered. */
bool availability_holds(const struct availability *profile, const struct booking *booking);

#endif
