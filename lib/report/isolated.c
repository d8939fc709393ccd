#include "report/isolated.h"

#include <string.h>

/* What the isolated policy made of the rows that have one key. */
struct isolated_jct {
    double jct;     /* NaN if the job did not finish */
    bool seen;      /* the policy has such a row */
    bool ambiguous; /* it has several, with different JCTs */
};

struct compared_job {
    uint32_t job, job_in_run, group;
    double jct;
};

static bool is_outcome(const struct result_reader *reader, int column)
{
    const int outcomes[] = {
        reader->policy,      reader->status,    reader->start_time,         reader->end_time,
        reader->jct,         reader->wait_time, reader->gpu_seconds,        reader->ftf,
        reader->preemptions, reader->cost,      reader->energy_kwh,         reader->failures,
        reader->lost_time,   reader->conflicts, reader->useful_gpu_seconds, reader->carbon_kg};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        if (outcomes[i] == column)
            return true;
    const char *name = table_column_name(reader->table, column);
    return !strcmp(name, "rate_met") || !strcmp(name, "exit_status");
}

/* A hash of the cells that no policy changes, among them any that names the run. */
static uint64_t hash_inputs(const struct result_reader *reader)
{
    uint64_t pair[2] = {0};
    for (int column = 0; column < table_column_count(reader->table); column++)
        if (!is_outcome(reader, column)) {
            pair[1] = hash_bytes(table_text(reader->table, column),
                                 table_text_length(reader->table, column));
            pair[0] = hash_bytes(pair, sizeof pair);
        }
    return pair[0];
}

static uint32_t number_of(struct isolated_run *run, const void *key, size_t length)
{
    size_t known = run->jobs.count;
    if (!array_reserve(run->jcts, run->jct_capacity, known + 1))
        return NO_NAME;
    run->jcts[known] = (struct isolated_jct){.jct = NAN};
    return intern(&run->jobs, key, length);
}

/* Traces of one sweep repeat their ids, but hardly with the same submit time. */
static uint32_t job_of(struct isolated_run *run, const struct result_reader *reader,
                       const struct job_result *result)
{
    struct {
        uint64_t id;
        usec submit_time;
        double cluster_gpus;
    } key = {hash_bytes(table_text(reader->table, reader->job_id),
                        table_text_length(reader->table, reader->job_id)),
             result->submit_time, result->cluster_gpus};
    return number_of(run, &key, sizeof key);
}

static void note_jct(struct isolated_jct *known, double jct)
{
    known->ambiguous |= known->seen && known->jct != jct && !(isnan(known->jct) && isnan(jct));
    known->seen = true;
    known->jct = jct;
}

bool isolated_add(struct isolated_run *run, const struct result_reader *reader,
                  const struct job_result *result, uint32_t group)
{
    bool is_isolated = !strcmp(table_text(reader->table, reader->policy), run->policy);
    bool is_compared = result->done && group != NO_NAME;
    run->found |= is_isolated;
    if (!is_isolated && !is_compared)
        return true;
    uint32_t job = job_of(run, reader, result);
    uint64_t key[2] = {job, hash_inputs(reader)};
    uint32_t job_in_run = number_of(run, key, sizeof key);
    if (job == NO_NAME || job_in_run == NO_NAME ||
        !array_reserve(run->compared, run->compared_capacity, run->compared_count + 1))
        return false;
    if (is_isolated) {
        note_jct(&run->jcts[job], result->done ? result->jct : NAN);
        note_jct(&run->jcts[job_in_run], result->done ? result->jct : NAN);
    }
    if (is_compared)
        run->compared[run->compared_count++] =
            (struct compared_job){job, job_in_run, group, result->jct};
    return true;
}

void isolated_sum(const struct isolated_run *run, struct sum *by_group, struct diag *diag)
{
    size_t unmatched = 0, ambiguous = 0;
    for (size_t i = 0; i < run->compared_count; i++) {
        struct compared_job compared = run->compared[i];
        struct isolated_jct isolated =
            run->jcts[run->jcts[compared.job_in_run].seen ? compared.job_in_run : compared.job];
        if (isolated.ambiguous)
            ambiguous++;
        else if (isnan(isolated.jct))
            unmatched++;
        else if (isolated.jct > 0)
            sum_add(&by_group[compared.group], compared.jct / isolated.jct);
    }
    if (unmatched)
        diag_warn(diag, "avg_ftf leaves out %zu rows of jobs that did not finish under %s",
                  unmatched, escaped(run->policy).text);
    if (ambiguous)
        diag_warn(diag,
                  "avg_ftf leaves out %zu rows of jobs that have several results under %s; add a "
                  "column that names each row's run",
                  ambiguous, escaped(run->policy).text);
}

void isolated_free(struct isolated_run *run)
{
    intern_table_free(&run->jobs);
    mem_free(run->jcts);
    mem_free(run->compared);
}
