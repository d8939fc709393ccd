/* When rounds begin: on a grid from the first decision, and only while the policy wants them. */
#ifndef POLICY_COMMON_ROUND_CLOCK_H
#define POLICY_COMMON_ROUND_CLOCK_H

#include "policy/actions.h"
#include "policy/policy.h"

struct round_clock {
    struct sched *sched;
    usec length, next;
    bool awaited; /* the policy's timer is set for the next */
};

/* Rounds last at least twice the overhead, with a warning if that lengthens them: a job that is
 * moved at each would otherwise never get past it. */
struct round_clock clock_start(const struct policy_setup *setup);
/* Whether a round begins now. Ask once in each decision. */
bool round_begins(struct round_clock *clock);
/* Sets or cancels the policy's timer for the next round. */
void clock_await(struct round_clock *clock, bool wanted);

#endif
