/* When rounds begin: on a grid from the first decision, and only while the policy wants them. */
#ifndef POLICY_COMMON_ROUND_CLOCK_H
#define POLICY_COMMON_ROUND_CLOCK_H

#include "policy/actions.h"
#include "policy/policy.h"

/* The times of a policy's rounds. */
struct round_clock {
    struct sched *sched; /* whose clock and timer it uses */
    usec length;         /* of a round */
    usec next;           /* when the next round begins; TIME_NONE before the first decision */
    bool awaited;        /* the policy's timer is set for that time */
};

/* A clock for the setup's round length. Rounds last at least twice the overhead, with a warning if
 * that lengthens them: a job that is moved in each round would otherwise make no progress. */
struct round_clock clock_start(const struct policy_setup *setup);
/* Whether a round begins now. Call it once in each decision. */
bool round_begins(struct round_clock *clock);
/* Sets the policy's timer for the next round if it is `wanted`, and otherwise cancels it. */
void clock_await(struct round_clock *clock, bool wanted);

/* A length, rounded up to whole rounds if the policy is asked to decide only when one begins. */
usec whole_rounds(const struct policy_setup *setup, usec length);

#endif
