#include "model/site_queues.h"

#include "base/suggest.h"

#include <string.h>
#include <strings.h>

#define QUEUE_PREFIX "clusterQueue."
#define COHORT_PREFIX "cohort."

/* The first QUOTA_KEYS are amounts of GPUs in one flavor. A cohort has the first COHORT_KEYS. */
enum { QUOTA_KEYS = 3, COHORT_KEYS = 6 };
static const struct queue_key {
    const char *key, *column;
} keys[] = {
    {"nominalQuota", "gpus"},
    {"borrowingLimit", "borrow_gpus"},
    {"lendingLimit", "lend_gpus"},
    {"cohortName", "parent"},
    {"parentName", "parent"},
    {"weight", "weight"},
    {"queueingStrategy", "strategy"},
    {"whenCanBorrow", "when_can_borrow"},
    {"whenCanPreempt", "when_can_preempt"},
    {"preference", "preference"},
    {"withinClusterQueue", "preempt_within"},
    {"reclaimWithinCohort", "reclaim"},
    {"borrowWithinCohort", "borrow_preempt"},
    {"maxPriorityThreshold", "max_priority"},
};

static bool has_prefix(const char *text, const char *prefix)
{
    return !strncasecmp(text, prefix, strlen(prefix));
}

bool is_queue_setting(const char *path)
{
    return has_prefix(path, QUEUE_PREFIX) || has_prefix(path, COHORT_PREFIX);
}

/* What follows `word.` at the start of the text; NULL if the text does not start so. */
static const char *after_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return !strncmp(text, word, length) && text[length] == '.' ? text + length + 1 : NULL;
}

/* `key` is the last part of the path. Names and flavors may hold dots. */
static bool is_meant(const struct site_table *queues, size_t row, const char *path, const char *key,
                     bool is_quota)
{
    const char *kind = site_cell(queues, row, "kind");
    const char *rest = after_word(strchr(path, '.') + 1, site_cell(queues, row, "name"));
    if (!rest || strcasecmp(*kind ? kind : "queue",
                            has_prefix(path, COHORT_PREFIX) ? "cohort" : "queue") != 0)
        return false;
    if (!is_quota)
        return rest == key;
    return *site_cell(queues, row, "gpus") &&
           (rest == key || after_word(rest, site_cell(queues, row, "flavor")) == key);
}

bool site_set_queue(struct site_table *queues, const char *path, const char *value,
                    struct diag *diag)
{
    const char *key = strrchr(path, '.') + 1;
    struct suggestion suggestion = {.typed = key};
    size_t position = 0, matches = 0;
    for (; position < COUNT_OF(keys) && strcasecmp(key, keys[position].key) != 0; position++)
        suggestion_offer(&suggestion, keys[position].key);
    if (position == COUNT_OF(keys))
        return fail_usage(diag, "--set %s: unknown key \"%s\"; did you mean \"%s\"?",
                          escaped(path).text, escaped(key).text,
                          suggestion.nearest ? suggestion.nearest : keys->key);
    if (position >= COHORT_KEYS && has_prefix(path, COHORT_PREFIX))
        return fail_usage(diag, "--set %s: only a ClusterQueue has this setting",
                          escaped(path).text);
    for (size_t row = 0; row < queues->count; row++)
        if (is_meant(queues, row, path, key, position < QUOTA_KEYS)) {
            site_put(queues, row, keys[position].column, value);
            matches++;
        }
    if (!matches)
        return fail_usage(diag, "--set %s: %s has no such queue, cohort or GPU flavor",
                          escaped(path).text, queues->path);
    if (position < QUOTA_KEYS && matches > 1)
        return fail_usage(diag, "--set %s: it has several GPU flavors; put one before the key",
                          escaped(path).text);
    return !queues->arena->failed || fail_memory(diag);
}
