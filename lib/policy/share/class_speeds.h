/* The speeds that go into a program: how often a gang can be packed on the fewest nodes, and what
 * a job keeps of its speed beside another. Profiles are added as their jobs arrive. */
#ifndef POLICY_SHARE_CLASS_SPEEDS_H
#define POLICY_SHARE_CLASS_SPEEDS_H

#include "policy/share/credit_table.h"

/* Set `setup` and `with_pairs`, and zero the rest. */
struct class_speeds {
    const struct policy_setup *setup; /* borrowed */
    bool with_pairs;                  /* keep the table of speeds in pairs */

    struct profile_entry *profiles; /* by profile id */
    size_t profile_capacity;
    struct gang_size *sizes; /* the GPU counts of the gangs that spreading slows */
    size_t size_count, size_capacity;
    struct gpu_group *largest_first; /* the cluster's GPU groups, by type and falling size */
    double *speeds;                  /* by class and type, once there is any gang size */
    size_t speed_capacity;

    /* Profiles of one family lose the same part of their speed beside any partner. */
    struct intern_table families;        /* in order of first arrival */
    const struct job_profile **examples; /* by family: its first profile */
    double *beside;                      /* as program.beside, with room for family_capacity */
    size_t family_capacity;
};

/* Notes the profile of a job that arrives. With pairs, it extends the program's table of them.
 * A failure leaves a message in the setup's diag. */
MUST_USE bool class_speeds_add(struct class_speeds *class_speeds, const struct job *job,
                               struct program *program);
/* Frees what is not in the setup's arena. */
void class_speeds_free(struct class_speeds *class_speeds);

/* Sets the speeds and the family of each of the program's classes. False when out of memory. */
MUST_USE bool class_speeds_apply(struct class_speeds *class_speeds,
                                 const struct credit_table *credits, struct program *program);
/* The part of its time on a type that a gang runs spread, as of the last class_speeds_apply. */
double class_speeds_spread_part(const struct class_speeds *class_speeds,
                                const struct job_profile *profile, int type);

#endif
