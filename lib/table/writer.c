#include "table/writer.h"

#include "base/arena.h"
#include "base/format.h"
#include "table/output.h"
#include "table/quoting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16 };

struct memory {
    char *text, **text_result;
    size_t bytes, capacity, *bytes_result;
};

struct writer {
    struct output output;
    struct memory memory;  /* instead, if it has a place for its result */
    struct byte_sink sink; /* instead, if it has a function */
    struct diag *diag;
    int error; /* the errno of the first failure */
    bool in_row;
    char *next;
    char buffer[BUFFER_BYTES];
    char name[];
};

static bool report(const struct writer *writer)
{
    diag_record(writer->diag, writer->error == EPIPE ? FAILURE_CLOSED_PIPE : FAILURE_INPUT,
                "%s: %s", writer->name, strerror(writer->error));
    return false;
}

static struct writer *new_writer(const char *name, struct diag *diag)
{
    size_t name_bytes = strlen(name) + 1;
    struct writer *writer = mem_alloc(sizeof *writer + name_bytes);
    if (!writer) {
        (void)fail_memory(diag);
        return NULL;
    }
    memset(writer, 0, offsetof(struct writer, buffer));
    memcpy(writer->name, name, name_bytes);
    writer->output.fd = -1;
    writer->diag = diag;
    writer->next = writer->buffer;
    return writer;
}

struct writer *writer_open(const char *path, struct diag *diag)
{
    if (path && !strcmp(path, "-"))
        path = NULL;
    struct writer *writer = new_writer(path ? path : "stdout", diag);
    if (!writer || output_open(&writer->output, path))
        return writer;
    writer->error = errno;
    report(writer);
    writer_abandon(writer);
    return NULL;
}

struct writer *writer_open_descriptor(int file, struct diag *diag)
{
    struct writer *writer = new_writer("a scratch file", diag);
    if (writer)
        writer->output = (struct output){.fd = file, .borrowed = true};
    return writer;
}

struct writer *writer_open_memory(char **text, size_t *bytes, struct diag *diag)
{
    struct writer *writer = new_writer("a table in memory", diag);
    if (writer)
        writer->memory = (struct memory){.text_result = text, .bytes_result = bytes};
    return writer;
}

struct writer *writer_open_sink(struct byte_sink sink, struct diag *diag)
{
    struct writer *writer = new_writer("the output", diag);
    if (writer)
        writer->sink = sink;
    return writer;
}

static bool keep(struct memory *memory, const char *bytes, size_t length)
{
    if (!array_reserve(memory->text, memory->capacity, memory->bytes + length + 1))
        return false;
    *(char *)mempcpy(memory->text + memory->bytes, bytes, length) = '\0';
    memory->bytes += length;
    return true;
}

static void send_bytes(struct writer *writer, const char *bytes, size_t length)
{
    if (writer->sink.write) {
        if (!writer->error && length && !writer->sink.write(writer->sink.context, bytes, length))
            writer->error = EPIPE;
        return;
    }
    if (!writer->error &&
        !(writer->memory.text_result ? keep(&writer->memory, bytes, length)
                                     : write_all(writer->output.fd, bytes, length)))
        writer->error = errno;
}

static bool commit(struct writer *writer)
{
    struct memory *memory = &writer->memory;
    if (!memory->text_result)
        return writer->sink.write || output_commit(&writer->output);
    *memory->text_result = memory->text;
    *memory->bytes_result = memory->bytes;
    memory->text = NULL;
    return true;
}

static void flush(struct writer *writer)
{
    send_bytes(writer, writer->buffer, (size_t)(writer->next - writer->buffer));
    writer->next = writer->buffer;
}

void writer_sync(struct writer *writer)
{
    flush(writer);
    if (!writer->error && *writer->output.target && fsync(writer->output.fd))
        writer->error = errno;
}

bool writer_close(struct writer *writer)
{
    flush(writer);
    if (!writer->error && !commit(writer))
        writer->error = errno;
    bool written = !writer->error || report(writer);
    writer_abandon(writer);
    return written;
}

void writer_abandon(struct writer *writer)
{
    if (!writer)
        return;
    output_close(&writer->output);
    mem_free(writer->memory.text);
    mem_free(writer);
}

bool writer_failed(const struct writer *writer)
{
    return writer->error != 0;
}

static void make_room(struct writer *writer, size_t bytes)
{
    if (bytes > (size_t)(writer->buffer + BUFFER_BYTES - writer->next))
        flush(writer);
}

char *write_cells_begin(struct writer *writer, size_t bytes)
{
    make_room(writer, bytes + 1);
    *writer->next = ',';
    writer->next += writer->in_row;
    writer->in_row = true;
    return writer->next;
}

void write_cells_end(struct writer *writer, char *end)
{
    writer->next = end;
}

void write_raw(struct writer *writer, const char *bytes, size_t length)
{
    make_room(writer, length);
    if (length > BUFFER_BYTES)
        send_bytes(writer, bytes, length);
    else
        writer->next = mempcpy(writer->next, bytes, length);
}

void write_cells(struct writer *writer, const char *csv, size_t length)
{
    write_cells_begin(writer, 0);
    write_raw(writer, csv, length);
}

void write_text(struct writer *writer, const char *text)
{
    size_t length = strlen(text), bytes = quoted_bytes(length);
    if (bytes < BUFFER_BYTES) {
        writer->next = quote_cell(write_cells_begin(writer, bytes), text, length);
        return;
    }
    char *cell = mem_alloc(bytes);
    if (cell)
        write_cells(writer, cell, (size_t)(quote_cell(cell, text, length) - cell));
    else
        writer->error = ENOMEM;
    mem_free(cell);
}

void write_integer(struct writer *writer, int64_t integer)
{
    writer->next = format_integer(write_cells_begin(writer, FORMAT_BYTES), integer);
}

void write_number(struct writer *writer, double number)
{
    writer->next = format_number(write_cells_begin(writer, FORMAT_BYTES), number);
}

void write_decimal(struct writer *writer, double number, int decimals)
{
    writer->next = format_decimal(write_cells_begin(writer, FORMAT_BYTES), number, decimals);
}

void write_exact(struct writer *writer, double number)
{
    writer->next = format_exact(write_cells_begin(writer, FORMAT_BYTES), number);
}

void write_time(struct writer *writer, usec time)
{
    writer->next = format_time(write_cells_begin(writer, FORMAT_BYTES), time);
}

void write_end_row(struct writer *writer)
{
    make_room(writer, 1);
    *writer->next++ = '\n';
    writer->in_row = false;
}
