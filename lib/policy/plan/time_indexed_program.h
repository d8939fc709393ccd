/* The time-indexed integer program of a plan: a variable for each job, type and slot of time in
 * which the job could start. It counts only GPUs, so it relaxes a plan by node.
 *
 * Where all times are multiples of a slot that gives few enough variables, the program is exact.
 * Otherwise starts and lengths are rounded down. Jobs that did not overlap then still do not, so
 * its bound holds for the true problem, and the order of its solution is decoded on the true times.
 */
#ifndef POLICY_PLAN_TIME_INDEXED_PROGRAM_H
#define POLICY_PLAN_TIME_INDEXED_PROGRAM_H

#include "policy/plan/plan.h"

extern const struct option_spec time_indexed_options[]; /* `variables` */

/* Offers the decoder orders from the solution, or with 0 `nodes` from that of the relaxation, and
 * sets plan->bound. `ceiling` is the cost of some schedule. */
MUST_USE bool time_indexed_solve(struct plan *plan, double ceiling, int nodes);

#endif
