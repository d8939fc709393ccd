#include "report/groups.h"

#include "base/suggest.h"
#include "base/texts.h"

#include <stdlib.h>
#include <string.h>

/* A job may run through this many calendar periods, summed over all jobs. */
enum { MAX_HOLDINGS = 100000000 };

/* A name that is not a column of the results may be a unit of the calendar. */
static bool choose_column(struct groups *groups, const struct result_reader *reader, size_t i,
                          struct diag *diag)
{
    const char *name = groups->grouping.by[i];
    enum calendar_unit unit = calendar_unit_named(name);
    if (!unit || table_column(reader->table, name) != NO_COLUMN)
        return find_column(reader->table, name, &groups->columns[i], diag);
    if (groups->unit)
        return fail_usage(diag, "--by: give only one of day, week, month and year");
    groups->unit = unit;
    groups->columns[i] = NO_COLUMN;
    return true;
}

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
        if (!choose_column(groups, reader, i, diag))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (groups->columns[earlier] == groups->columns[i])
                return fail_usage(diag, "--by: \"%s\" is given twice",
                                  escaped(grouping->by[i]).text);
        if (groups->columns[i] == reader->policy && reader->policy != NO_COLUMN)
            groups->policy_position = (int)i;
    }
    return !grouping->baseline || groups->policy_position >= 0 ||
           fail_usage(diag, "--baseline needs policy among the columns of --by");
}

static bool require_columns(const struct groups *groups, struct result_reader *reader,
                            struct diag *diag)
{
    const struct grouping *grouping = &groups->grouping;
    const struct table *table = reader->table;
    if (grouping->accuracy) {
        reader->recorded_wait = table_column(table, "recorded_wait");
        if (reader->recorded_wait == NO_COLUMN)
            reader->recorded_start = table_column(table, "recorded_start");
        if (reader->recorded_start == NO_COLUMN && reader->recorded_wait == NO_COLUMN)
            return fail(diag,
                        "%s: there is no column recorded_start to compare with; simulate the jobs "
                        "of a log that has their starts",
                        table_name(table));
    }
    bool dated = grouping->accuracy || groups->unit || period_is_bounded(grouping->window.period);
    return (!dated || find_column(table, "submit_time", &reader->submit_time, diag)) &&
           (!grouping->accuracy || find_column(table, "start_time", &reader->start_time, diag)) &&
           (!grouping->isolated || find_column(table, "policy", &reader->policy, diag)) &&
           (!(grouping->keep_jobs || grouping->isolated) ||
            find_column(table, "job_id", &reader->job_id, diag));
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

/* The group of the table's row. Under a calendar unit, it is that of the period around `time`. */
static struct group *group_of(struct groups *groups, const struct table *table, uint32_t run,
                              usec time)
{
    size_t known = groups->keys.count;
    char label[CALENDAR_LABEL_BYTES] = "";
    if (groups->unit && time != TIME_NONE)
        calendar_label(groups->unit, time, label);
    for (size_t i = 0; i < groups->grouping.by_count; i++)
        if (groups->columns[i] == NO_COLUMN ? !add_to_key(groups, label, strlen(label) + 1)
                                            : !add_cell_to_key(groups, table, groups->columns[i]))
            return NULL;
    if (!array_reserve(groups->items, groups->capacity, known + 1))
        return NULL;
    uint32_t overlap[2] = {intern_key(groups, &groups->keys), run};
    if (overlap[0] == NO_NAME)
        return NULL;
    struct group *group = &groups->items[overlap[0]];
    if (overlap[0] == known)
        *group = (struct group){.run = NO_NAME,
                                .sums.keeps_waits = groups->grouping.extras,
                                .period = *label ? calendar_period(groups->unit, time) : ALL_TIME};
    if (group->run != run && intern(&groups->overlaps, overlap, sizeof overlap) == NO_NAME)
        return NULL;
    group->run = run;
    return group;
}

/* Whether GPU time is counted by when it was held, and not by whose it was alone. */
static bool is_timed(const struct groups *groups)
{
    return groups->unit || !window_is_whole(groups->grouping.window);
}

/* Files the job's GPU time under each period in which it ran. */
static bool add_holdings(struct groups *groups, const struct result_reader *reader, uint32_t run,
                         const struct job_result *result)
{
    struct period running = result_running(result);
    struct period rest = period_overlap(running, groups->grouping.window.period);
    while (rest.from < rest.until && running.until < TIME_NEVER && result->gpu_seconds > 0) {
        if (groups->holding_count == MAX_HOLDINGS)
            return table_fail(
                reader->table, NO_COLUMN,
                "the jobs run through more than %d periods; use a longer unit in --by",
                MAX_HOLDINGS);
        struct group *group = group_of(groups, reader->table, run, rest.from);
        if (!group ||
            !array_reserve(groups->holdings, groups->holding_capacity, groups->holding_count + 1))
            return false;
        groups->holdings[groups->holding_count++] =
            (struct holding){running, result->gpu_seconds, (uint32_t)(group - groups->items), run};
        rest.from = group->period.until;
    }
    return true;
}

/* Where a row stands for a whole cluster, an idle period has one too, since its GPUs still cost. */
static bool list_idle_periods(struct groups *groups, const struct table *table, uint32_t run,
                              usec time)
{
    struct period *listed = &groups->runs[run].listed;
    if (!groups->unit || time == TIME_NONE ||
        groups->grouping.by_count > (groups->policy_position >= 0 ? 2U : 1U))
        return true;
    if (listed->from == listed->until)
        *listed = calendar_period(groups->unit, time);
    while (time < listed->from || time >= listed->until) {
        const struct group *group =
            group_of(groups, table, run, time < listed->from ? listed->from - 1 : listed->until);
        if (!group)
            return false;
        listed->from = usec_min(listed->from, group->period.from);
        listed->until = usec_max(listed->until, group->period.until);
    }
    return true;
}

static bool job_key(struct groups *groups, const struct table *table, int policy, int id)
{
    return add_cell_to_key(groups, table, policy) && add_cell_to_key(groups, table, id);
}

static bool keep_job(struct groups *groups, const struct result_reader *reader, uint32_t group)
{
    if (!job_key(groups, reader->table, reader->policy, reader->job_id))
        return false;
    uint32_t job = intern_key(groups, &groups->jobs);
    if (job == NO_NAME || !array_reserve(groups->job_groups, groups->job_capacity, (size_t)job + 1))
        return false;
    groups->job_groups[job] = group;
    return true;
}

bool groups_find_job(struct groups *groups, const struct table *table, int policy_column,
                     int id_column, uint32_t *job)
{
    groups->key_length = 0;
    if (!job_key(groups, table, policy_column, id_column))
        return false;
    *job = intern_find(&groups->jobs, groups->key, groups->key_length);
    return true;
}

static bool add_to_run(const struct grouping *grouping, struct run_summary *run,
                       const struct job_result *result)
{
    span_add(&run->span, result);
    if (grouping->queue_model)
        queue_sample_add(&run->sample, result);
    return !grouping->extras || idle_curve_add(&run->idle, result);
}

static bool add_to_group(const struct grouping *grouping, struct group *group,
                         const struct job_result *result)
{
    return metric_sums_add(&group->sums, result) &&
           (!grouping->bound || bound_add(&group->sample, result)) &&
           (!grouping->accuracy || wait_sample_add(&group->waits, result));
}

static bool add_row(struct groups *groups, const struct result_reader *reader,
                    const struct job_result *result)
{
    const struct grouping *grouping = &groups->grouping;
    const char *id = table_text(reader->table, reader->job_id);
    size_t length = table_text_length(reader->table, reader->job_id);
    uint64_t hash = hash_bytes(id, length);
    struct run_summary *run = run_of(groups, reader, result->cluster_gpus);
    if (!run || !add_to_run(grouping, run, result) ||
        (length && !id_list_add(&run->ids, id, length, hash)))
        return false;
    uint32_t run_id = (uint32_t)(run - groups->runs);
    if (!list_idle_periods(groups, reader->table, run_id, result->submit_time))
        return false;
    struct group *group = group_of(groups, reader->table, run_id, result->submit_time);
    if (!group)
        return false;
    bool counts = window_has(grouping->window, group->rows++, result->submit_time);
    metric_sums_add_requests(&group->sums, result);
    if (counts) {
        span_add(&run->counted, result);
        group->done_ids += result->done ? hash : 0;
    }
    uint32_t counted_in = counts ? (uint32_t)(group - groups->items) : NO_NAME;
    return (!counts || add_to_group(grouping, group, result)) &&
           (!grouping->keep_jobs || keep_job(groups, reader, counted_in)) &&
           (!grouping->isolated || isolated_add(&groups->isolated, reader, result, counted_in)) &&
           (!is_timed(groups) || add_holdings(groups, reader, run_id, result));
}

/* The time over which a group's use of a run's cluster is measured. */
static struct period measured_period(const struct groups *groups, uint32_t group, uint32_t run)
{
    const struct run_summary *summary = &groups->runs[run];
    return period_overlap(
        groups->items[group].period,
        window_period(groups->grouping.window, &summary->span, &summary->counted));
}

static bool finish_runs(struct groups *groups, struct diag *diag)
{
    const struct cluster *cluster = groups->grouping.cluster;
    size_t repeats = 0;
    for (size_t i = 0; i < groups->run_keys.count; i++) {
        struct run_summary *run = &groups->runs[i];
        run->prediction = queue_predict(&run->sample, run->cluster_gpus);
        idle_curve_finish(&run->idle, run->cluster_gpus);
        if (!id_list_count_repeats(&run->ids, &repeats))
            return fail_memory(diag);
        if (cluster && !isnan(run->cluster_gpus) && run->cluster_gpus != cluster->gpus)
            return fail(diag, "--cluster has %d GPUs, but the results are from a cluster of %.0f",
                        cluster->gpus, run->cluster_gpus);
    }
    if (repeats)
        diag_warn(diag,
                  "%zu rows repeat a job_id of the same policy and cluster size; if these are "
                  "several runs, they count as one, and utilization is too high",
                  repeats);
    return true;
}

static void measure_use(struct groups *groups)
{
    const struct cluster *cluster = groups->grouping.cluster;
    double price = cluster ? cluster_price_per_hour(cluster) : NAN;
    for (size_t i = 0; i < groups->overlaps.count; i++) {
        uint32_t overlap[2];
        memcpy(overlap, groups->overlaps.items[i].text, sizeof overlap);
        struct group *group = &groups->items[overlap[0]];
        const struct run_summary *run = &groups->runs[overlap[1]];
        struct period period = measured_period(groups, overlap[0], overlap[1]);
        double seconds = period_seconds(period);
        group->use.seconds += seconds;
        group->use.offered += run->span.open ? NAN : run->cluster_gpus * seconds;
        group->use.idle += idle_curve_within(&run->idle, period);
        group->use.owned_cost += price * seconds / to_seconds(HOUR);
        group->run_count++;
        if (!is_timed(groups) || (group->sums.done && !group->sums.gpu_seconds.count))
            group->use.held = sum_total(group->sums.gpu_seconds);
    }
    for (size_t i = 0; i < groups->holding_count; i++) {
        const struct holding *holding = &groups->holdings[i];
        groups->items[holding->group].use.held +=
            gpu_seconds_within(holding->gpu_seconds, holding->running,
                               measured_period(groups, holding->group, holding->run));
    }
}

static void warn_of_gaps(const struct groups *groups, struct diag *diag)
{
    size_t longest = 0, counted = 0, unmatched = 0;
    for (size_t i = 0; i < groups->keys.count; i++) {
        const struct group *group = &groups->items[i];
        longest = group->rows > longest ? group->rows : longest;
        counted += group->sums.done + group->sums.not_done;
        unmatched += group->waits.unmatched;
    }
    if (groups->overlaps.count > groups->keys.count)
        diag_warn(diag, "a row mixes several policies or clusters; to keep them apart, add policy "
                        "or cluster_gpus to --by");
    if (groups->grouping.window.first >= longest)
        diag_warn(diag, "--window is empty: no group has more than %zu rows", longest);
    else if (!counted)
        diag_warn(diag, "no job was submitted between --from and --until");
    if (unmatched)
        diag_warn(diag,
                  "%zu jobs that ran in the log did not in the simulation; they "
                  "are left out of the comparison",
                  unmatched);
}

/* A sum over some of a group's jobs looks like the whole, unlike an empty cell. */
static void warn_of_partial_sums(const struct groups *groups, struct diag *diag)
{
    size_t without_cost = 0, without_energy = 0;
    for (size_t i = 0; i < groups->keys.count; i++) {
        const struct metric_sums *sums = &groups->items[i].sums;
        without_cost += sums->cost.count ? sums->without_cost : 0;
        without_energy += sums->energy.count ? sums->without_energy : 0;
    }
    if (without_cost)
        diag_warn(diag,
                  "cost leaves out %zu jobs that held GPUs and have none; give every GPU type a "
                  "price",
                  without_cost);
    if (without_energy)
        diag_warn(diag,
                  "energy_kwh%s out %zu jobs that held GPUs and have none; give every node its "
                  "watts",
                  groups->has_column[METRIC_CARBON_KG] ? " and carbon_kg leave" : " leaves",
                  without_energy);
}

static bool compute_metrics(struct groups *groups, struct diag *diag)
{
    if (!finish_runs(groups, diag))
        return false;
    measure_use(groups);
    for (struct group *group = groups->items; group < groups->items + groups->keys.count; group++) {
        metric_sums_finish(&group->sums, group->use, group->values);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            groups->has_column[metric] |=
                metric_is_extra(metric)
                    ? groups->grouping.extras
                    : !metric_is_optional(metric) || !isnan(group->values[metric]);
        double gpus = group->run_count == 1 ? groups->runs[group->run].cluster_gpus : NAN;
        if (!bound_compute(&group->sample, gpus, &group->bounds) ||
            !accuracy_compute(&group->waits, &group->accuracy))
            return fail_memory(diag);
    }
    warn_of_gaps(groups, diag);
    if (!groups->grouping.accuracy && !groups->grouping.keep_jobs)
        warn_of_partial_sums(groups, diag);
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
    size_t unlike = 0;
    for (uint32_t i = 0; i < groups->keys.count; i++) {
        if (!baseline_key(groups, interned_text(&groups->keys, i), &suggestion))
            return fail_memory(diag);
        uint32_t baseline = intern_find(&groups->keys, groups->key, groups->key_length);
        double own = groups->items[i].values[METRIC_AVG_JCT];
        found |= baseline != NO_NAME;
        unlike += baseline != NO_NAME && own > 0 &&
                  (groups->items[baseline].done_ids != groups->items[i].done_ids ||
                   groups->items[baseline].sums.done != groups->items[i].sums.done);
        groups->items[i].speedup = baseline != NO_NAME && own > 0
                                       ? groups->items[baseline].values[METRIC_AVG_JCT] / own
                                       : NAN;
    }
    if (unlike)
        diag_warn(diag,
                  "in %zu rows the speedup compares different sets of jobs, since the baseline "
                  "did not finish the same ones",
                  unlike);
    return found ||
           fail(diag, "--baseline: the results have no policy \"%s\"; did you mean \"%s\"?",
                escaped(suggestion.typed).text, escaped(suggestion.nearest).text);
}

static bool compare_with_isolated(struct groups *groups, struct diag *diag)
{
    if (!groups->isolated.found)
        return fail(diag, "--isolated: the results have no policy \"%s\"",
                    escaped(groups->isolated.policy).text);
    groups->ftf = arena_array(&groups->arena, struct sum, groups->keys.count);
    if (!groups->ftf)
        return fail_memory(diag);
    isolated_sum(&groups->isolated, groups->ftf, diag);
    return true;
}

bool groups_read(struct groups *groups, struct table_source source, const struct grouping *grouping,
                 struct diag *diag)
{
    *groups = (struct groups){
        .grouping = *grouping, .policy_position = -1, .isolated.policy = grouping->isolated};
    struct result_reader reader;
    struct job_result result;
    bool going = result_reader_open(&reader, source, diag) &&
                 choose_columns(groups, &reader, diag) && require_columns(groups, &reader, diag);
    while (going && result_reader_next(&reader, &result))
        going = add_row(groups, &reader, &result) || fail_memory(diag);
    result_reader_close(&reader);
    if (diag->failure)
        return false;
    return compute_metrics(groups, diag) &&
           (!grouping->baseline || compare_with_baseline(groups, diag)) &&
           (!grouping->isolated || compare_with_isolated(groups, diag)) &&
           groups_sort(groups, diag);
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->keys.count; i++) {
        metric_sums_free(&groups->items[i].sums);
        bound_free(&groups->items[i].sample);
        wait_sample_free(&groups->items[i].waits);
    }
    for (size_t i = 0; i < groups->run_keys.count; i++) {
        idle_curve_free(&groups->runs[i].idle);
        id_list_free(&groups->runs[i].ids);
    }
    isolated_free(&groups->isolated);
    intern_table_free(&groups->jobs);
    mem_free(groups->job_groups);
    mem_free(groups->holdings);
    intern_table_free(&groups->keys);
    intern_table_free(&groups->run_keys);
    intern_table_free(&groups->overlaps);
    mem_free(groups->items);
    mem_free(groups->runs);
    mem_free(groups->key);
    arena_free(&groups->arena);
}
