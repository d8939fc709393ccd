/* Counts training steps in a command's output. A report is one of:
 *
 *   - a line that starts with `step N`, in any case, also as `step: N` or `step=N`;
 *   - a tqdm bar that counts iterations, steps or batches, and is not labelled as loading or
 *     validation. Step lines win over bars; among bars, the one that moves most often, but
 *     never one that runs inside the bar that is being followed; of two that take
 *     turns, the longer;
 *   - given a pattern (POSIX extended, with \d), only the lines that match it. Its first group is
 *     N; without a group each such line is one step.
 *
 * N is a running count. A fall to half or less starts a new epoch; a smaller one, or a repeat, is
 * another worker's report and adds nothing. The first N adds nothing either, as a run may resume.
 */
#ifndef PROC_STEPS_H
#define PROC_STEPS_H

#include "base/diag.h"

struct step_count {
    double steps; /* since the first report */
    /* 0 before any report. It changes when another bar or kind of report takes over: `steps` is
     * then that one's, and not to be compared with earlier values. */
    unsigned series;
    bool at_end; /* the bar has finished, and has had no earlier epoch: it may be preparation */
};

struct step_reader;

/* Creates a reader. `pattern` may be NULL; a bad one is an error of usage. */
struct step_reader *step_reader_open(const char *pattern, struct diag *diag);
/* Frees the reader. NULL is allowed. */
void step_reader_close(struct step_reader *reader);

/* Takes output in pieces of any size, and returns the count so far. */
struct step_count step_reader_feed(struct step_reader *reader, const char *bytes, size_t length);

#endif
