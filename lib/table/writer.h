/* Writes CSV, buffered. A write error is kept and reported by writer_close. */
#ifndef TABLE_WRITER_H
#define TABLE_WRITER_H

#include "base/diag.h"
#include "base/usec.h"

struct writer;

/* Opens a writer on a path. NULL or "-" is standard output. A named regular file appears whole, at
 * writer_close, or not at all. */
struct writer *writer_open(const char *path, struct diag *diag);
/* Opens a writer on an open file, which stays open. */
struct writer *writer_open_descriptor(int file, struct diag *diag);
/* Opens a writer into memory. writer_close sets *bytes and the NUL-terminated *text, which the
 * caller frees. */
struct writer *writer_open_memory(char **text, size_t *bytes, struct diag *diag);
/* A function that takes a writer's bytes. If it returns false, the writer fails as on a closed
 * pipe. */
struct byte_sink {
    bool (*write)(void *context, const char *bytes, size_t length);
    void *context;
};

/* Opens a writer on a function, which is called when the buffer is full, and by writer_sync and
 * writer_close. */
struct writer *writer_open_sink(struct byte_sink sink, struct diag *diag);
/* Flushes all that is written so far to the disk, if it goes to one. */
void writer_sync(struct writer *writer);
/* Finishes the output and frees the writer. False if any write failed. */
MUST_USE bool writer_close(struct writer *writer);
/* Frees the writer, leaving no named file behind. NULL is allowed. */
void writer_abandon(struct writer *writer);
/* Whether a write has failed, so that a long producer can stop early. */
bool writer_failed(const struct writer *writer);

/* Adds a cell of text, quoted and guarded against formulas as needed. */
void write_text(struct writer *writer, const char *text);
/* Adds a cell with a whole number. */
void write_integer(struct writer *writer, int64_t integer);
/* Adds a cell with six decimals, or as many as give seven significant digits, without trailing
 * zeros or an exponent in any ordinary range. NaN is an empty cell. */
void write_number(struct writer *writer, double number);
/* Adds a cell with at most `decimals` decimals, without trailing zeros. NaN is an empty cell. */
void write_decimal(struct writer *writer, double number, int decimals);
/* Adds a cell with the fewest digits that read back as the same number. */
void write_exact(struct writer *writer, double number);
/* Adds a cell with exact seconds. TIME_NONE is an empty cell. */
void write_time(struct writer *writer, usec time);
/* Adds cells that are CSV already, such as "job_id,status". */
void write_cells(struct writer *writer, const char *csv, size_t length);
/* Gives room for up to `bytes`, at most 4,096, of cells that the caller formats as CSV, and then
 * passes with their end to write_cells_end. It is quicker than a call for each cell. */
char *write_cells_begin(struct writer *writer, size_t bytes);
void write_cells_end(struct writer *writer, char *end);
/* Ends the row. */
void write_end_row(struct writer *writer);

/* Writes bytes as they are, for output that is not CSV. */
void write_raw(struct writer *writer, const char *bytes, size_t length);

#endif
