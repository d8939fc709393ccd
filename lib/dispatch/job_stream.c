#include "dispatch/job_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

/* With its line end; 0 if the row is not whole yet. */
static size_t row_length(const struct job_stream *stream, size_t from)
{
    const char *text = stream->rows.at;
    bool quoted = false, may_open = true;
    for (size_t at = from; at < stream->rows.length; at++) {
        if (text[at] == '\n' && !quoted)
            return at + 1 - from;
        bool closes = quoted && text[at] == '"';
        quoted = quoted ? !closes : may_open && text[at] == '"';
        may_open = closes || text[at] == stream->separator || (may_open && text[at] == ' ');
    }
    return stream->file < 0 ? stream->rows.length - from : 0;
}

static bool is_blank(const char *text, size_t length)
{
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return !length;
}

static void pass(struct job_stream *stream, size_t length)
{
    for (size_t at = 0; at < length; at++)
        stream->lines += stream->rows.at[at] == '\n';
    bytes_drop(&stream->rows, length);
}

static bool take_header(struct job_stream *stream, size_t length, struct diag *diag)
{
    static const char *const required[] = {"command", NULL};
    static const struct table_schema schema = {"jobs", .required = required};
    bytes_add(&stream->header, stream->rows.at, length);
    bytes_drop(&stream->rows, length);
    if (stream->header.failed)
        return fail_memory(diag);
    stream->header.at[length] = '\0';
    stream->separator = stream->header.at[strcspn(stream->header.at, ",;|\t")];
    struct table *table =
        table_open((struct table_source){stream->name, stream->header.at, length}, &schema, diag);
    table_close(table);
    return table;
}

/* Blank lines stand for the rows before, so that a message names the right line. */
static bool admit(struct job_stream *stream, struct job_store *store,
                  const struct bind_settings *settings, size_t length, struct diag *diag)
{
    struct bytes text = {0};
    bytes_add(&text, stream->header.at, stream->header.length);
    for (size_t line = 0; line < stream->lines; line++)
        bytes_add(&text, "\n", 1);
    bytes_add(&text, stream->rows.at, length);
    struct submission submission = {
        {stream->name, text.at, text.length}, stream->directory, "", .may_repeat = true};
    *diag = (struct diag){.warn = store->diag->warn, .context = store->diag->context};
    bool admitted =
        is_blank(stream->rows.at, length) ||
        (text.failed ? fail_memory(diag) : submit_to_store(store, &submission, settings, diag));
    free(text.at);
    return admitted;
}

static void admit_rows(struct job_stream *stream, struct job_store *store,
                       const struct bind_settings *settings)
{
    struct diag diag;
    size_t whole = 0;
    for (size_t length; (length = row_length(stream, whole));)
        whole += length;
    if (whole && admit(stream, store, settings, whole, &diag))
        pass(stream, whole);
    for (size_t length; (length = row_length(stream, 0)); pass(stream, length))
        if (!admit(stream, store, settings, length, &diag)) {
            diag_warn(store->diag, "%s; the row is refused", diag.error);
            stream->refused++;
        }
}

bool job_stream_read(struct job_stream *stream, struct job_store *store,
                     const struct bind_settings *settings)
{
    char *room = bytes_room(&stream->rows, PIECE);
    if (!room)
        return fail_memory(store->diag);
    ssize_t length = read(stream->file, room, PIECE);
    if (length < 0)
        return errno == EINTR || errno == EAGAIN ||
               fail(store->diag, "%s: %s", stream->name, strerror(errno));
    stream->rows.length += (size_t)length;
    stream->file = length ? stream->file : -1;
    for (size_t first; !stream->header.length && (first = row_length(stream, 0));)
        if (is_blank(stream->rows.at, first))
            pass(stream, first);
        else if (!take_header(stream, first, store->diag))
            return false;
    if (stream->header.length)
        admit_rows(stream, store, settings);
    if (stream->rows.length > MAX_LINE_BYTES)
        return fail(store->diag, "%s:%zu: the row is past the limit of 16 MiB", stream->name,
                    stream->lines + 2);
    return !store->diag->failure && (length || stream->header.length || store->count ||
                                     fail(store->diag, "%s: the input is empty", stream->name));
}

void job_stream_free(struct job_stream *stream)
{
    free(stream->header.at);
    free(stream->rows.at);
}
