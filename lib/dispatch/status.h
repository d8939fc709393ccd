/* The table of --status, and the reasons why jobs wait. */
#ifndef DISPATCH_STATUS_H
#define DISPATCH_STATUS_H

#include "dispatch/live_sched.h"

/* Appends a text with a letter for each of the store's jobs: why the scheduler does not run it. */
void status_encode_reasons(const struct live_sched *live, struct bytes *out);

struct status_options {
    bool attended;       /* a dispatcher is running; if not, no job runs, whatever the store says */
    const char *reasons; /* that dispatcher's text from status_encode_reasons, or "" */
    bool brief;          /* leave out the columns that a person at a terminal rarely needs */
};

/* The job's state in a word: waiting, running, cancelled, or its status in the results. */
const char *status_of_job(const struct job_record *record, bool attended);
/* Writes a row for each job. */
void status_write(struct writer *out, const struct job_store *store, const struct state_dir *dir,
                  struct status_options options);

#endif
