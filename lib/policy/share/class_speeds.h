/* The speeds that go into a program: how often a gang can be packed on the fewest nodes, and what
 * a job keeps of its speed beside another. */
#ifndef POLICY_SHARE_CLASS_SPEEDS_H
#define POLICY_SHARE_CLASS_SPEEDS_H

#include "policy/share/credit_table.h"

struct class_speeds {
    const struct workload *workload;
    uint32_t *size_of; /* by profile: in `sizes`, or NO_NAME if spreading cannot slow it */
    struct gang_size *sizes;
    size_t size_count;
    double *speeds; /* by class, for those with a size */
    size_t speed_capacity;
    uint32_t *family_of; /* by profile; NULL without pairs */
};

/* With `pairs`, it also sets the program's table of them. */
MUST_USE bool class_speeds_init(struct class_speeds *class_speeds, const struct policy_setup *setup,
                                bool pairs, struct program *program);
void class_speeds_free(struct class_speeds *class_speeds);

/* Sets the speed and family of each of the program's classes. */
MUST_USE bool class_speeds_apply(struct class_speeds *class_speeds,
                                 const struct credit_table *credits, struct program *program);
/* As of the last class_speeds_apply. */
double class_speeds_spread_part(const struct class_speeds *class_speeds,
                                const struct job_profile *profile, int type);

#endif
