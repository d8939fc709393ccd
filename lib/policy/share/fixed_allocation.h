/* An allocation table as a share policy, so that the rounds can realise it. It is in no registry.
 */
#ifndef POLICY_SHARE_FIXED_ALLOCATION_H
#define POLICY_SHARE_FIXED_ALLOCATION_H

#include "policy/policy.h"
#include "policy/share/allocation_table.h"

/* Chooses this policy, in place of policy_choose. */
MUST_USE bool fixed_allocation_choose(struct policy_choice *choice,
                                      const struct allocation_table *allocation,
                                      struct arena *arena, struct diag *diag);
/* Gives the table to the policy's state. Afterwards, submit all of the allocation's jobs at once.
 * With `fill`, idle GPUs go to waiting jobs, beyond their fractions. */
void fixed_allocation_set(void *state, const struct allocation_table *allocation, bool fill);

#endif
