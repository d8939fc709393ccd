/* Input read piece by piece, from a file, a pipe or memory: as bytes, or as lines of UTF-8. */
#ifndef TABLE_STREAM_H
#define TABLE_STREAM_H

#include "base/diag.h"

#include <iconv.h>

#define MAX_LINE_BYTES (16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Where an input comes from: a file, or text in memory. */
struct table_source {
    const char *path;  /* NULL or "-" is standard input; for text in memory, its name in messages */
    const char *text;  /* NULL for a file */
    size_t text_bytes; /* the length of `text` */
};

struct stream;

/* Turns the bytes of one stream into those of another, as a decompressor does. */
struct filter {
    /* Writes up to `room` bytes and returns their number: 0 at the end, or after stream_fail. */
    size_t (*pull)(void *state, struct stream *below, char *out, size_t room);
    void (*free_state)(void *state); /* may be NULL */
    void *state;                     /* passed to both functions */
};

/* Holds the last line that was not ASCII. The converters are opened on first use. */
struct line_decoder {
    char *text;      /* the line as UTF-8 */
    size_t capacity; /* of `text` */
    iconv_t utf8;    /* checks that a line is UTF-8 */
    iconv_t windows; /* converts from Windows-1252 */
};

/* An open input. Readers may use the fields up to `end`, and advance `next`. */
struct stream {
    const char *name;  /* the path, or "stdin"; borrowed */
    struct diag *diag; /* receives errors */
    size_t line;       /* the number of the last line returned, from 1 */
    bool failed;       /* an error has been recorded */
    bool ended;        /* the source has no more bytes beyond `end` */
    bool unterminated; /* the last line returned had no line end */
    char *next;        /* the first byte that is buffered and not yet taken */
    char *end;         /* just past the last buffered byte; it points at a NUL */

    char *buffer;                /* holds `next` to `end`, and what was taken just before */
    size_t capacity;             /* of `buffer` */
    size_t bytes_read;           /* from the source so far */
    struct line_decoder decoder; /* for lines that are not ASCII */
    char line_end;               /* '\r' if the last line ended in a lone CR, else '\n' */
    int fd;                      /* the source if it is a file, else -1 */
    const char *text;            /* the unread part of a source in memory, else NULL */
    size_t text_left;            /* the length of `text` */
    struct filter filter;        /* the source if `below` is set */
    struct stream *below;        /* the stream that the filter reads */
};

/* Opens the source. Close the stream whether or not this succeeds. */
MUST_USE bool stream_open(struct stream *stream, struct table_source source, struct diag *diag);
/* Closes the source and frees the buffers. */
void stream_close(struct stream *stream);
/* From here on the stream gives what the filter makes of the rest. It owns the filter's state. */
MUST_USE bool stream_push(struct stream *stream, struct filter filter);
/* Call at the start of text: drops a byte-order mark, decodes UTF-16, refuses binary files. */
MUST_USE bool stream_expect_text(struct stream *stream);

/* Reads until `wanted` bytes lie at `next`, or the input ends. Returns how many do. */
size_t stream_fill(struct stream *stream, size_t wanted);
/* So many bytes from the NUL of a line on may be read, so that it can be scanned in blocks. */
enum { LINE_PADDING = 64 };
/* The next line without its LF, CRLF or CR, in UTF-8, NUL-terminated. The caller may change it,
 * until the next call. NULL at the end and on an error. */
char *stream_line(struct stream *stream, size_t *length);

/* Receives a piece of the input. Returns false once it has seen enough. */
typedef bool stream_visitor(void *context, const char *bytes, size_t length);
/* Shows `visit` the input from `next` on, without taking it and without holding it in memory: a
 * pipe is drained into a temporary file, or not shown if none can be made. The last line stays
 * valid. With `abandon`, the stream may lose its remainder once `visit` has returned false. */
void stream_preview(struct stream *stream, stream_visitor *visit, void *context, bool abandon);
/* Whether more than `limit` rows are still to come. If so, the stream is of no further use. */
bool stream_exceeds(struct stream *stream, size_t limit);

/* Records "FILE:LINE: ...", or "FILE: ..." for line 0, and marks the stream as failed. */
void stream_record(struct stream *stream, size_t line, const char *format, ...) PRINTF_LIKE(3, 4);
/* Calls stream_record and is false, for `return stream_fail(...)`. */
#define stream_fail(...) (stream_record(__VA_ARGS__), diag_false())

/* A count with commas between its thousands, for messages. */
struct escaped escaped_count(size_t count);

#endif
