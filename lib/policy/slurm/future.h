/* What backfill knows of the future: when running jobs end, and which nodes are booked. */
#ifndef POLICY_SLURM_FUTURE_H
#define POLICY_SLURM_FUTURE_H

#include "policy/slurm/slurm.h"

/* What is known of one window of the will-run tests on a set of nodes. */
struct test_window {
    size_t first_release; /* none before this position is on the nodes */
    usec end;
    usec last_test, next_test; /* no test comes between them */
    uint32_t witnesses[4];     /* all this holds while the set has these nodes */
    size_t witness_count;
};

/* bf_resolution, within the bounds that Slurm sets. */
static inline usec slurm_resolution(const struct slurm *slurm)
{
    return usec_max(SECOND, usec_min(slurm->settings->bf_resolution, HOUR));
}

/* The end of bf_window, after which no booking starts. */
static inline usec slurm_horizon(const struct slurm *slurm)
{
    return slurm->now + usec_min(slurm->settings->bf_window, MAX_SPAN);
}

static inline struct test_window slurm_unknown_window(size_t first_release)
{
    return (struct test_window){first_release, .end = TIME_NONE};
}

/* A node whose first job ends before those of the others moves all windows. */
static inline void slurm_add_to_window(const struct slurm *slurm, struct test_window *window,
                                       uint32_t node)
{
    if (slurm->releases[node].next < window->first_release)
        *window = slurm_unknown_window(slurm->releases[node].next);
}

/* will_run.c */
/* The earliest time at which the job fits on the nodes if running jobs end at their
 * limits, with its nodes then in slurm->chosen. TIME_NEVER if there is none up to `latest`. */
usec slurm_will_run(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                    usec latest);
/* Of the tests that slurm_will_run makes up to `latest` for a job that preempts nothing, none comes
 * after the time returned. The window spares most of the work of the next call, whose `latest` must
 * be no earlier. Nodes may leave the set meanwhile, or join it through slurm_add_to_window. */
usec slurm_last_test_bound(struct slurm *slurm, struct test_window *window, const node_word *nodes,
                           usec latest);

/* releases.c */
/* Prepares for questions about the entry's future, which hold until a job starts or stops. Those
 * are the next three, and those of will_run.c. */
MUST_USE bool slurm_look_ahead(struct slurm *slurm, const struct slurm_entry *entry);
/* The position of the first release after the time. */
size_t slurm_release_after(struct slurm *slurm, usec time);
/* The nodes where the running jobs may leave room for a part of the job by the time. The set is
 * valid until the next question. */
const node_word *slurm_nodes_with_room(struct slurm *slurm, usec time);
/* False if they leave the job no room on the nodes up to the time. */
bool slurm_may_fit_by(struct slurm *slurm, const struct slurm_entry *entry, const node_word *nodes,
                      usec time);

/* bookings.c */
/* Drops the bookings of the last pass. */
MUST_USE bool slurm_clear_bookings(struct slurm *slurm);
/* Books the nodes of slurm->chosen. */
void slurm_book_chosen(struct slurm *slurm, usec start, usec end);
/* Whether the bookings cut time into as many stretches as bf_node_space_size allows. */
bool slurm_bookings_are_full(const struct slurm *slurm);
/* Whether any node of slurm->chosen is booked in that time. */
bool slurm_chosen_is_booked(const struct slurm *slurm, usec start, usec end);
/* The time by which each of the nodes has been booked; TIME_NEVER if one is never. */
usec slurm_all_booked_by(const struct slurm *slurm, const node_word *nodes);
/* Removes from `nodes` those that are booked at any time from `start` to `end`. */
void slurm_drop_booked(const struct slurm *slurm, usec start, usec end, node_word *nodes);
/* The first time after `time` at which a booking of one of the nodes ends, or TIME_NEVER. */
usec slurm_next_opening(const struct slurm *slurm, usec time, const node_word *nodes);
/* The last such time before `time`, or else now. */
usec slurm_last_opening(const struct slurm *slurm, usec time, const node_word *nodes);

/* next_try.c: the first time from `from` on at which the backfill pass has to try the job, or a
 * time past the horizon. A job that can start now is tried now. It overwrites slurm->usable. */
usec slurm_next_try(struct slurm *slurm, const struct slurm_entry *entry, usec from);

#endif
