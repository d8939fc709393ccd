/* Deadlines as floors on the jobs' rates. A job with one must be a class by itself. */
#ifndef POLICY_SHARE_DEADLINES_H
#define POLICY_SHARE_DEADLINES_H

#include "policy/share/share.h"

/* The deadlines that were missed. A zeroed one is ready. */
struct deadlines {
    size_t missed;                       /* how many */
    const struct job_spec *first_missed; /* the first such job in the input */
};

/* Solves the program with as many deadlines as fit. If not all do, the jobs that need the least
 * GPU time keep theirs. */
MUST_USE bool deadlines_solve(struct deadlines *deadlines, struct share *share);
/* Counts a miss if the job has ended after its deadline. */
void deadlines_note_end(struct deadlines *deadlines, const struct share *share,
                        const struct job *job);
/* Warns of the deadlines that were missed, or that an allocation cannot meet. */
void deadlines_report(const struct deadlines *deadlines, const struct share *share);

#endif
