/* The speeds that go into a program: how often a gang can be packed on the fewest nodes, and what
 * a job keeps of its speed beside another. */
#ifndef POLICY_SHARE_PACKING_H
#define POLICY_SHARE_PACKING_H

#include "policy/share/roster.h"

struct packing {
    const struct workload *workload;
    uint32_t *size_of; /* by profile: in `sizes`, or NO_NAME if spreading cannot slow it */
    struct gang_size *sizes;
    size_t size_count;
    double *speeds; /* by class, for those with a size */
    size_t speed_capacity;
    uint32_t *family_of; /* by profile; NULL without pairs */
};

/* With `pairs`, it also sets the program's table of them. */
MUST_USE bool packing_init(struct packing *packing, const struct policy_setup *setup, bool pairs,
                           struct program *program);
void packing_free(struct packing *packing);

/* Sets the speed and family of each of the program's classes. */
MUST_USE bool packing_apply(struct packing *packing, const struct roster *roster,
                            struct program *program);
/* As of the last packing_apply. */
double packing_spread_part(const struct packing *packing, const struct job_profile *profile,
                           int type);

#endif
