#include "trace/import/json.h"

#include "base/format.h"

#include <cjson/cJSON.h>

enum {
    MAX_DEPTH = 100,
    MAX_RECORD_BYTES = 256 << 20,
    MAX_RECORD_VALUES = 4000000,
    MAX_TOKEN_BYTES = 6 * MAX_FIELD_BYTES + 8, /* a field with every character escaped */
    USUAL_RECORD_BYTES = 1 << 15,
};

/* Walks the containers that enclose the records. cJSON parses everything within them. */
struct json_reader {
    struct import *import;
    struct stream *stream;
    struct json_records records;
    char section[256];
    struct json_value { /* room for the values of the current record */
        struct json json;
        char number[FORMAT_BYTES];
    } * values;
    size_t value_count, value_capacity;
};

const struct json *json_at(const struct json *value, const char *path)
{
    for (size_t length; value && *path; path += length + (path[length] == ' ')) {
        length = strcspn(path, " ");
        for (value = value->first;
             value && (strncmp(value->key, path, length) != 0 || value->key[length]);)
            value = value->next;
    }
    return value;
}

const struct json *json_first(const struct json *value, const char *path)
{
    value = json_at(value, path);
    return value ? value->first : NULL;
}

const char *json_text(const struct json *value, const char *path)
{
    value = json_at(value, path);
    return value ? value->text : "";
}

bool json_join(const struct json *value, const char *path, const char *separator, char *out,
               size_t room)
{
    size_t used = (size_t)snprintf(out, room, "%s", json_text(value, path));
    for (const struct json *item = json_first(value, path); item && used < room; item = item->next)
        used +=
            (size_t)snprintf(out + used, room - used, "%s%s", used ? separator : "", item->text);
    return used < room;
}

const char *json_sample_find(const struct sample *sample, const char *text)
{
    const char *start = sample->text + strspn(sample->text, " \t\r\n");
    return *start == '{' || *start == '[' ? strstr(start, text) : NULL;
}

static size_t count_bytes(const char *text, const char *end, char byte)
{
    size_t count = 0;
    for (; (text = memchr(text, byte, (size_t)(end - text))); text++)
        count++;
    return count;
}

static void advance(struct stream *stream, const char *to)
{
    stream->line += count_bytes(stream->next, to, '\n');
    stream->next += to - stream->next;
}

static bool refuse(struct stream *stream, const char *at)
{
    advance(stream, at);
    if (at >= stream->end - 1 && stream->ended)
        return stream_fail(stream, stream->line, "bad JSON: the input ends too early");
    char text[24];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(at, "\r\n"), at);
    return stream_fail(stream, stream->line, "bad JSON at \"%s\"", escaped(text).text);
}

/* Overwrites the whole comments that are buffered with spaces, since cJSON does not take them.
 * False if there is none. */
static bool blank_comments(struct stream *stream)
{
    bool in_string = false, found = false;
    for (char *at = stream->next; at < stream->end; at++) {
        in_string ^= *at == '"';
        at += in_string && *at == '\\';
        if (in_string || *at != '/' || (at[1] != '/' && at[1] != '*'))
            continue;
        char *stop = strstr(at + 2, at[1] == '*' ? "*/" : "\n");
        if (!stop && (at[1] == '*' || !stream->ended))
            break;
        for (stop = stop ? stop + (at[1] == '*') : stream->end - 1; at < stop; at++)
            *at = *at == '\n' ? '\n' : ' ';
        *at = *at == '\n' ? '\n' : ' ';
        found = true;
    }
    return found;
}

/* The next character that is not white space, without taking it; NUL at the end. */
static char peek(struct stream *stream)
{
    while (stream_fill(stream, 1)) {
        advance(stream, stream->next + strspn(stream->next, " \t\r\n"));
        if (stream->next == stream->end)
            continue;
        if (*stream->next != '/' ||
            (!blank_comments(stream) &&
             (!stream_fill(stream, MAX_TOKEN_BYTES) || !blank_comments(stream))))
            break;
    }
    return *stream->next;
}

/* Parses the value at `next` and takes it, reading on until all of it is buffered. */
static cJSON *parse_value(struct stream *stream)
{
    for (size_t wanted = USUAL_RECORD_BYTES; !stream->failed;) {
        size_t held = stream_fill(stream, wanted);
        if (held > MAX_RECORD_BYTES ||
            (held > MAX_RECORD_VALUES &&
             count_bytes(stream->next, stream->end, ',') > MAX_RECORD_VALUES)) {
            stream_record(stream, stream->line,
                          "a record is past the limit of 256 MiB or 4,000,000 values");
            break;
        }
        const char *stop = stream->next;
        cJSON *value = cJSON_ParseWithLengthOpts(stream->next, held, &stop, false);
        if (value && (stop < stream->end || stream->ended)) {
            advance(stream, stop);
            return value;
        }
        cJSON_Delete(value);
        if (blank_comments(stream))
            continue;
        if (stream->ended || stream->end - stop > MAX_TOKEN_BYTES)
            (void)refuse(stream, stop);
        wanted = 2 * held;
    }
    return NULL;
}

/* Counts the values of a tree, and checks its limits. */
static bool measure(struct json_reader *reader, const cJSON *value, size_t depth, size_t *count)
{
    if (depth > MAX_DEPTH)
        return import_fail(reader->import, "nested deeper than the limit of %d", MAX_DEPTH);
    if (value->valuestring && strlen(value->valuestring) > MAX_FIELD_BYTES)
        return import_fail(reader->import, "a field is longer than the limit of 1 MiB");
    ++*count;
    for (const cJSON *item = value->child; item; item = item->next)
        if (!measure(reader, item, depth + 1, count))
            return false;
    return true;
}

/* The tree as a `struct json`, in which every scalar has a text. */
static struct json *convert(struct json_reader *reader, const cJSON *value)
{
    struct json_value *room = &reader->values[reader->value_count++];
    room->json = (struct json){value->string ? value->string : "", .text = value->valuestring};
    if (cJSON_IsNumber(value)) {
        *format_exact(room->number, value->valuedouble) = '\0';
        room->json.text = room->number;
    } else if (!value->valuestring) {
        room->json.text = cJSON_IsTrue(value) ? "true" : cJSON_IsFalse(value) ? "false" : "";
    }
    struct json **link = &room->json.first;
    for (const cJSON *item = value->child; item; item = item->next) {
        *link = convert(reader, item);
        link = &(*link)->next;
    }
    return &room->json;
}

static bool read_record(struct json_reader *reader, const cJSON *value, const char *key)
{
    size_t count = 0;
    if (!measure(reader, value, reader->records.depth, &count))
        return false;
    if (!array_reserve(reader->values, reader->value_capacity, count))
        return fail_memory(reader->import->diag);
    reader->value_count = 0;
    struct json *record = convert(reader, value);
    record->key = key;
    return reader->records.read_record(reader->import, reader->section, record,
                                       reader->records.context);
}

static bool read_value(struct json_reader *reader, size_t depth, const char *key);

static bool take(struct stream *stream, char expected)
{
    bool found = peek(stream) == expected;
    stream->next += found;
    return found;
}

static bool read_member(struct json_reader *reader, size_t depth)
{
    struct stream *stream = reader->stream;
    if (peek(stream) != '"')
        return refuse(stream, stream->next);
    cJSON *key = parse_value(stream);
    if (key && depth == 1 && reader->records.depth > 1)
        snprintf(reader->section, sizeof reader->section, "%s", key->valuestring);
    bool read = key && (take(stream, ':') || refuse(stream, stream->next)) &&
                read_value(reader, depth, key->valuestring);
    cJSON_Delete(key);
    return read;
}

/* `depth` is that of the container's items. */
static bool read_container(struct json_reader *reader, size_t depth)
{
    struct stream *stream = reader->stream;
    char close = *stream->next++ == '{' ? '}' : ']';
    if (take(stream, close))
        return true;
    do {
        if (!(close == '}' ? read_member(reader, depth) : read_value(reader, depth, "")))
            return false;
    } while (take(stream, ','));
    return take(stream, close) || refuse(stream, stream->next);
}

static bool read_value(struct json_reader *reader, size_t depth, const char *key)
{
    const struct json_records *records = &reader->records;
    char first = peek(reader->stream);
    if (depth < records->depth && (first == '{' || first == '['))
        return read_container(reader, depth + 1);
    reader->import->line = reader->stream->line;
    cJSON *value = parse_value(reader->stream);
    bool wanted = depth == records->depth &&
                  (!records->section || !strcmp(reader->section, records->section));
    bool read = value && (!wanted || read_record(reader, value, key));
    cJSON_Delete(value);
    return read;
}

static bool read_stream(struct import *import, struct json_records records)
{
    struct stream *stream = import->stream;
    struct json_reader reader = {import, stream, records, .section = ""};
    bool read = true;
    for (stream->line = 1; read && (peek(stream) || stream->next < stream->end);)
        read = read_value(&reader, 0, "");
    free(reader.values);
    return read && !stream->failed;
}

bool import_json_file(struct import *import, const char *path, struct json_records records)
{
    struct stream stream, *first = import->stream;
    import->stream = &stream;
    bool read = import_open(&stream, (struct table_source){.path = path}, import->diag) &&
                read_stream(import, records);
    import->stream = first;
    stream_close(&stream);
    return read;
}

bool import_json(struct import *import, struct json_records records)
{
    bool read = read_stream(import, records);
    for (char *const *path = import->options->more_files; read && path && *path; path++)
        read = import_json_file(import, *path, records);
    return read;
}
