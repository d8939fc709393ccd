/* Policy options that give numbers to names, such as weights=alice/2/bob/1 and `classes`. Names are
 * looked up as jobs arrive, so those that no job had are known only when the run is over. */
#ifndef POLICY_COMMON_NAMED_NUMBERS_H
#define POLICY_COMMON_NAMED_NUMBERS_H

#include "policy/policy.h"

struct named_number {
    const char *name;
    double number;
    bool used; /* it has been looked up */
};

/* The caller sets the first four fields. The items live in the setup's arena. */
struct named_numbers {
    const char *key;   /* the option */
    size_t first;      /* how many items of the option come before the first name */
    bool zero_allowed; /* else each number must be above 0 */
    bool any_case;     /* names match whatever their case */
    struct named_number *items;
    size_t count;
};

/* Reads the option as NAME/NUMBER/NAME/NUMBER... */
MUST_USE bool named_numbers_read(struct named_numbers *list, const struct policy_setup *setup);
/* Sets *number to the last one that is given for the name. Returns false if there is none. */
bool named_numbers_find(struct named_numbers *list, const char *name, double *number);
/* Warns of each name that was typed and never looked up. */
void named_numbers_warn(const struct named_numbers *list, const struct policy_setup *setup);

/* The priorities of the jobs' classes, from the option `classes`. */
struct class_priorities {
    struct named_numbers list;
    double highest;                /* of the list, and at least 1 */
    struct named_number *by_class; /* by class + 1; not `used` until it is looked up */
    size_t capacity;
};

/* `classes`, for a policy's option table. */
extern const struct option_spec class_options[];

MUST_USE bool class_priorities_read(struct class_priorities *classes,
                                    const struct policy_setup *setup);
/* Sets *priority to that of the job's class. Fails only if memory runs out. */
MUST_USE bool class_priority(struct class_priorities *classes, const struct policy_setup *setup,
                             const struct job_spec *spec, double *priority);

#endif
