/* A file of records that only grows. After the line "gpusched-journal VERSION", each line is a
 * record: a checksum, then its fields, between tabs. A last line that is cut short never counted.
 */
#ifndef DISPATCH_JOURNAL_H
#define DISPATCH_JOURNAL_H

#include "base/usec.h"
#include "dispatch/bytes.h"
#include "dispatch/state_dir.h"

enum { JOURNAL_VERSION = 1 };

/* The texts last as long as the journal; the array, until the next record. */
typedef bool record_reader(void *context, const char *const *fields, size_t count);

struct journal {
    int file;
    struct path name; /* for messages */
    size_t synced_length;
    struct bytes record, unsynced;
    const char **fields;
    size_t field_capacity;
    record_reader *apply;
    void *context;
    struct arena arena;
    struct diag *diag;
};

/* Hands every record to `apply`, as journal_end will later ones. It may be written only under the
 * folder's lock. Close it whether or not this succeeds. */
MUST_USE bool journal_open(struct journal *journal, const struct state_dir *dir,
                           record_reader *apply, void *context, struct diag *diag);
void journal_close(struct journal *journal);

/* Each adds a field to the next record. */
void journal_text(struct journal *journal, const char *text);
void journal_integer(struct journal *journal, int64_t integer);
void journal_number(struct journal *journal, double number); /* NaN is empty */
MUST_USE bool journal_end(struct journal *journal);

/* Puts the records on the disk. After a failure, the file is as the last success left it. */
MUST_USE bool journal_sync(struct journal *journal);

#endif
