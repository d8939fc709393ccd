/* Writes CSV, buffered. A write error is kept and reported by writer_close. */
#ifndef TABLE_WRITER_H
#define TABLE_WRITER_H

#include "base/diag.h"
#include "base/usec.h"

struct writer;

/* NULL or "-" is standard output. A named regular file appears whole, at writer_close, or not at
 * all. */
struct writer *writer_open(const char *path, struct diag *diag);
/* To an open file, which stays open. */
struct writer *writer_open_descriptor(int file, struct diag *diag);
/* Into memory. writer_close sets *text, which is malloc'ed and NUL-terminated, and *bytes. */
struct writer *writer_open_memory(char **text, size_t *bytes, struct diag *diag);
/* A function that takes a writer's bytes. If it returns false, the writer fails as on a closed
 * pipe. */
struct byte_sink {
    bool (*write)(void *context, const char *bytes, size_t length);
    void *context;
};

/* To a function, which is called when the buffer is full, and by writer_sync and writer_close. */
struct writer *writer_open_sink(struct byte_sink sink, struct diag *diag);
/* Has all that is written so far put on the disk, if it goes to one. */
void writer_sync(struct writer *writer);
MUST_USE bool writer_close(struct writer *writer);
/* Frees the writer, leaving no named file behind. NULL is allowed. */
void writer_abandon(struct writer *writer);
bool writer_failed(const struct writer *writer); /* lets a long producer stop early */

/* Each adds one cell to the row. */
void write_text(struct writer *writer, const char *text); /* quoted and guarded as needed */
void write_integer(struct writer *writer, int64_t integer);
/* Six decimals, or as many as give seven significant digits, without trailing zeros or an
 * exponent in any ordinary range. NaN is an empty cell. */
void write_number(struct writer *writer, double number);
/* At most `decimals` decimals, without trailing zeros. NaN is an empty cell. */
void write_decimal(struct writer *writer, double number, int decimals);
void write_exact(struct writer *writer, double number); /* the shortest that reads back the same */
void write_time(struct writer *writer, usec time);      /* exact seconds; TIME_NONE is empty */
/* Cells that are CSV already, such as "job_id,status". */
void write_cells(struct writer *writer, const char *csv, size_t length);
void write_end_row(struct writer *writer);

/* Bytes as they are, for output that is not CSV. */
void write_raw(struct writer *writer, const char *bytes, size_t length);

#endif
