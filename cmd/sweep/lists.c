#include "lists.h"

#include "base/arena_text.h"
#include "base/parse.h"
#include "base/spec.h"
#include "sweep/sweep.h"

#include <stdio.h>
#include <string.h>

void refuse_repeats(struct cli *cli, const char *flag, const char *const *texts, size_t count)
{
    struct intern_table seen = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t first = intern(&seen, texts[i], strlen(texts[i]));
        cli_check(cli, first != NO_NAME);
        if (first != i)
            cli_usage_error(cli, "--%s: \"%s\" is given twice", flag, escaped(texts[i]).text);
    }
    intern_table_free(&seen);
}

const char **list_texts(struct cli *cli, const char *flag, size_t *count)
{
    const char **texts;
    cli_check(cli, spec_split(cli_text(cli, flag), &cli->arena, &texts, count, &cli->diag));
    refuse_repeats(cli, flag, texts, *count);
    return texts;
}

static bool parse_bound(const char *text, bool is_time, double *number)
{
    usec time = 0;
    if (!is_time)
        return parse_number(text, number);
    bool parsed = parse_duration(text, &time);
    *number = to_seconds(time);
    return parsed;
}

/* Appends the numbers of FIRST..LAST[:STEP] as they would be typed, so 0.1..1:0.1 has a true 0.3.
 */
static void expand_range(struct cli *cli, const char *flag, const char *item, const char **texts,
                         size_t *count)
{
    char *first_text = arena_text(&cli->arena, item, strlen(item));
    cli_check(cli, first_text);
    char *last_text = strstr(first_text, ".."), *step_text = strchr(last_text, ':');
    *last_text = '\0';
    if (step_text)
        *step_text++ = '\0';
    double first, last, step = 1;
    bool times = !strcmp(flag, "set") && !parse_number(last_text + 2, &last);
    if (!parse_bound(first_text, times, &first) || !parse_bound(last_text + 2, times, &last) ||
        (step_text ? !parse_bound(step_text, times, &step) : times) || last < first || step <= 0)
        cli_usage_error(cli, "--%s: expected FIRST..LAST[:STEP], rising, got \"%s\"", flag,
                        escaped(item).text);
    double steps = floor((last - first) / step + 1e-9);
    if ((double)*count + steps >= MAX_POINTS)
        cli_usage_error(cli, "--%s: the limit is %d runs in a sweep", flag, MAX_POINTS);
    for (int i = 0; i <= (int)steps; i++) {
        char text[32];
        int length = snprintf(text, sizeof text, "%.14g%s", first + i * step, times ? "s" : "");
        texts[*count] = arena_text(&cli->arena, text, (size_t)length);
        cli_check(cli, texts[(*count)++]);
    }
}

static const char **list_numbers(struct cli *cli, const char *flag, size_t *count)
{
    size_t item_count;
    const char **items = list_texts(cli, flag, &item_count);
    const char **texts = arena_array(&cli->arena, const char *, MAX_POINTS + item_count);
    cli_check(cli, texts);
    *count = 0;
    for (size_t i = 0; i < item_count; i++)
        if (strstr(items[i], ".."))
            expand_range(cli, flag, items[i], texts, count);
        else
            texts[(*count)++] = items[i];
    refuse_repeats(cli, flag, texts, *count);
    return texts;
}

static const char *without_escapes(struct cli *cli, const char *text)
{
    char *plain = arena_text(&cli->arena, text, strlen(text)), *out = plain;
    cli_check(cli, plain);
    for (; *text; text++)
        if (text[0] != '\\' || text[1] != ',')
            *out++ = *text;
    *out = '\0';
    return plain;
}

/* Whether the items are the parts of one value, as in cpu=8,gres/gpu=4. */
static bool has_different_keys(const char *const *items, size_t count)
{
    size_t length = strcspn(items[0], "=");
    for (size_t i = 1; i < count; i++)
        if (strchr(items[i], '=') && !strchr(items[i], ':') &&
            strncmp(items[i], items[0], length + 1) != 0)
            return true;
    return false;
}

const char **list_values(struct cli *cli, const char *text, bool unescape, size_t *count)
{
    const char **items = &text, *prefix = "";
    size_t item_count = 1;
    cli_check(cli, !*text || spec_split(text, &cli->arena, &items, &item_count, &cli->diag));
    if (has_different_keys(items, item_count))
        items = &text, item_count = 1;
    const char **values = arena_array(&cli->arena, const char *, MAX_POINTS + item_count);
    cli_check(cli, values);
    *count = 0;
    for (size_t i = 0; i < item_count; i++) {
        const char *item = unescape ? without_escapes(cli, items[i]) : items[i];
        const char *equals = strrchr(item, '='), *own = equals ? equals + 1 : item;
        prefix = equals ? arena_format(&cli->arena, "%.*s", (int)(own - item), item) : prefix;
        size_t first = *count;
        bool is_number = *own >= '0' && *own <= '9';
        if (is_number && strstr(own, ".."))
            expand_range(cli, "set", own, values, count);
        else
            values[(*count)++] = own;
        for (size_t k = first; (equals || is_number) && k < *count; k++)
            values[k] = arena_format(&cli->arena, "%s%s", prefix, values[k]);
    }
    cli_check(cli, !cli->arena.failed);
    refuse_repeats(cli, "set", values, *count);
    return values;
}

static noreturn void refuse_item(struct cli *cli, const char *flag, const char *expected,
                                 const char *text)
{
    cli_usage_error(cli, "--%s: expected %s, or a range such as 1..5, got \"%s\"", flag, expected,
                    escaped(text).text);
}

double *list_levels(struct cli *cli, const char *flag, size_t *count)
{
    const char **texts = list_numbers(cli, flag, count);
    double *levels = arena_array(&cli->arena, double, *count);
    cli_check(cli, levels);
    for (size_t i = 0; i < *count; i++)
        if (!parse_number(texts[i], &levels[i]) || levels[i] <= 0)
            refuse_item(cli, flag, "a positive number", texts[i]);
    return levels;
}

int64_t *list_seeds(struct cli *cli, const char *flag, size_t *count)
{
    const char **texts = list_numbers(cli, flag, count);
    int64_t *seeds = arena_array(&cli->arena, int64_t, *count);
    cli_check(cli, seeds);
    for (size_t i = 0; i < *count; i++)
        if (!parse_integer(texts[i], &seeds[i]) || seeds[i] < 0)
            refuse_item(cli, flag, "a whole number from 0", texts[i]);
    return seeds;
}
