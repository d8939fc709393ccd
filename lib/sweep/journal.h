/* The finished runs of a sweep, kept in a file as they come. A run is filed under a fingerprint of
 * all that it depends on, so it is found again exactly when none of that has changed. */
#ifndef SWEEP_JOURNAL_H
#define SWEEP_JOURNAL_H

#include "sweep/sweep.h"

struct journal_entry {
    uint64_t key;
    double figures[RECORD_FIGURES];
};

struct sweep_journal {
    const char *path; /* borrowed */
    int fd;
    struct intern_table keys; /* numbered as `entries` */
    struct journal_entry *entries;
    size_t capacity;
};

/* Creates or reads the file, and locks it. Damaged lines, as a kill leaves them, are passed over.
 * It must be closed whether or not this succeeds. */
MUST_USE bool sweep_journal_open(struct sweep_journal *journal, const char *path,
                                 struct diag *diag);
/* Whether the file had this run when it was opened; if so, fills in its figures. */
bool sweep_journal_recall(const struct sweep_journal *journal, uint64_t key, struct record *record);
MUST_USE bool sweep_journal_keep(const struct sweep_journal *journal, uint64_t key,
                                 const struct record *record, struct diag *diag);
void sweep_journal_close(struct sweep_journal *journal);

#endif
