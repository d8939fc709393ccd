/* GPUs of one type are not all alike to a program if partitions or prices divide them. The program
 * is then stated over the parts of the types, as if those were types, and its solution is summed
 * by type for the rounds.
 *
 * A set of parts is a type_set. The first parts are the tiers: the types, unless an objective has
 * divided them. A partition splits more parts off those when its first job arrives. */
#ifndef POLICY_SHARE_TYPE_PARTS_H
#define POLICY_SHARE_TYPE_PARTS_H

#include "policy/share/credit_table.h"

struct type_parts {
    const struct policy_setup *setup; /* borrowed */
    int count, tier_count;
    int type[MAX_TYPES], tier[MAX_TYPES]; /* by part */
    type_set of_type[MAX_TYPES];          /* by type: its parts */
    uint8_t *of_group;                    /* by GPU group: its part */
    int64_t *in_service;                  /* scratch, by GPU group */
    type_set *of_partition;               /* by partition: its parts; 0 until it has had a job */
    type_set used_tiers;                  /* by the last solution */
    int best[MAX_TYPES];             /* by type: the part in which one more GPU is worth most */
    const struct capacity *capacity; /* the scheduler's, once a type has several parts */

    struct program by_type; /* the program as it was before type_parts_expand */
    double *speeds;         /* by class and part */
    double *beside;         /* the program's table of pairs, by part */
    size_t speed_capacity, beside_capacity;
};

/* Makes each type one part. A function that returns false leaves a message in the setup's diag. */
MUST_USE bool type_parts_init(struct type_parts *parts, const struct policy_setup *setup);
/* Frees what is not in the setup's arena. */
void type_parts_free(struct type_parts *parts);

/* Makes each of `count` tiers one part, before any job has arrived. A type's tiers follow each
 * other, the cheapest first. */
MUST_USE bool type_parts_set_tiers(struct type_parts *parts, const uint8_t *tier_of_group,
                                   int count);
/* Splits the parts that lie partly in a job's partition, as long as they are fewer than MAX_TYPES.
 */
MUST_USE bool type_parts_admit(struct type_parts *parts, const struct job *job);

/* Whether some type has several parts. */
static inline bool type_parts_are_split(const struct type_parts *parts)
{
    return parts->capacity;
}

/* The parts of some tiers. */
static inline type_set parts_of_tiers(const struct type_parts *parts, type_set tiers)
{
    type_set set = tiers;
    for (int part = parts->tier_count; part < parts->count; part++)
        set |= (tiers >> parts->tier[part] & 1) << part;
    return set;
}

/* Restates a program over parts. `credits` gives its classes' profiles. */
MUST_USE bool type_parts_expand(struct type_parts *parts, const struct credit_table *credits,
                                struct program *program);
/* Gives the classes their speeds by part again, for an objective that has replaced them. */
void type_parts_restore_speeds(const struct type_parts *parts, struct program *program);
/* Sums the solution over the parts of each type, and gives the program back its types and their
 * capacities. Its classes keep their speeds and types by part. */
void type_parts_fold(struct type_parts *parts, struct program *program, struct solution *solution);

#endif
