/* Whom jobs belong to, and the weights of tenants and classes, as a policy's options give them. */
#ifndef POLICY_COMMON_TENANTS_H
#define POLICY_COMMON_TENANTS_H

#include "model/entities.h"
#include "policy/policy.h"

/* A tenant is a user, an entity, or as in Slurm a user within an entity. */
enum tenancy { BY_USER, BY_ENTITY, BY_ASSOCIATION };

struct tenant {
    uint32_t user;   /* in jobs.users, or NO_NAME */
    uint32_t named;  /* the entity that its jobs name, or the root */
    uint32_t entity; /* the table's row for the user, if it has one; else `named` */
    double weight;   /* that of its first job, until tenants_weigh */
};

struct tenants {
    enum tenancy tenancy;
    struct entities entities;
    struct tenant *items; /* of all jobs, present or to come */
    size_t count, capacity;
    uint32_t *of_job; /* by index */
};

/* Reads the option `entities`. Free the result whether or not it succeeds. */
MUST_USE bool tenants_create(struct tenants *tenants, const struct policy_setup *setup,
                             enum tenancy tenancy);
void tenants_free(struct tenants *tenants);

/* Applies the table's weights and the option `weights`, and warns if no job names a tenant. */
MUST_USE bool tenants_weigh(struct tenants *tenants, const struct policy_setup *setup);
extern const struct option_spec tenant_weight_options[]; /* those two */

/* The entity that a name in an option means, or NO_NAME. */
uint32_t tenants_find_entity(const struct tenants *tenants, const char *name);

/* Reads the option `key` as NAME/NUMBER/..., from item `first`. `set` tells whether it knows the
 * name; one that it does not, if typed, gets a warning. */
struct named_numbers {
    const char *key;
    size_t first;
    bool zero_allowed;
    bool (*set)(void *context, const char *name, double number);
    void *context;
};
MUST_USE bool read_named_numbers(const struct policy_setup *setup, struct named_numbers list);

/* The option `classes`: an array in the setup's arena, for class_priority. NULL on failure. */
const double *read_classes(const struct policy_setup *setup, double *highest);
extern const struct option_spec class_options[];

static inline double class_priority(const double *classes, const struct job_spec *spec)
{
    return classes[(uint32_t)(spec->class_name + 1)];
}

#endif
