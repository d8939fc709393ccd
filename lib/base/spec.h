/* Policy and placer specifications, NAME[:KEY=VALUE]..., checked against a table of options.
 * `\` escapes `:`, `,` and `/`. Every failure here is one of usage. */
#ifndef BASE_SPEC_H
#define BASE_SPEC_H

#include "base/arena.h"
#include "base/usec.h"

enum option_type {
    OPTION_END,    /* the zeroed entry that ends a table */
    OPTION_GROUP,  /* stands for all the options of `group` */
    OPTION_FLAG,   /* yes or no */
    OPTION_NUMBER, /* at least 0 */
    OPTION_COUNT,  /* whole, at least 0 */
    OPTION_TIME,   /* a duration */
    OPTION_CHOICE, /* one of `words` */
    OPTION_TEXT,
    OPTION_LIST, /* texts, split on `/` */
};

struct option_spec {
    const char *key;
    enum option_type type;
    const char *fallback; /* the default as one would type it, or NULL */
    const char *help;
    /* "a|b|c". For a number, count or time: words that it takes besides, such as "all". */
    const char *words;
    const struct option_spec *group;
};

struct option_value {
    const struct option_spec *option;
    const char *text; /* NULL when neither given nor defaulted */
    bool given;
    int word;      /* its position in `words`, or -1 */
    double number; /* a flag (0 or 1), number or count */
    usec time;
    const char **items; /* a list */
    size_t item_count;
};

struct spec {
    const char *typed, *name;
    struct option_value *values;
    size_t value_count;
};

/* Splits "a,b:k=v,c" at its unescaped commas. All results here live in `arena`. */
MUST_USE bool spec_split(const char *list, struct arena *arena, const char ***items, size_t *count,
                         struct diag *diag);
/* The NAME of a specification; NULL when out of memory. */
const char *spec_name(const char *typed, struct arena *arena);
/* `options` may be NULL. */
MUST_USE bool spec_parse(struct spec *spec, const char *typed, const struct option_spec *options,
                         struct arena *arena, struct diag *diag);

/* The option of that key, or NULL if the table has none. */
struct option_value *spec_find(const struct spec *spec, const char *key);
/* The option of a key that is in the table. */
const struct option_value *spec_value(const struct spec *spec, const char *key);

static inline bool spec_flag(const struct spec *spec, const char *key)
{
    return spec_value(spec, key)->number != 0;
}

/* Calls `visit` on every option of a table and of its groups. */
void options_visit(const struct option_spec *options,
                   void (*visit)(void *context, const struct option_spec *option), void *context);

#endif
