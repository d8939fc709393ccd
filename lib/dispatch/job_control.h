/* What a user may do to jobs that are in the store: cancel, requeue, hold, release, prioritise. */
#ifndef DISPATCH_JOB_CONTROL_H
#define DISPATCH_JOB_CONTROL_H

#include "dispatch/binding.h"

/* The letters are stored in the inbox. */
enum job_action {
    ACTION_CANCEL = 'c',
    ACTION_REQUEUE = 'r',
    ACTION_HOLD = 'h',
    ACTION_RELEASE = 'l',
    ACTION_PRIORITY = 'p',
};

struct job_control {
    enum job_action action;
    const char *ids;   /* of the jobs, each NUL-terminated */
    size_t id_bytes;   /* the length of `ids` */
    const char *value; /* the number, for ACTION_PRIORITY */
};

/* Records the action for all of the jobs, or for none if one is unknown. A job to which it does not
 * apply gets a warning. If `settings` is not NULL, requeued jobs are checked against the policy. */
MUST_USE bool job_control_apply(struct job_store *store, const struct job_control *control,
                                const struct bind_settings *settings, struct diag *diag);

#endif
