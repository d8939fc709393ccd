/* Input read piece by piece, from a file, a pipe or memory: as bytes, or as lines of UTF-8. */
#ifndef TABLE_STREAM_H
#define TABLE_STREAM_H

#include "base/diag.h"

#define MAX_LINE_BYTES (16 << 20)

/* A file, or text in memory under the name `path`. NULL or "-" is standard input. */
struct table_source {
    const char *path;
    const char *text;
    size_t text_bytes;
};

struct stream;

/* Turns the bytes of one stream into those of another. */
struct filter {
    /* Writes up to `room` bytes and returns their number: 0 at the end, or after stream_fail. */
    size_t (*pull)(void *state, struct stream *below, char *out, size_t room);
    void (*free_state)(void *state); /* may be NULL */
    void *state;
};

struct stream {
    const char *name; /* the path, or "stdin"; borrowed */
    struct diag *diag;
    size_t line; /* of the last line given, from 1 */
    bool failed, ended;
    bool unterminated; /* the last line given had no line end */
    char *next, *end;  /* what is read and not yet taken; *end is a NUL */

    char *buffer, *recoded;
    size_t capacity, recoded_capacity, bytes_read;
    char line_end;
    int fd;
    const char *text;
    size_t text_left;
    struct filter filter;
    struct stream *below;
};

/* Close it whether or not this succeeds. */
MUST_USE bool stream_open(struct stream *stream, struct table_source source, struct diag *diag);
void stream_close(struct stream *stream);
/* From here on the stream gives what the filter makes of the rest. It owns the filter's state. */
MUST_USE bool stream_push(struct stream *stream, struct filter filter);
/* Call at the start of text: drops a byte-order mark, decodes UTF-16, refuses binary files. */
MUST_USE bool stream_expect_text(struct stream *stream);

/* Reads until `wanted` bytes lie at `next`, or the input ends. Returns how many do. */
size_t stream_fill(struct stream *stream, size_t wanted);
/* The next line without its LF, CRLF or CR, in UTF-8, NUL-terminated. The caller may change it,
 * until the next call. NULL at the end and on an error. */
char *stream_line(struct stream *stream, size_t *length);
/* Whether more than `limit` rows are still to come, found without holding them in memory: a pipe
 * is drained into a temporary file. It may miss an excess, and invalidates the last line. */
bool stream_exceeds(struct stream *stream, size_t limit);

/* Records "FILE:LINE: ...", or "FILE: ..." for line 0. */
void stream_record(struct stream *stream, size_t line, const char *format, ...) PRINTF_LIKE(3, 4);
#define stream_fail(...) (stream_record(__VA_ARGS__), diag_false())

/* A count with its thousands marked, for messages. */
struct escaped escaped_count(size_t count);

#endif
