/* The settings that a site can hold: for each its name in Slurm, its column, its type and its
 * default. The loader, --set and the importer all work from these tables. */
#ifndef MODEL_SITE_FIELDS_H
#define MODEL_SITE_FIELDS_H

#include "model/site.h"

enum field_type {
    FIELD_COUNT,   /* int64_t */
    FIELD_NUMBER,  /* double */
    FIELD_SWITCH,  /* bool */
    FIELD_SECONDS, /* usec; -1 is TIME_NEVER */
    FIELD_MINUTES, /* usec; in Slurm's spelling a bare number counts minutes */
    FIELD_CHOICE,  /* int: the position in `words` */
    FIELD_FLAGS,   /* unsigned: a bit for each position in `words` */
    FIELD_WEIGHTS, /* struct tres_weights */
    FIELD_NAMES,   /* const char *: a list split by `|` */
};

struct site_field {
    const char *keys; /* its names in Slurm, split by `|`; NULL ends a table */
    enum field_type type;
    size_t offset;
    const char *fallback; /* the default in Slurm's spelling; NULL is 0, or TIME_NONE */
    const char *column;   /* NULL in the settings table, where a row is named by the first key */
    const char *words;    /* split by `|`; those after an empty word are accepted and do nothing */
    const char *group;    /* the list setting that it is an item of, or NULL */
};

extern const struct site_field setting_fields[], partition_fields[], qos_fields[],
    association_fields[], node_fields[];

/* The position of the word in a list split by `|`, ignoring case; -1 if it is not there. */
int word_position(const char *words, const char *word, size_t length);
const struct site_field *site_field_named(const struct site_field *fields, const char *key);

enum field_result {
    FIELD_OK,
    FIELD_INVALID,
    FIELD_PARTLY, /* some of its words or resources are not modelled; the rest is read */
};

/* Reads a value into its place in `record`. With `slurm_spelling` times are in Slurm's forms,
 * otherwise in those of any gpusched table. */
enum field_result site_field_parse(const struct site_field *field, const char *text,
                                   bool slurm_spelling, void *record, struct arena *arena);
/* What a value of the field should look like, for a message. */
const char *site_field_expected(const struct site_field *field);

/* MINUTES, M:S, H:M:S, D-H, D-H:M or D-H:M:S; UNLIMITED is TIME_NEVER and NONE is TIME_NONE. */
MUST_USE bool parse_slurm_time(const char *text, usec *time);
/* A number, perhaps with K, M, G, T or P for a power of 1024. `plain` is the power without one. */
MUST_USE bool parse_slurm_count(const char *text, int plain, double *count);
/* Whether Slurm prints this text for a value that is not set. */
bool slurm_unset(const char *text);

/* Stores a value in Slurm's spelling in the field's cell of a row, or with NO_ROW as a setting.
 * Parts that are not modelled are left out, and an invalid value changes nothing. */
enum field_result site_store(struct site_table *table, size_t row, const struct site_field *field,
                             const char *text);

/* Whom a limit is for: cells of the limits table, "" for all together and "*" for each apart. */
struct limit_owner {
    const char *user, *entity, *qos, *partition;
    size_t first_row; /* no earlier row of the table is the owner's */
};

/* Whether the key is that of a limit on a QOS, or else on an association, that a site can hold. */
bool site_is_limit(const char *key, bool of_qos);
/* Stores such a limit, given in Slurm's spelling. A value of -1 lifts it. */
enum field_result site_store_limit(struct site *site, struct limit_owner owner, const char *key,
                                   const char *text);
/* The same for an association, where the limit also replaces what other rows say of its users. */
enum field_result site_replace_limit(struct site *site, struct limit_owner owner, const char *key,
                                     const char *text);
/* Adds each partition's time limit, and the limits of its QOS, to the limits table, and lets the
 * limits of a QOS override those of associations. */
void site_derive_limits(struct site *site);
/* Whether the path is the entity or lies below it. */
bool site_path_is_within(const char *path, const char *entity);

#endif
