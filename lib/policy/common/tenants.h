/* Whom jobs belong to, and the weights of these tenants, as a policy's options give them. Tenants,
 * and entities that the table lacks, are numbered in the order in which their first jobs arrive. */
#ifndef POLICY_COMMON_TENANTS_H
#define POLICY_COMMON_TENANTS_H

#include "model/entities.h"
#include "policy/common/named_numbers.h"

/* A tenant is a user, an entity, or as in Slurm a user within an entity (an association). */
enum tenancy { BY_USER, BY_ENTITY, BY_ASSOCIATION };

struct tenant {
    uint32_t user;   /* in jobs.users, or NO_NAME */
    uint32_t named;  /* the entity that its jobs name, or the root */
    uint32_t entity; /* the table's row for the user, if it has one; else `named` */
    double weight;   /* from the option `weights`, else the table, else its first job to arrive */
};

struct tenants {
    enum tenancy tenancy;
    struct policy_setup setup;
    struct entities *entities; /* the quota tree's; `weights` overrides its weights */
    struct tenant *items;      /* moves in tenants_admit */
    size_t count, capacity;
    struct intern_table ids; /* of the tenants, by the numbers of their user and entity */
    struct named_numbers weights;
    bool *reweighed; /* by entity: `weights` names it */
    size_t reweighed_count, reweighed_capacity;
};

/* `entities` and `weights`, for a policy's option table. */
extern const struct option_spec tenant_weight_options[];

/* Reads the option `weights`, if the policy has it. Free the result whether or not it succeeds. */
MUST_USE bool tenants_create(struct tenants *tenants, const struct policy_setup *setup,
                             enum tenancy tenancy);
void tenants_free(struct tenants *tenants);

/* Sets *tenant to the tenant of a job that arrives, and adds it if it is new. */
MUST_USE bool tenants_admit(struct tenants *tenants, const struct job_spec *spec, uint32_t *tenant);
/* For the end of the run: warns of unused names in `weights`, and if no job named a tenant. */
void tenants_warn(const struct tenants *tenants);

/* Sets *number to what the list gives the entity, by its path or by the last name of its row. */
bool tenants_find_number(const struct tenants *tenants, struct named_numbers *list, uint32_t entity,
                         double *number);

#endif
