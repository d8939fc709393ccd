#include "lists.h"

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
    if (!parse_number(first_text, &first) || !parse_number(last_text + 2, &last) ||
        (step_text && !parse_number(step_text, &step)) || last < first || step <= 0)
        cli_usage_error(cli, "--%s: expected FIRST..LAST[:STEP], rising, got \"%s\"", flag,
                        escaped(item).text);
    double steps = floor((last - first) / step + 1e-9);
    if ((double)*count + steps >= MAX_POINTS)
        cli_usage_error(cli, "--%s: the limit is %d runs in a sweep", flag, MAX_POINTS);
    for (int i = 0; i <= (int)steps; i++) {
        char text[32];
        int length = snprintf(text, sizeof text, "%.14g", first + i * step);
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
