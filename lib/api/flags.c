#include "api/flags.h"

#include "base/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool flags_accept(struct flags *flags, const struct flag *table)
{
    for (; table && (table->name || table->group); table++) {
        if (table->group ? !flags_accept(flags, table->group) : flags->count == MAX_FLAGS)
            return fail(flags->diag, "the limit is %d options", MAX_FLAGS);
        if (!table->group)
            flags->uses[flags->count++] = (struct flag_use){.flag = table};
    }
    return true;
}

struct flag_use *flags_find(const struct flags *flags, const char *name)
{
    for (size_t i = 0; i < flags->count; i++)
        if (!strcmp(flags->uses[i].flag->name, name))
            return (struct flag_use *)&flags->uses[i];
    return NULL;
}

bool flags_given(const struct flags *flags, const char *name)
{
    const struct flag_use *use = flags_find(flags, name);
    return use && use->count;
}

const char *flags_text(const struct flags *flags, const char *name)
{
    const struct flag_use *use = flags_find(flags, name);
    return !use ? NULL : use->count ? use->values[use->count - 1] : use->flag->fallback;
}

const char *const *flags_texts(const struct flags *flags, const char *name, size_t *count)
{
    const struct flag_use *use = flags_find(flags, name);
    *count = use ? use->count : 0;
    return use ? use->values : NULL;
}

struct table_source flags_table(const struct flags *flags, const char *name)
{
    const struct flag_use *use = flags_find(flags, name);
    return use && use->table.text ? use->table
                                  : (struct table_source){.path = flags_text(flags, name)};
}

const char *flags_required(const struct flags *flags, const char *name)
{
    const char *text = flags_text(flags, name);
    if (!text)
        diag_record(flags->diag, FAILURE_USAGE, "--%s is required", name);
    return text ? text : "";
}

static void refuse_value(const struct flags *flags, const char *name, const char *expected)
{
    diag_record(flags->diag, FAILURE_USAGE, "--%s: expected %s, got \"%s\"", name, expected,
                escaped(flags_required(flags, name)).text);
}

double flags_positive(const struct flags *flags, const char *name)
{
    double number;
    if (parse_number(flags_required(flags, name), &number) && number > 0)
        return number;
    refuse_value(flags, name, "a positive number");
    return 1;
}

int64_t flags_integer(const struct flags *flags, const char *name, int64_t least, int64_t most)
{
    int64_t integer;
    if (parse_integer(flags_required(flags, name), &integer) && integer >= least && integer <= most)
        return integer;
    char expected[80];
    snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, least, most);
    refuse_value(flags, name, expected);
    return least;
}

usec flags_duration(const struct flags *flags, const char *name)
{
    usec duration;
    if (parse_duration(flags_required(flags, name), &duration))
        return duration;
    refuse_value(flags, name, "a time such as 90, 2h or 1-02:03:04");
    return SECOND;
}

int flags_choice(const struct flags *flags, const char *name, const char *const *words)
{
    const char *text = flags_required(flags, name);
    char expected[512] = "";
    size_t used = 0;
    for (int i = 0; words[i]; i++) {
        if (!strcmp(text, words[i]))
            return i;
        const char *separator = !i ? "" : words[i + 1] ? ", " : " or ";
        if (used < sizeof expected)
            used += (size_t)snprintf(expected + used, sizeof expected - used, "%s%s", separator,
                                     words[i]);
    }
    refuse_value(flags, name, expected);
    return 0;
}
