#include "table/stream.h"

#include "base/arena.h"
#include "table/encoding.h"
#include "table/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 17 };

void stream_record(struct stream *stream, size_t line, const char *format, ...)
{
    char text[sizeof stream->diag->error];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    stream->failed = true;
    if (line)
        diag_record(stream->diag, FAILURE_INPUT, "%s:%zu: %s", stream->name, line, text);
    else
        diag_record(stream->diag, FAILURE_INPUT, "%s: %s", stream->name, text);
}

struct escaped escaped_count(size_t count)
{
    struct escaped result = {""};
    char digits[24], *out = result.text;
    int length = snprintf(digits, sizeof digits, "%zu", count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

/* Moves what is not yet taken to the front, and makes sure of room behind it for a chunk, or for
 * the rest of a text in memory. */
static bool make_room(struct stream *stream)
{
    size_t held = stream->buffer ? (size_t)(stream->end - stream->next) : 0;
    if (held && stream->next != stream->buffer)
        memmove(stream->buffer, stream->next, held);
    size_t chunk =
        stream->text && stream->text_left < CHUNK_BYTES ? stream->text_left : CHUNK_BYTES;
    bool enough = array_reserve(stream->buffer, stream->capacity, held + chunk + LINE_PADDING);
    if (stream->buffer) {
        stream->next = stream->buffer;
        stream->end = stream->buffer + held;
        *stream->end = '\0';
    }
    return enough || stream_fail(stream, 0, "out of memory");
}

bool stream_open(struct stream *stream, struct table_source source, struct diag *diag)
{
    bool is_stdin = !source.path || !strcmp(source.path, "-");
    *stream = (struct stream){.name = is_stdin ? "stdin" : source.path,
                              .diag = diag,
                              .fd = -1,
                              .line_end = '\n',
                              .text = source.text,
                              .text_left = source.text_bytes};
    if (!source.text) {
        stream->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                              : open(source.path, O_RDONLY | O_CLOEXEC);
        if (stream->fd < 0)
            return stream_fail(stream, 0, "%s", strerror(errno));
    }
    return make_room(stream);
}

static void close_source(struct stream *stream)
{
    if (stream->fd >= 0)
        close(stream->fd);
    if (stream->filter.free_state)
        stream->filter.free_state(stream->filter.state);
    if (stream->below)
        stream_close(stream->below);
    mem_free(stream->below);
    stream->fd = -1;
    stream->below = NULL;
    stream->filter = (struct filter){0};
}

void stream_close(struct stream *stream)
{
    close_source(stream);
    mem_free(stream->buffer);
    line_decoder_free(&stream->decoder);
    stream->buffer = NULL;
}

bool stream_push(struct stream *stream, struct filter filter)
{
    struct stream *below = mem_alloc(sizeof *below);
    if (!below) {
        if (filter.free_state)
            filter.free_state(filter.state);
        return stream_fail(stream, 0, "out of memory");
    }
    *below = *stream;
    *stream = (struct stream){.name = below->name,
                              .diag = below->diag,
                              .fd = -1,
                              .line_end = '\n',
                              .filter = filter,
                              .below = below};
    return make_room(stream);
}

/* 0 at the end and on an error. */
static size_t pull(struct stream *stream, char *out, size_t room)
{
    if (stream->below) {
        size_t bytes = stream->filter.pull(stream->filter.state, stream->below, out, room);
        stream->failed |= stream->below->failed;
        return bytes;
    }
    if (stream->text) {
        size_t bytes = stream->text_left < room ? stream->text_left : room;
        memcpy(out, stream->text, bytes);
        stream->text += bytes;
        stream->text_left -= bytes;
        return bytes;
    }
    ssize_t bytes;
    do
        bytes = read(stream->fd, out, room);
    while (bytes < 0 && errno == EINTR);
    if (bytes >= 0)
        return (size_t)bytes;
    stream_record(stream, 0, "%s", strerror(errno));
    return 0;
}

size_t stream_fill(struct stream *stream, size_t wanted)
{
    while ((size_t)(stream->end - stream->next) < wanted && !stream->ended && !stream->failed &&
           make_room(stream)) {
        size_t bytes = pull(stream, stream->end, CHUNK_BYTES);
        stream->bytes_read += bytes;
        stream->end += bytes;
        *stream->end = '\0';
        stream->ended = !bytes;
    }
    return (size_t)(stream->end - stream->next);
}

bool stream_expect_text(struct stream *stream)
{
    size_t held = stream_fill(stream, CHUNK_BYTES);
    if (stream->failed)
        return false;
    const char *kind = binary_kind(stream->next, held);
    if (kind)
        return stream_fail(stream, 1, "a binary file, not text: %s", kind);
    if (!decode_if_utf16(stream))
        return false;
    if (stream_fill(stream, CHUNK_BYTES / 2) >= 3 && !memcmp(stream->next, BYTE_ORDER_MARK, 3))
        stream->next += 3;
    return !stream->failed;
}

/* The length of the line at `next`, with the byte after its end read too, if there is one. */
static bool find_line_end(struct stream *stream, size_t *length)
{
    for (*length = 0; !stream->failed; stream_fill(stream, *length + 2)) {
        *length += strcspn(stream->next + *length, "\r\n");
        const char *stop = stream->next + *length;
        if (!*stop && stop < stream->end)
            return stream_fail(stream, stream->line + 1, "a binary file, not text: it has a NUL");
        if (*length > MAX_LINE_BYTES)
            return stream_fail(stream, stream->line + 1,
                               "the line is longer than the limit of 16 MiB (a field may have 1 "
                               "MiB, and a row 4,096 columns)");
        if (*stop == '\n' || stop + 1 < stream->end || stream->ended)
            return stream->next < stream->end;
    }
    return false;
}

char *stream_line(struct stream *stream, size_t *length)
{
    if (!find_line_end(stream, length))
        return NULL;
    char *line = stream->next, *stop = line + *length;
    bool crlf = stop[0] == '\r' && stop[1] == '\n';
    stream->line_end = stop[0] == '\r' && !crlf ? '\r' : '\n';
    stream->next = stop + (stop < stream->end) + crlf;
    stream->line++;
    stream->unterminated = stop == stream->end;
    *stop = '\0';
    return is_ascii(line, *length) ? line : decode_line(stream, line, length);
}

/* Shows what lies beyond the buffer, and leaves a file from which it can be read again. */
static void preview_source(struct stream *stream, stream_visitor *visit, void *context,
                           bool abandon, char *chunk)
{
    struct stat status;
    bool seekable = stream->fd >= 0 && !fstat(stream->fd, &status) && S_ISREG(status.st_mode);
    off_t resume = seekable ? lseek(stream->fd, 0, SEEK_CUR) : 0;
    int spool = seekable ? -1 : open_scratch_file();
    if (!seekable && spool < 0)
        return;
    bool wanted = true;
    for (size_t bytes; (wanted || !(seekable || abandon)) && !stream->failed &&
                       (bytes = pull(stream, chunk, CHUNK_BYTES));) {
        wanted = wanted && visit(context, chunk, bytes);
        if (!seekable && !write_all(spool, chunk, bytes))
            stream_record(stream, 0, "cannot keep so long an input in TMPDIR: %s", strerror(errno));
    }
    if (!seekable) {
        close_source(stream);
        stream->fd = spool;
    }
    if (lseek(stream->fd, resume, SEEK_SET) < 0)
        stream_record(stream, 0, "%s", strerror(errno));
}

void stream_preview(struct stream *stream, stream_visitor *visit, void *context, bool abandon)
{
    if (!visit(context, stream->next, (size_t)(stream->end - stream->next)) || stream->ended)
        return;
    if (stream->text) {
        visit(context, stream->text, stream->text_left);
        return;
    }
    char *chunk = mem_alloc(CHUNK_BYTES);
    if (chunk)
        preview_source(stream, visit, context, abandon, chunk);
    else
        stream_record(stream, 0, "out of memory");
    mem_free(chunk);
}

struct row_count {
    size_t rows, limit;
    char line_end;
    bool quoted, has_text;
};

static bool count_rows(void *context, const char *text, size_t length)
{
    struct row_count *count = context;
    bool has_quotes = memchr(text, '"', length);
    for (const char *end = text + length, *stop; text < end; text = stop + 1) {
        stop = memchr(text, count->line_end, (size_t)(end - text));
        const char *last = stop ? stop : end;
        for (const char *at = text; at < last && (has_quotes || !count->has_text); at++) {
            count->quoted ^= *at == '"';
            count->has_text |= (unsigned char)*at > ' ' && *at != ',' && *at != ';';
        }
        if (!stop)
            break;
        if (!count->quoted) {
            count->rows += count->has_text;
            count->has_text = false;
        }
    }
    return count->rows <= count->limit;
}

bool stream_exceeds(struct stream *stream, size_t limit)
{
    struct row_count count = {.limit = limit, .line_end = stream->line_end};
    if (!stream->text && !stream->ended)
        stream_preview(stream, count_rows, &count, true);
    return count.rows > limit;
}
