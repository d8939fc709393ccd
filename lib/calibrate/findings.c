#include "calibrate/findings.h"

#include "base/arena_text.h"

#include "table/writer.h"

static const char *moment(struct fit *fit, usec time)
{
    char label[CALENDAR_LABEL_BYTES];
    return time_is_date(time)
               ? arena_format(&fit->arena, "%s", calendar_label(CALENDAR_DAY, time, label))
               : arena_format(&fit->arena, "time %.0f", to_seconds(time));
}

static double percent(size_t part, size_t whole)
{
    return whole ? 100. * (double)part / (double)whole : 0;
}

/* Each of these copies one finding of the fit into `rules` and describes it, or returns false if
 * the fit has no such finding. */

static bool take_opening(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    const struct job_history *history = &fit->history;
    uint32_t early = 0;
    while (early < history->count && history->jobs[early].submit < history->opens)
        early++;
    row->value = arena_format(&fit->arena, "nothing starts before %s", moment(fit, history->opens));
    row->evidence = arena_format(
        &fit->arena,
        "%u jobs were submitted up to %.1f days before the first start; they are not scored", early,
        (double)(history->opens - history->jobs[0].submit) / DAY);
    return rules->late_opening = fit->rules.late_opening;
}

static bool take_scheduler(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    static const char *const names[] = {[BACKFILL_ALL] = "backfill",
                                        [BACKFILL_FIRST] =
                                            "backfill that protects only the first waiting job",
                                        [BACKFILL_NONE] = "no backfill"};
    rules->backfilling = fit->rules.backfilling;
    rules->exact_estimates = fit->rules.exact_estimates;
    row->value = arena_format(&fit->arena, "%s%s", names[rules->backfilling],
                              rules->exact_estimates ? " and knows run times" : "");
    row->evidence = arena_format(&fit->arena, "%zu of %zu starts from a queue passed an older job",
                                 fit->order.overtakes, fit->order.starts);
    return rules->backfilling || rules->exact_estimates;
}

static bool take_limit(struct fit *fit, enum held_unit unit, struct rule_choice *rules,
                       struct finding_row *row)
{
    const struct user_limit *limit = &fit->limits[unit];
    row->value = arena_format(&fit->arena, "%.0f", limit->most);
    row->evidence = arena_format(&fit->arena,
                                 "%zu jobs of %zu users waited at it and began as their user's "
                                 "other job ended; %zu users went above it",
                                 limit->cases, limit->users, limit->exempt);
    return rules->limits[unit] = fit->rules.limits[unit];
}

static bool take_job_limit(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    return take_limit(fit, HELD_JOBS, rules, row);
}

static bool take_gpu_limit(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    return take_limit(fit, HELD_GPUS, rules, row);
}

static bool take_chains(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    row->value = arena_format(&fit->arena, "%zu jobs follow another", fit->chains.cases);
    row->evidence = arena_format(
        &fit->arena,
        "they had room yet began as their user's other job ended; chance would give %.0f",
        fit->chains.expected);
    return rules->chains = fit->rules.chains;
}

static bool take_capacity(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    static const char *const spans[READING_COUNT] = {"", "quarter of a day", "day", "three days",
                                                     "week"};
    rules->capacity = fit->rules.capacity;
    rules->spare_nodes = fit->rules.spare_nodes;
    size_t quarters = fit->states.count / STATES_PER_QUARTER + 1, most = 0, total = 0;
    for (size_t quarter = 0; quarter < quarters; quarter++) {
        size_t out = fit_nodes_out(fit, rules, quarter);
        most = out > most ? out : most;
        total += out;
    }
    row->value = arena_format(&fit->arena, "%.1f nodes out on average and up to %zu",
                              (double)total / (double)quarters, most);
    row->evidence = arena_format(
        &fit->arena,
        "for %.0f%% of the time with a queue even its largest job had room; read as the peak use "
        "of each %s%s",
        percent(fit->idling.unexplained, fit->idling.queued), spans[rules->capacity],
        rules->spare_nodes ? arena_format(&fit->arena, " %+d nodes", rules->spare_nodes) : "");
    return rules->capacity;
}

static bool take_short_nodes(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    rules->short_nodes = fit->rules.short_nodes;
    rules->short_limit = fit->rules.short_limit;
    row->value = arena_format(&fit->arena, "%d nodes for jobs of up to %.3g hours",
                              rules->short_nodes, (double)rules->short_limit / HOUR);
    row->evidence = arena_format(
        &fit->arena, "%zu jobs began at once while only longer ones waited and had room",
        fit->short_jobs.cases);
    return rules->short_nodes;
}

static bool take_priority(struct fit *fit, struct rule_choice *rules, struct finding_row *row)
{
    const struct order_signs *order = &fit->order;
    rules->share_weight = fit->rules.share_weight;
    rules->size_weight = fit->rules.size_weight;
    row->value = arena_format(&fit->arena, "age %d; fair share %.0f; size %.0f", AGE_WEIGHT,
                              rules->share_weight, rules->size_weight);
    row->evidence = arena_format(&fit->arena,
                                 "%zu jobs passed an older one that was no larger or longer; "
                                 "%.0f%% had the lighter user and %.0f%% were larger",
                                 order->jumps, percent(order->by_lighter, order->jumps),
                                 percent(order->by_larger, order->jumps));
    return rules->share_weight > 0 || rules->size_weight > 0;
}

static const struct {
    const char *name;
    bool (*take)(struct fit *fit, struct rule_choice *rules, struct finding_row *row);
} kinds[FINDING_COUNT] = {
    [FINDING_OPENING] = {"opening", take_opening},
    [FINDING_SCHEDULER] = {"scheduler", take_scheduler},
    [FINDING_JOB_LIMIT] = {"jobs_per_user", take_job_limit},
    [FINDING_GPU_LIMIT] = {"gpus_per_user", take_gpu_limit},
    [FINDING_CHAINS] = {"chains", take_chains},
    [FINDING_CAPACITY] = {"capacity", take_capacity},
    [FINDING_SHORT_NODES] = {"short_job_nodes", take_short_nodes},
    [FINDING_PRIORITY] = {"priority", take_priority},
};

bool findings_add_fit(struct findings *findings, struct fit *fit)
{
    struct rule_choice rules = {0};
    for (int kind = -1; kind < FINDING_COUNT; kind++) {
        struct finding_row row = {kind < 0 ? "as_given" : kinds[kind].name, "", .evidence = ""};
        if (kind >= 0 && !kinds[kind].take(fit, &rules, &row))
            continue;
        if (!fit_score(fit, &rules, fit_period(fit), &row.score))
            return false;
        findings->rows[findings->count++] = row;
    }
    return !fit->arena.failed || fail_memory(&fit->diag);
}

bool findings_score_held_out(struct fit *fit, struct finding_row *row)
{
    *row = (struct finding_row){
        "held_out", arena_format(&fit->arena, "jobs submitted from %s", moment(fit, fit->until)),
        .evidence = arena_format(
            &fit->arena,
            "a separate fit to the %u jobs before them; it knows no later capacity or chain",
            fit->history.job_count)};
    return fit_score(fit, &fit->rules, (struct period){fit->until, TIME_NEVER}, &row->score);
}

void findings_write(const struct findings *findings, struct writer *writer)
{
    static const char names[] = "finding," ACCURACY_COLUMNS ",value,evidence";
    write_cells(writer, names, sizeof names - 1);
    write_end_row(writer);
    for (const struct finding_row *row = findings->rows; row < findings->rows + findings->count;
         row++) {
        write_text(writer, row->finding);
        accuracy_write(&row->score, writer);
        write_text(writer, row->value);
        write_text(writer, row->evidence);
        write_end_row(writer);
    }
}
