#include "base/spec.h"

#include "base/parse.h"
#include "base/suggest.h"

#include <string.h>
#include <strings.h>

static bool is_escape(const char *text)
{
    return text[0] == '\\' && text[1] && strchr(":,/\\", text[1]);
}

static size_t length_before(const char *text, char separator)
{
    size_t length = 0;
    while (text[length] && text[length] != separator)
        length += is_escape(text + length) ? 2 : 1;
    return length;
}

static char *unescaped(const char *text, struct arena *arena)
{
    char *copy = arena_text(arena, text, strlen(text));
    if (!copy)
        return NULL;
    char *out = copy;
    for (; *text; text++) {
        text += is_escape(text);
        *out++ = *text;
    }
    *out = '\0';
    return copy;
}

/* The pieces keep their escapes. NULL when out of memory. */
static const char **split(const char *text, char separator, struct arena *arena, size_t *count)
{
    const char **pieces = arena_array(arena, const char *, strlen(text) + 1);
    for (*count = 0; pieces; text++) {
        size_t length = length_before(text, separator);
        pieces[(*count)++] = arena_text(arena, text, length);
        text += length;
        if (!*text)
            break;
    }
    return arena->failed ? NULL : pieces;
}

bool spec_split(const char *list, struct arena *arena, const char ***items, size_t *count,
                struct diag *diag)
{
    *items = split(list, ',', arena, count);
    if (!*items)
        return fail_memory(diag);
    for (size_t i = 0; i < *count; i++) {
        (*items)[i] += strspn((*items)[i], " ");
        if (!*(*items)[i])
            return fail_usage(diag, "\"%s\": an item of the list is empty", escaped(list).text);
    }
    return true;
}

const char *spec_name(const char *typed, struct arena *arena)
{
    return arena_text(arena, typed, length_before(typed, ':'));
}

void options_visit(const struct option_spec *options,
                   void (*visit)(void *context, const struct option_spec *option), void *context)
{
    for (; options && options->type != OPTION_END; options++)
        if (options->type == OPTION_GROUP)
            options_visit(options->group, visit, context);
        else
            visit(context, options);
}

static void count_option(void *context, const struct option_spec *option)
{
    (void)option;
    ++*(size_t *)context;
}

static void add_option(void *context, const struct option_spec *option)
{
    struct spec *spec = context;
    spec->values[spec->value_count++] = (struct option_value){.option = option, .word = -1};
}

struct option_value *spec_find(const struct spec *spec, const char *key)
{
    for (size_t i = 0; i < spec->value_count; i++)
        if (!strcmp(spec->values[i].option->key, key))
            return &spec->values[i];
    return NULL;
}

const struct option_value *spec_value(const struct spec *spec, const char *key)
{
    return spec_find(spec, key);
}

static int word_position(const char *words, const char *text)
{
    for (int position = 0; words && *words; position++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(text) && !strncasecmp(words, text, length))
            return position;
        words += length + (words[length] == '|');
    }
    return -1;
}

/* NULL if the text suits the option, else what was expected. */
static const char *interpret(struct option_value *value)
{
    value->word = word_position(value->option->words, value->text);
    if (value->word >= 0)
        return NULL;
    switch (value->option->type) {
    case OPTION_FLAG: {
        int position = word_position("no|yes|false|true|0|1", value->text);
        value->number = position % 2;
        return position < 0 ? "yes or no" : NULL;
    }
    case OPTION_NUMBER:
    case OPTION_COUNT:
        if (!parse_number(value->text, &value->number) || value->number < 0)
            return "a number of at least 0";
        if (value->option->type == OPTION_COUNT &&
            (value->number != floor(value->number) || value->number > INT32_MAX))
            return "a whole number below 2^31";
        return NULL;
    case OPTION_TIME:
        return parse_duration(value->text, &value->time) ? NULL : "a time such as 90 or 2h";
    case OPTION_CHOICE:
        return value->option->words;
    default:
        return *value->text ? NULL : "a value";
    }
}

static bool set_value(const struct spec *spec, struct option_value *value, const char *quoted,
                      struct arena *arena, struct diag *diag)
{
    const struct option_spec *option = value->option;
    value->text = unescaped(quoted, arena);
    if (option->type == OPTION_LIST) {
        value->items = split(quoted, '/', arena, &value->item_count);
        for (size_t i = 0; value->items && i < value->item_count; i++)
            value->items[i] = unescaped(value->items[i], arena);
    }
    if (arena->failed)
        return fail_memory(diag);
    const char *expected = interpret(value);
    if (!expected)
        return true;
    bool words_too = option->words && option->type != OPTION_CHOICE;
    return fail_usage(diag, "%s: %s: expected %s%s%s, got \"%s\"", spec->name, option->key,
                      expected, words_too ? " or " : "", words_too ? option->words : "",
                      escaped(value->text).text);
}

static bool unknown_key(const struct spec *spec, const char *key, struct diag *diag)
{
    struct suggestion suggestion = {.typed = key};
    for (size_t i = 0; i < spec->value_count; i++)
        suggestion_offer(&suggestion, spec->values[i].option->key);
    if (!suggestion.nearest)
        return fail_usage(diag, "%s: unknown key \"%s\"; it takes no options", spec->name,
                          escaped(key).text);
    return fail_usage(diag, "%s: unknown key \"%s\"; did you mean \"%s\"?", spec->name,
                      escaped(key).text, suggestion.nearest);
}

static bool apply_setting(struct spec *spec, const char *setting, struct arena *arena,
                          struct diag *diag)
{
    const char *equals = strchr(setting, '=');
    if (!equals)
        return fail_usage(diag, "%s: expected KEY=VALUE, got \"%s\"", spec->name,
                          escaped(setting).text);
    const char *key = arena_text(arena, setting, (size_t)(equals - setting));
    if (!key)
        return fail_memory(diag);
    struct option_value *value = spec_find(spec, key);
    if (!value)
        return unknown_key(spec, key, diag);
    if (value->given)
        return fail_usage(diag, "%s: %s is given twice", spec->name, key);
    value->given = true;
    return set_value(spec, value, equals + 1, arena, diag);
}

bool spec_parse(struct spec *spec, const char *typed, const struct option_spec *options,
                struct arena *arena, struct diag *diag)
{
    size_t option_count = 0, piece_count;
    options_visit(options, count_option, &option_count);
    *spec = (struct spec){.typed = arena_text(arena, typed, strlen(typed)),
                          .values = arena_array(arena, struct option_value, option_count)};
    const char **pieces = split(typed, ':', arena, &piece_count);
    if (!pieces)
        return fail_memory(diag);
    spec->name = pieces[0];
    options_visit(options, add_option, spec);
    for (size_t i = 1; i < piece_count; i++)
        if (!apply_setting(spec, pieces[i], arena, diag))
            return false;
    for (size_t i = 0; i < spec->value_count; i++) {
        struct option_value *value = &spec->values[i];
        const char *fallback = value->option->fallback;
        if (!value->given && fallback && !set_value(spec, value, fallback, arena, diag))
            return false;
    }
    return true;
}
