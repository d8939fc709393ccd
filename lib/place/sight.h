/* What the learned placer sees: who runs where, by the names of their models. Nothing here tells of
 * their pressures or speeds. */
#ifndef PLACE_SIGHT_H
#define PLACE_SIGHT_H

#include "nn/network.h"
#include "place/draft.h"

/* Item 0 is the job and has no action; candidate i is item i + 1. */
enum { MOST_PLACING_ACTIONS = ACTIONS * (MAX_CANDIDATES + 1) };

/* The network's job type for each profile, in `arena`; NULL when out of memory. `unknown` gets the
 * name of a model that has no type of its own, if there is one. */
const uint8_t *sight_job_types(struct network *network, const struct workload *workload, bool learn,
                               const char **unknown, struct arena *arena);

/* Runs the actor on the draft, and sets which of its actions are allowed. `capacity` may be NULL.
 */
struct verdict sight_look(const struct network *network, struct tape *tape,
                          const uint8_t *job_types, const struct draft *draft,
                          const struct capacity *capacity, bool *allowed);

static inline void sight_take(struct draft *draft, int action, int sign)
{
    draft_task(draft, action / ACTIONS - 1, action % ACTIONS, sign);
}

/* Fills a zeroed row of JUDGE_FEATURES. */
void sight_presence(const struct interference *interference, const uint8_t *job_types,
                    const struct node_tasks *presence, float *row);

#endif
