/* No online policy or placer sees the future or the order of the table's rows, and each lets any
 * job be cancelled. support/policy_specs.h says how to run only some of them. */
#include "../support/policy_specs.h"
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

/* Each seed takes the next of these, so that a few seeds cover both counted and placed GPUs. */
static unsigned features_for(uint64_t seed)
{
    static const unsigned sets[] = {
        WITH_TYPES | WITH_NODES | WITH_MODELS | WITH_OVERHEAD | WITH_ELASTIC,
        WITH_EVERYTHING | WITH_ELASTIC | WITH_SHAPES | WITH_SPANNING,
        WITH_TYPES | WITH_MODELS | WITH_AFTER | WITH_OVERSIZED | WITH_LIMITS | WITH_QUOTAS,
        WITH_NODES | WITH_FRACTIONS | WITH_AFTER | WITH_DELAYS | WITH_OUTAGES,
    };
    return sets[seed % COUNT_OF(sets)];
}

/* A table's text, cut into its lines. Line 0 is the header, and line j + 1 is job j. */
struct lines {
    char **items;
    size_t count;
};

static struct lines lines_of(struct scenario *s, const char *text)
{
    char *copy = scenario_text(s, "%s", text);
    struct lines lines = {arena_array(&s->arena, char *, strlen(text) / 2 + 1), 0};
    CHECK(lines.items);
    for (char *line; (line = strsep(&copy, "\n")) && *line;)
        lines.items[lines.count++] = line;
    return lines;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* What a run gave, in a form that does not depend on the order of its jobs. */
struct record {
    struct lines results, timeline;
};

/* Jobs whose id starts with "late" are left out. */
static struct record record_of(struct scenario *s)
{
    struct record record = {{arena_array(&s->arena, char *, s->jobs.count), 0},
                            lines_of(s, s->timeline ? s->timeline : "")};
    CHECK(record.results.items);
    for (size_t j = 0; j < s->jobs.count; j++) {
        const struct outcome *o = &s->outcomes[j];
        if (strncmp(job_id(&s->jobs.specs[j]), "late", 4) != 0)
            record.results.items[record.results.count++] = scenario_text(
                s,
                "%s: status %d, from %.6f to %.6f, held %.6f, %d preemptions, cost %.9g, ftf %.9g",
                job_id(&s->jobs.specs[j]), o->status, to_seconds(o->start_time),
                to_seconds(o->end_time), to_seconds(o->held), o->preemptions, o->cost, o->ftf);
    }
    size_t kept = 0;
    for (size_t i = 0; i < record.timeline.count; i++)
        if (!strstr(record.timeline.items[i], ",late"))
            record.timeline.items[kept++] = record.timeline.items[i];
    record.timeline.count = kept;
    qsort(record.results.items, record.results.count, sizeof(char *), by_text);
    qsort(record.timeline.items, record.timeline.count, sizeof(char *), by_text);
    return record;
}

static void check_lines(struct lines got, struct lines expected)
{
    for (size_t i = 0; i < got.count && i < expected.count; i++)
        CHECK_TEXT(got.items[i], expected.items[i]);
    CHECK_EQUAL(got.count, expected.count);
}

static void check_same_run(struct scenario *s, struct record expected)
{
    struct record got = record_of(s);
    check_lines(got.results, expected.results);
    check_lines(got.timeline, expected.timeline);
}

/* Without a timeline, the scheduler may skip the choice of GPUs. Some seeds run so. */
static void start_scenario(struct scenario *s, uint64_t seed, unsigned features)
{
    scenario_random(s, seed, features);
    s->without_timeline = seed % 4 == 2;
}

static struct record run_preloaded(struct scenario *s, const char *policy, const char *placer)
{
    scenario_finish(s, scenario_start(s, policy, placer));
    CHECK(scenario_avg_jct(s) > 0);
    return record_of(s);
}

static void submit_one_by_one(const char *policy, const char *placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        start_scenario(&s, seed, features_for(seed) | IN_SUBMIT_ORDER);
        struct record preloaded = run_preloaded(&s, policy, placer);
        struct lines rows = lines_of(&s, s.jobs_text);
        struct sim *sim = scenario_start_empty(&s, policy, placer);
        for (size_t row = 1; row < rows.count; row++) {
            const char *table = scenario_text(&s, "%s\n%s\n", rows.items[0], rows.items[row]);
            CHECK_OK(sim_advance(sim, s.jobs.specs[row - 1].submit_time), &s.diag);
            CHECK_OK(sim_submit(sim, (struct table_source){"job", table, strlen(table)}), &s.diag);
        }
        scenario_finish(&s, sim);
        check_same_run(&s, preloaded);
        scenario_free(&s);
    }
}

TEST(jobs_submitted_one_by_one_give_the_preloaded_result)
{
    for_each_spec(ONLINE_SPECS, submit_one_by_one);
}

/* A row under `header` with the given " name=value " cells, and all others empty. */
static const char *row_with(struct scenario *s, const char *header, const char *cells)
{
    const char *row = "";
    char *names = scenario_text(s, "%s", header);
    for (char *name; (name = strsep(&names, ","));) {
        const char *key = scenario_text(s, " %s=", name), *cell = strstr(cells, key);
        cell = cell ? cell + strlen(key) : "";
        row = scenario_text(s, "%s%.*s%s", row, (int)strcspn(cell, " "), cell, names ? "," : "\n");
    }
    return row;
}

static void add_jobs_after_the_end(const char *policy, const char *placer)
{
    static const char *const novelties[] = {
        "num_gpus=1 user=stranger entity=org9/team9 class=high priority=1000 weight=50",
        "num_gpus=8 user=u0 entity=org0/team8 model=m2 steps=99999",
        "num_gpus=2 user=u1 cpus=9 memory_gb=20",
        "num_gpus=0.3 user=u2",
        "num_gpus=0 user=u2 cpus=2",
        "num_gpus=5 user=u3 partition=p1 min_gpus=1 max_gpus=9",
    };
    static const unsigned sets[] = {
        WITH_TYPES | WITH_NODES | WITH_HOSTS | WITH_PARTITIONS | WITH_PLAIN_JOBS,
        WITH_EVERYTHING,
        WITH_TYPES | WITH_MODELS | WITH_OVERHEAD,
        WITH_NODES | WITH_MODELS | WITH_ELASTIC | WITH_HOSTS | WITH_PLAIN_JOBS,
    };
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        start_scenario(&s, seed, sets[seed % COUNT_OF(sets)]);
        struct record before = run_preloaded(&s, policy, placer);
        const char *table = s.jobs_text, *header = lines_of(&s, table).items[0];
        usec end = 0;
        for (size_t j = 0; j < s.jobs.count; j++)
            end = usec_max(end, usec_max(s.outcomes[j].end_time, s.jobs.specs[j].submit_time));
        for (size_t i = 0; i < COUNT_OF(novelties); i++) {
            double time = ceil(to_seconds(end)) + 1;
            const char *cells =
                scenario_text(&s, " job_id=late%zu submit_time=%.0f duration=700 deadline=%.0f %s",
                              i, time, time + 9000, novelties[i]);
            table = scenario_text(&s, "%s%s", table, row_with(&s, header, cells));
        }
        scenario_set_jobs(&s, table);
        scenario_finish(&s, scenario_start(&s, policy, placer));
        check_same_run(&s, before);
        scenario_free(&s);
    }
}

TEST(a_job_added_after_the_end_changes_no_earlier_row)
{
    for_each_spec(ONLINE_SPECS, add_jobs_after_the_end);
}

static void shuffle_rows(const char *policy, const char *placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        start_scenario(&s, seed, features_for(seed) | IN_SUBMIT_ORDER | WITH_DISTINCT_SUBMITS);
        struct record sorted = run_preloaded(&s, policy, placer);
        struct lines rows = lines_of(&s, s.jobs_text);
        struct rng rng = rng_seeded(seed, 2);
        char *table = scenario_text(&s, "%s", s.jobs_text), *next = strchr(table, '\n') + 1;
        for (size_t left = rows.count - 1; left; left--) {
            char **drawn = &rows.items[1 + rng_below(&rng, (uint32_t)left)];
            next += sprintf(next, "%s\n", *drawn);
            *drawn = rows.items[left];
        }
        scenario_set_jobs(&s, table);
        scenario_finish(&s, scenario_start(&s, policy, placer));
        check_same_run(&s, sorted);
        scenario_free(&s);
    }
}

TEST(with_distinct_submit_times_the_order_of_rows_changes_nothing)
{
    for_each_spec(ONLINE_SPECS, shuffle_rows);
}

enum { RUNNING_JOB = JOB_ENDED + 1, CANCEL_STAGES };

/* An enum job_stage, in which JOB_PRESENT is a waiting job, or RUNNING_JOB. */
static int stage_of(const struct sim *sim, uint32_t index)
{
    const struct job *job = sim_job(sim, index);
    return job && job->alloc ? RUNNING_JOB : sim_outcomes(sim)[index].stage;
}

/* Cancels a random job at that stage, if there is one. Returns whether there was. */
static bool cancel_one(struct scenario *s, struct sim *sim, int stage, struct rng *rng)
{
    uint32_t count = (uint32_t)s->jobs.count, first = rng_below(rng, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = (first + i) % count;
        if (stage_of(sim, index) == stage) {
            scenario_cancel(s, sim, index);
            return true;
        }
    }
    return false;
}

static void cancel_at_random(const char *policy, const char *placer)
{
    static const int stages[] = {JOB_PRESENT, RUNNING_JOB, JOB_FUTURE, JOB_PRESENT,
                                 RUNNING_JOB, JOB_HELD,    JOB_ENDED};
    int cancelled[CANCEL_STAGES] = {0};
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        scenario_random(&s, seed, features_for(seed));
        struct rng rng = rng_seeded(seed, 3);
        struct sim *sim = scenario_start(&s, policy, placer);
        usec last_submit = s.jobs.specs[s.workload.by_submit[s.jobs.count - 1]].submit_time;
        uint32_t gap = 4 + (uint32_t)(last_submit / (100 * SECOND));
        for (size_t turn = 0; turn < 3 * COUNT_OF(stages); turn++) {
            /* Multiples of 5 s: half of them coincide with other events. */
            usec time = sim_now(sim) + 5 * SECOND * rng_below(&rng, 2 * gap);
            int stage = stages[turn % COUNT_OF(stages)];
            CHECK_OK(sim_advance(sim, time), &s.diag);
            cancelled[stage] += cancel_one(&s, sim, stage, &rng);
        }
        scenario_finish(&s, sim);
        scenario_check(&s);
        scenario_free(&s);
    }
    CHECK(scenario_seeds(4) < 4 ||
          (cancelled[JOB_FUTURE] && cancelled[JOB_PRESENT] && cancelled[RUNNING_JOB]));
}

TEST(cancelled_jobs_leave_a_clean_timeline_and_no_job_stalled)
{
    for_each_spec(ALL_SPECS, cancel_at_random);
}
