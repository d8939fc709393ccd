/* An append-only file of records. After the line "gpusched-journal FORMAT", each line is a record:
 * a checksum and then its fields, separated by tabs. A last line that is cut short is ignored. */
#ifndef DISPATCH_JOURNAL_H
#define DISPATCH_JOURNAL_H

#include "base/usec.h"
#include "dispatch/bytes.h"
#include "dispatch/state_dir.h"

/* A journal stays at format 1 until it gets a record that only format 2 has. */
enum { JOURNAL_FORMAT = 2 };

/* Applies one record; false if it is malformed. The texts last as long as the journal, and the
 * array until the next record. */
typedef bool record_reader(void *context, const char *const *fields, size_t count);

struct journal {
    int file;              /* its descriptor */
    struct path name;      /* for messages */
    int format;            /* as the first line says */
    int needed_format;     /* the least that the unsynced records need */
    size_t synced_length;  /* the bytes of the file that have been read, or written and synced */
    size_t records_read;   /* from the file */
    struct bytes record;   /* the record that is being built */
    struct bytes unsynced; /* whole lines that wait for journal_sync */
    const char **fields;   /* of the record that is being applied */
    size_t field_capacity;
    record_reader *apply;
    void *context;      /* for `apply` */
    struct arena arena; /* the fields' texts */
    struct diag *diag;
};

/* Opens the folder's journal and passes each record to `apply`. It can be written only if the
 * folder's lock is held. Close it whether or not this succeeds. */
MUST_USE bool journal_open(struct journal *journal, const struct state_dir *dir,
                           record_reader *apply, void *context, struct diag *diag);
/* Applies the records that another process has added since the last reading. */
MUST_USE bool journal_read_new(struct journal *journal);
/* Closes the file. Records that are not synced are lost. */
void journal_close(struct journal *journal);

/* Adds a field of text to the record that is being built. */
void journal_text(struct journal *journal, const char *text);
/* Adds a field with a whole number. */
void journal_integer(struct journal *journal, int64_t integer);
/* Adds a field with a number, or an empty one for NaN. */
void journal_number(struct journal *journal, double number);
/* Finishes the record and passes it to `apply`. */
MUST_USE bool journal_end(struct journal *journal);

/* Writes the finished records to the disk. After a failure, the file has the records of the last
 * success. */
MUST_USE bool journal_sync(struct journal *journal);

#endif
