#include "report/groups.h"

#include "base/suggest.h"
#include "base/texts.h"

#include <stdlib.h>
#include <string.h>

static const char *const queue_columns[] = {"offered_load", "servers", "predicted_wait"};
static const char *const bound_columns[] = {"jct_bound", "jct_ratio", "makespan_bound",
                                            "makespan_ratio"};

static bool choose_columns(struct groups *groups, const struct result_reader *reader,
                           struct diag *diag)
{
    static const char *const by_policy[] = {"policy"};
    struct grouping *grouping = &groups->grouping;
    if (!grouping->by) {
        grouping->by = by_policy;
        grouping->by_count = reader->policy != NO_COLUMN;
    }
    groups->columns = arena_array(&groups->arena, int, grouping->by_count);
    if (!groups->columns || !array_reserve(groups->key, groups->key_capacity, 1))
        return fail_memory(diag);
    for (size_t i = 0; i < grouping->by_count; i++) {
        if (!find_column(reader->table, grouping->by[i], &groups->columns[i], diag))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (groups->columns[earlier] == groups->columns[i])
                return fail_usage(diag, "--by: \"%s\" is given twice",
                                  escaped(grouping->by[i]).text);
        if (groups->columns[i] == reader->policy)
            groups->policy_position = (int)i;
    }
    return !grouping->baseline || groups->policy_position >= 0 ||
           fail_usage(diag, "--baseline needs policy among the columns of --by");
}

static bool add_to_key(struct groups *groups, const void *bytes, size_t length)
{
    if (!array_reserve(groups->key, groups->key_capacity, groups->key_length + length))
        return false;
    memcpy(groups->key + groups->key_length, bytes, length);
    groups->key_length += length;
    return true;
}

static bool add_cell_to_key(struct groups *groups, const struct table *table, int column)
{
    return add_to_key(groups, table_text(table, column), table_text_length(table, column) + 1);
}

/* Rows come in long stretches of one key, so the last one is tried first. */
static uint32_t intern_key(struct groups *groups, struct intern_table *keys)
{
    size_t length = groups->key_length;
    const struct interned *last = keys->count ? &keys->items[keys->count - 1] : NULL;
    groups->key_length = 0;
    if (last && last->length == length && !memcmp(last->text, groups->key, length))
        return (uint32_t)keys->count - 1;
    return intern(keys, groups->key, length);
}

static struct run_summary *run_of(struct groups *groups, const struct result_reader *reader,
                                  double cluster_gpus)
{
    size_t known = groups->run_keys.count;
    if (!add_cell_to_key(groups, reader->table, reader->policy) ||
        !add_to_key(groups, &cluster_gpus, sizeof cluster_gpus) ||
        !array_reserve(groups->runs, groups->run_capacity, known + 1))
        return NULL;
    uint32_t id = intern_key(groups, &groups->run_keys);
    if (id == known)
        groups->runs[id] = (struct run_summary){.cluster_gpus = cluster_gpus};
    return id == NO_NAME ? NULL : &groups->runs[id];
}

static struct group *group_of(struct groups *groups, const struct table *table)
{
    size_t known = groups->keys.count;
    for (size_t i = 0; i < groups->grouping.by_count; i++)
        if (!add_cell_to_key(groups, table, groups->columns[i]))
            return NULL;
    if (!array_reserve(groups->items, groups->capacity, known + 1))
        return NULL;
    uint32_t id = intern_key(groups, &groups->keys);
    if (id == known)
        groups->items[id] = (struct group){.run = NO_NAME};
    return id == NO_NAME ? NULL : &groups->items[id];
}

static bool add_row(struct groups *groups, const struct result_reader *reader,
                    const struct job_result *result)
{
    struct run_summary *run = run_of(groups, reader, result->cluster_gpus);
    struct group *group = run ? group_of(groups, reader->table) : NULL;
    if (!group)
        return false;
    span_add(&run->span, result);
    if (groups->grouping.queue_model)
        queue_sample_add(&run->sample, result);
    uint32_t overlap[2] = {(uint32_t)(group - groups->items), (uint32_t)(run - groups->runs)};
    if (group->run != overlap[1] && intern(&groups->overlaps, overlap, sizeof overlap) == NO_NAME)
        return false;
    group->run = overlap[1];
    return !window_has(groups->grouping.window, group->rows++) ||
           (metric_sums_add(&group->sums, result) &&
            (!groups->grouping.bound || bound_add(&group->sample, result)));
}

static bool compute_metrics(struct groups *groups, struct diag *diag)
{
    for (size_t i = 0; i < groups->run_keys.count; i++)
        groups->runs[i].prediction =
            queue_predict(&groups->runs[i].sample, groups->runs[i].cluster_gpus);
    for (size_t i = 0; i < groups->overlaps.count; i++) {
        uint32_t overlap[2];
        memcpy(overlap, groups->overlaps.items[i].text, sizeof overlap);
        const struct run_summary *run = &groups->runs[overlap[1]];
        groups->items[overlap[0]].offered += run->cluster_gpus * span_seconds(&run->span);
        groups->items[overlap[0]].run_count++;
    }
    size_t longest = 0;
    for (struct group *group = groups->items; group < groups->items + groups->keys.count; group++) {
        metric_sums_finish(&group->sums, group->offered, group->values);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            groups->has_column[metric] |=
                !metric_is_optional(metric) || !isnan(group->values[metric]);
        double gpus = group->run_count == 1 ? groups->runs[group->run].cluster_gpus : NAN;
        if (!bound_compute(&group->sample, gpus, &group->bounds))
            return fail_memory(diag);
        longest = group->rows > longest ? group->rows : longest;
    }
    if (groups->overlaps.count > groups->keys.count)
        diag_warn(diag, "a row mixes several policies or clusters; to keep them apart, add policy "
                        "or cluster_gpus to --by");
    if (groups->grouping.window.first >= longest)
        diag_warn(diag, "--window is empty: no group has more than %zu rows", longest);
    return true;
}

/* The group's key with the baseline for its policy. */
static bool baseline_key(struct groups *groups, const char *cell, struct suggestion *suggestion)
{
    groups->key_length = 0;
    for (size_t i = 0; i < groups->grouping.by_count; i++, cell = next_text(cell)) {
        bool is_policy = (int)i == groups->policy_position;
        const char *text = is_policy ? groups->grouping.baseline : cell;
        if (is_policy)
            suggestion_offer(suggestion, cell);
        if (!add_to_key(groups, text, strlen(text) + 1))
            return false;
    }
    return true;
}

static bool compare_with_baseline(struct groups *groups, struct diag *diag)
{
    struct suggestion suggestion = {.typed = groups->grouping.baseline};
    bool found = false;
    for (uint32_t i = 0; i < groups->keys.count; i++) {
        if (!baseline_key(groups, interned_text(&groups->keys, i), &suggestion))
            return fail_memory(diag);
        uint32_t baseline = intern_find(&groups->keys, groups->key, groups->key_length);
        double own = groups->items[i].values[METRIC_AVG_JCT];
        found |= baseline != NO_NAME;
        groups->items[i].speedup = baseline != NO_NAME && own > 0
                                       ? groups->items[baseline].values[METRIC_AVG_JCT] / own
                                       : NAN;
    }
    return found ||
           fail(diag, "--baseline: the results have no policy \"%s\"; did you mean \"%s\"?",
                escaped(suggestion.typed).text, escaped(suggestion.nearest).text);
}

bool groups_read(struct groups *groups, struct table_source source, const struct grouping *grouping,
                 struct diag *diag)
{
    *groups = (struct groups){.grouping = *grouping, .policy_position = -1};
    struct result_reader reader;
    struct job_result result;
    bool going = result_reader_open(&reader, source, diag) && choose_columns(groups, &reader, diag);
    while (going && result_reader_next(&reader, &result))
        going = add_row(groups, &reader, &result) || fail_memory(diag);
    result_reader_close(&reader);
    if (diag->failure)
        return false;
    return compute_metrics(groups, diag) &&
           (!grouping->baseline || compare_with_baseline(groups, diag));
}

static void write_header(const struct groups *groups, struct writer *writer)
{
    const struct grouping *grouping = &groups->grouping;
    for (size_t i = 0; i < grouping->by_count; i++) {
        enum metric clash = metric_named(grouping->by[i]);
        if (clash == METRIC_COUNT) {
            write_text(writer, grouping->by[i]);
            continue;
        }
        char name[64] = "input_";
        write_text(writer, strncat(name, metric_infos[clash].name, sizeof name - sizeof "input_"));
    }
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (groups->has_column[metric])
            write_text(writer, metric_infos[metric].name);
    if (grouping->baseline)
        write_text(writer, "speedup");
    for (size_t i = 0; grouping->queue_model && i < COUNT_OF(queue_columns); i++)
        write_text(writer, queue_columns[i]);
    for (size_t i = 0; grouping->bound && i < COUNT_OF(bound_columns); i++)
        write_text(writer, bound_columns[i]);
    write_end_row(writer);
}

static void write_bound(struct writer *writer, double value, double bound)
{
    write_number(writer, bound);
    write_number(writer, bound > 0 ? value / bound : NAN);
}

void groups_write(const struct groups *groups, struct writer *writer)
{
    const struct grouping *grouping = &groups->grouping;
    write_header(groups, writer);
    for (uint32_t id = 0; id < groups->keys.count; id++) {
        const struct group *group = &groups->items[id];
        const char *cell = interned_text(&groups->keys, id);
        for (size_t i = 0; i < grouping->by_count; i++, cell = next_text(cell))
            write_text(writer, cell);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (groups->has_column[metric])
                write_number(writer, group->values[metric]);
        if (grouping->baseline)
            write_number(writer, group->speedup);
        if (grouping->queue_model) {
            struct queue_prediction prediction = {NAN, NAN, NAN};
            if (group->run_count == 1)
                prediction = groups->runs[group->run].prediction;
            write_number(writer, prediction.load);
            write_number(writer, prediction.servers);
            write_number(writer, prediction.wait);
        }
        if (grouping->bound) {
            write_bound(writer, group->values[METRIC_AVG_JCT], group->bounds.avg_jct);
            write_bound(writer, group->values[METRIC_MAKESPAN], group->bounds.makespan);
        }
        write_end_row(writer);
    }
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->keys.count; i++) {
        metric_sums_free(&groups->items[i].sums);
        bound_free(&groups->items[i].sample);
    }
    intern_table_free(&groups->keys);
    intern_table_free(&groups->run_keys);
    intern_table_free(&groups->overlaps);
    mem_free(groups->items);
    mem_free(groups->runs);
    mem_free(groups->key);
    arena_free(&groups->arena);
}
