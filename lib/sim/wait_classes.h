/* Waiting jobs that fit alike, and the history of what besides a lack of room has held them back:
 * a limit, the power cap, a reservation, or nodes that are down or draining. */
#ifndef SIM_WAIT_CLASSES_H
#define SIM_WAIT_CLASSES_H

#include "policy/actions.h"
#include "sched/sched.h"

/* From `time` on, this held a class back. WAIT_NONE stands for no obstacle but room. */
struct obstacle {
    usec time;
    enum wait_reason reason;
    const struct quota_account *account; /* for WAIT_LIMIT */
};

struct wait_class {
    struct link members;      /* of struct class_member */
    struct obstacle *history; /* since the class was last empty */
    size_t count, capacity;   /* of the history */
    struct link link;         /* in wait_classes.occupied, while it has members */
    struct wait_class *next_stale;
    bool stale; /* it must be tested again after this decision */
};

/* A waiting job's place in its class. */
struct class_member {
    struct wait_class *class; /* NULL while it is in none */
    struct link link;
    struct sched *sched;
    struct job *job;
    size_t first; /* the entry of the history that held when it joined, or the next one */
};

struct wait_classes {
    struct arena *arena;
    bool shared_obstacles; /* the run has a power cap or reservations */
    /* Any decision may change what a limit allows: the policy has quotas of its own, or a limit on
     * nodes leaves a job only the room on some of them. */
    bool shifting_limits;
    bool nodes_were_out; /* at the last test */
    struct intern_table keys;
    struct wait_class **classes; /* by key */
    size_t class_capacity;
    struct account_classes *by_account; /* the classes that each quota account binds */
    size_t account_capacity;
    struct link occupied;
    struct wait_class *stale;
};

void wait_classes_init(struct wait_classes *classes, const struct workload *workload,
                       struct arena *arena);
void wait_classes_free(struct wait_classes *classes);

/* Set the member's `sched` and `job` first. */
void wait_classes_join(struct wait_classes *classes, struct class_member *member);
void wait_classes_leave(struct class_member *member);
/* The job has started or stopped, so the usage of its accounts has changed. */
void wait_classes_note_usage(struct wait_classes *classes, const struct job *job);
/* Tests the classes whose obstacle may have changed. With `nodes_out`, some node is unavailable. */
void wait_classes_test(struct wait_classes *classes, usec now, bool nodes_out);

#endif
