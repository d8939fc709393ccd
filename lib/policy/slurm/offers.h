/* What each node offers the job for which nodes are being chosen. Private to select.c and
 * switches.c. */
#ifndef POLICY_SLURM_OFFERS_H
#define POLICY_SLURM_OFFERS_H

#include "policy/slurm/slurm.h"

struct node_offer {
    uint32_t node, gpu_group;
    int32_t amount; /* in the unit of slurm_need; 0 once it is taken */
    int32_t taken;
    int64_t weight; /* the lowest is preferred */
    int64_t cpus;   /* free, and usable by the job */
};

/* Takes at most `most` of an offer, and lowers `need` by that. */
static inline void take_offer(struct node_offer *offer, int32_t *need, int32_t most)
{
    int32_t amount = offer->amount < most ? offer->amount : most;
    offer->taken += amount;
    offer->amount = 0;
    *need -= amount;
}

/* switches.c. The offers are those from slurm->offers to `end`, in the order of their nodes. */
/* Sets slurm->switches and slurm->fabrics if the site has topology/tree. False when out of memory.
 */
MUST_USE bool slurm_prepare_switches(struct slurm *slurm);
struct slurm_fabric *slurm_fabric_of(const struct slurm *slurm, uint32_t node);
/* Keeps only the offers of the fabric that the job would use, and returns their end. NULL if none
 * is enough. */
struct node_offer *slurm_keep_one_fabric(struct slurm *slurm, const struct slurm_job *job,
                                         struct node_offer *end);
/* Takes what the job still needs, from as few and as close leaf switches as Slurm would. */
void slurm_take_by_switch(struct slurm *slurm, const struct slurm_job *job, struct node_offer *end,
                          int32_t need);

#endif
