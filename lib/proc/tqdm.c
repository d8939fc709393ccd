/* With a total and without, tqdm prints
 *
 *     LABEL:  12%|###       | 120/1000 [00:06<00:44, 20.01it/s, loss=2.3]
 *     LABEL: 120it [00:06, 20.01it/s]
 *
 * with `1.50s/it` for a slow loop. The count is used and the smoothed rate is not. */
#include "proc/tqdm.h"

#include "base/arena.h"
#include "base/intern_table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool starts_with_any(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncasecmp(text, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

/* `times` is what follows the `[`. */
static bool counts_steps(const char *times)
{
    static const char *const units[] = {"it", "step", "batch", "update"};
    const char *unit = strchr(times, ',');
    if (!unit || !strchr(unit, ']'))
        return false;
    unit += strspn(unit, ", ?." DIGITS);
    if (strncmp(unit, "s/", 2) == 0)
        unit += 2 + strspn(unit + 2, " ");
    return starts_with_any(unit, units, COUNT_OF(units));
}

/* As in `Epoch 3 [Val]`. In `loss 0.5 val 0.7` the word names a figure instead. */
static bool ends_with_validation(const char *label, const char *end)
{
    static const char *const words[] = {"val",        "valid", "validate", "validating",
                                        "validation", "eval",  "evaluate", "evaluating",
                                        "evaluation", "test",  "testing"};
    for (; end > label && !isalpha((unsigned char)end[-1]); end--)
        if (strchr("=.", end[-1]) && isdigit((unsigned char)*end))
            return false;
    const char *word = end;
    while (word > label && (isalpha((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == (size_t)(end - word) && starts_with_any(word, &words[i], 1))
            return true;
    return false;
}

static bool names_other_work(const char *label, const char *end)
{
    static const char *const words[] = {"load",    "download", "fetch",    "resolving",
                                        "extract", "tokeniz",  "scanning", "preprocess",
                                        "val",     "eval",     "test",     "sanity"};
    label += strspn(label, " [");
    return label < end &&
           (starts_with_any(label, words, COUNT_OF(words)) || ends_with_validation(label, end));
}

static uint64_t key_of(const char *label, const char *end, double total)
{
    char letters[64];
    size_t count = 0;
    for (; label < end && count < sizeof letters && !strchr("%:|", *label); label++)
        if (isalpha((unsigned char)*label))
            letters[count++] = *label;
    /* A label may carry changing figures with their names, so a total says more. */
    return total > 0 ? hash_bytes(&total, sizeof total) : hash_bytes(letters, count);
}

/* Reads the word that ends at `end`: `120/1000`, `120/?` or `120it`. Returns its start, or NULL. */
static const char *parse_count(const char *line, const char *end, struct tqdm_bar *bar)
{
    const char *start = end;
    while (start > line && start[-1] != ' ' && start[-1] != '|')
        start--;
    const char *rest = start + strspn(start, DIGITS);
    if (rest == start || rest - start > 15 || rest == end || *rest == '.')
        return NULL;
    bar->done = (double)strtoll(start, NULL, 10);
    bar->total = *rest == '/' ? (double)strtoll(rest + 1, NULL, 10) : 0;
    /* `120k/1.00M` is too coarse to time. */
    return strchr("kMG", *rest) ? NULL : start;
}

/* Reads `MM:SS` or `H:MM:SS`. */
static double parse_seconds(const char *text)
{
    char *end;
    double seconds = (double)strtoll(text, &end, 10);
    while (*end == ':')
        seconds = 60 * seconds + (double)strtoll(end + 1, &end, 10);
    return seconds;
}

bool tqdm_parse(const char *line, struct tqdm_bar *bar)
{
    for (const char *at = line; (at = strstr(at, " [")); at++) {
        size_t digits = strspn(at + 2, DIGITS);
        if (!digits || at[2 + digits] != ':' || !counts_steps(at + 2))
            continue;
        const char *count = parse_count(line, at, bar);
        if (!count || names_other_work(line, count))
            continue;
        bar->seconds = parse_seconds(at + 2);
        bar->key = key_of(line, count, bar->total);
        return true;
    }
    return false;
}
