/* JSON of any size. cJSON parses one record at a time, so only that record is held in memory. */
#ifndef IMPORT_JSON_H
#define IMPORT_JSON_H

#include "trace/import/format.h"

/* A value within a record. It is valid while the record is being read. */
struct json {
    const char *key;    /* its key in the enclosing object; "" in an array */
    const char *text;   /* of a string, number or boolean; "" for null and containers */
    struct json *first; /* the first item or member of a container, or NULL */
    struct json *next;  /* the next value in the enclosing container, or NULL */
};

/* Receives one record. `section` is the top-level key under which it stands, or "". */
typedef bool json_record_reader(struct import *import, const char *section,
                                const struct json *record, void *context);

/* Which values of the input are records, and who reads them. */
struct json_records {
    size_t depth;                    /* how many containers enclose a record */
    const char *section;             /* the top-level key that holds them; NULL for any */
    json_record_reader *read_record; /* called for each */
    void *context;                   /* passed to `read_record` */
};
/* Reads the input, which may be several JSON documents joined with cat. */
MUST_USE bool import_json(struct import *import, struct json_records records);
/* Reads the records of another file, as part of the same import. */
MUST_USE bool import_json_file(struct import *import, const char *path,
                               struct json_records records);

/* In the next functions `path` is keys split by spaces, since keys hold dots and slashes, and
 * `value` may be NULL. */

/* The value at the path, or NULL. */
const struct json *json_at(const struct json *value, const char *path);
/* The first item or member of the container at the path, or NULL. */
const struct json *json_first(const struct json *value, const char *path);
/* The text of the value at the path, or "". */
const char *json_text(const struct json *value, const char *path);
/* Joins the texts of the array at the path with the separator, or copies a string there. False if
 * they need more than `room` bytes. */
MUST_USE bool json_join(const struct json *value, const char *path, const char *separator,
                        char *out, size_t room);

/* Where the sample, if it is JSON, first has this text; else NULL. */
const char *json_sample_find(const struct sample *sample, const char *text);

#endif
