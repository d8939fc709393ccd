#include "report/reason_sums.h"

#include "base/order.h"
#include "report/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct reason_reader {
    struct table *table;
    int policy, job_id, start_time, end_time, reason, blocked_by; /* columns */
    struct period stretch;                                        /* of the current row */
};

static bool reader_open(struct reason_reader *reader, struct table_source source, struct diag *diag)
{
    static const char *const required[] = {"job_id", "start_time", "end_time", "reason", NULL};
    static const struct table_schema schema = {.what = "reasons", .required = required};
    struct table *table = reader->table = table_open(source, &schema, diag);
    if (!table)
        return false;
#define FIND(name) reader->name = table_column(table, #name)
    FIND(policy), FIND(job_id), FIND(start_time), FIND(end_time), FIND(reason), FIND(blocked_by);
#undef FIND
    return true;
}

/* False at the end and on an error. A stretch that never ended has no length. */
static bool reader_next(struct reason_reader *reader)
{
    struct table *table = reader->table;
    struct period *stretch = &reader->stretch;
    if (!table_next(table) || !table_time(table, reader->start_time, REQUIRED, &stretch->from))
        return false;
    stretch->until = stretch->from;
    return table_time(table, reader->end_time, ANY_SIGN, &stretch->until) &&
           (stretch->until >= stretch->from ||
            table_fail(table, reader->end_time, "it is before start_time"));
}

/* The waiting of one group for one reason. */
struct reason_sum {
    uint32_t group, reason;
    size_t position; /* of the group among those written */
    size_t jobs;
    double seconds;
};

struct reason_sums {
    struct intern_table reasons;
    struct intern_table keys; /* a group and a reason; numbered as `items` */
    struct intern_table
        job_reasons; /* the pairs of a job and a reason that are counted in `jobs` */
    struct reason_sum *items;
    size_t capacity;
};

static bool add_stretch(struct reason_sums *sums, const struct reason_reader *reader, uint32_t job,
                        uint32_t group)
{
    uint32_t reason = intern_cell(&sums->reasons, reader->table, reader->reason);
    uint32_t key[2] = {group, reason}, job_key[2] = {job, reason};
    size_t known = sums->keys.count, known_pairs = sums->job_reasons.count;
    if (reason == NO_NAME || !array_reserve(sums->items, sums->capacity, known + 1))
        return false;
    uint32_t id = intern(&sums->keys, key, sizeof key);
    uint32_t pair = intern(&sums->job_reasons, job_key, sizeof job_key);
    if (id == NO_NAME || pair == NO_NAME)
        return false;
    if (id == known)
        sums->items[id] = (struct reason_sum){group, reason, .position = SIZE_MAX};
    sums->items[id].jobs += pair == known_pairs;
    sums->items[id].seconds += period_seconds(reader->stretch);
    return true;
}

static bool read_sums(struct reason_sums *sums, struct groups *groups, struct table_source source,
                      struct diag *diag)
{
    struct reason_reader reader;
    bool going = reader_open(&reader, source, diag);
    while (going && reader_next(&reader)) {
        uint32_t job;
        if (!groups_find_job(groups, reader.table, reader.policy, reader.job_id, &job))
            going = fail_memory(diag);
        else if (job == NO_NAME)
            going = table_fail(reader.table, reader.job_id,
                               "the results have no job \"%s\" under this policy; are both tables "
                               "from one run?",
                               escaped(table_text(reader.table, reader.job_id)).text);
        else if (groups->job_groups[job] != NO_NAME)
            going = add_stretch(sums, &reader, job, groups->job_groups[job]) || fail_memory(diag);
    }
    table_close(reader.table);
    return !diag->failure;
}

static int by_position(const void *left, const void *right)
{
    const struct reason_sum *a = left, *b = right;
    int order = COMPARE(a->position, b->position);
    order = order ? order : COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->reason, b->reason);
}

static bool write_sums(struct reason_sums *sums, struct groups *groups, struct writer *writer)
{
    static const char names[] = "reason,jobs,wait_time,share";
    size_t count = sums->keys.count;
    size_t *places = arena_array(&groups->arena, size_t, groups->keys.count); /* from 1 */
    double *totals = arena_array(&groups->arena, double, groups->keys.count);
    if (!places || !totals)
        return false;
    for (size_t i = 0; i < groups->order_count; i++)
        places[groups->order[i]] = i + 1;
    for (size_t i = 0; i < count; i++) {
        sums->items[i].position = places[sums->items[i].group] - 1;
        totals[sums->items[i].group] += sums->items[i].seconds;
    }
    if (count)
        qsort(sums->items, count, sizeof *sums->items, by_position);
    groups_write_names(groups, writer);
    write_cells(writer, names, sizeof names - 1);
    write_end_row(writer);
    for (size_t i = 0; i < count && sums->items[i].position != SIZE_MAX; i++) {
        const struct reason_sum *sum = &sums->items[i];
        groups_write_key(groups, sum->group, writer);
        write_text(writer, interned_text(&sums->reasons, sum->reason));
        write_integer(writer, (int64_t)sum->jobs);
        write_number(writer, sum->seconds);
        write_number(writer, sum->seconds / totals[sum->group]);
        write_end_row(writer);
    }
    return true;
}

bool reason_sums_write(struct groups *groups, struct table_source reasons, struct writer *writer,
                       struct diag *diag)
{
    struct reason_sums sums = {0};
    bool written = read_sums(&sums, groups, reasons, diag) &&
                   (write_sums(&sums, groups, writer) || fail_memory(diag));
    intern_table_free(&sums.reasons);
    intern_table_free(&sums.keys);
    intern_table_free(&sums.job_reasons);
    mem_free(sums.items);
    return written;
}

/* Steps at one time come in this order. */
enum step_kind { STEP_SUBMITTED, STEP_WAITED, STEP_RAN, STEP_ENDED };

struct story_step {
    uint32_t policy; /* in story.policies */
    struct period period;
    enum step_kind kind;
    const char *event, *reason, *blocked_by;
};

struct story {
    struct intern_table policies;
    struct story_step *steps;
    size_t count, capacity;
    struct arena arena;
};

static const char *copy_cell(struct story *story, const struct table *table, int column)
{
    return arena_text(&story->arena, table_text(table, column), table_text_length(table, column));
}

static bool add_step(struct story *story, struct story_step step)
{
    if (step.policy == NO_NAME || story->arena.failed ||
        !arena_reserve(&story->arena, story->steps, story->capacity, story->count + 1))
        return false;
    story->steps[story->count++] = step;
    return true;
}

static bool read_ends(struct story *story, const char *id, struct table_source source,
                      struct diag *diag)
{
    struct result_reader reader;
    struct job_result result;
    bool going = result_reader_open(&reader, source, diag) &&
                 find_column(reader.table, "job_id", &reader.job_id, diag) &&
                 find_column(reader.table, "status", &reader.status, diag);
    while (going && result_reader_next(&reader, &result)) {
        if (strcmp(table_text(reader.table, reader.job_id), id) != 0)
            continue;
        uint32_t policy = intern_cell(&story->policies, reader.table, reader.policy);
        usec submit = result.submit_time == TIME_NONE ? 0 : result.submit_time;
        usec end = result.end_time == TIME_NONE ? TIME_NEVER : result.end_time;
        const char *status = copy_cell(story, reader.table, reader.status);
        going = (add_step(story,
                          (struct story_step){
                              policy, {submit, submit}, STEP_SUBMITTED, "submitted", "", ""}) &&
                 add_step(story,
                          (struct story_step){policy, {end, end}, STEP_ENDED, status, "", ""})) ||
                fail_memory(diag);
    }
    if (!diag->failure && !story->count)
        diag_record(diag, FAILURE_INPUT, "%s: there is no job \"%s\"", table_name(reader.table),
                    escaped(id).text);
    result_reader_close(&reader);
    return !diag->failure;
}

static bool read_waits(struct story *story, const char *id, struct table_source source,
                       struct diag *diag)
{
    struct reason_reader reader;
    bool going = reader_open(&reader, source, diag);
    while (going && reader_next(&reader)) {
        const struct table *table = reader.table;
        if (strcmp(table_text(table, reader.job_id), id) != 0)
            continue;
        struct story_step step = {intern_find(&story->policies, table_text(table, reader.policy),
                                              table_text_length(table, reader.policy)),
                                  reader.stretch,
                                  STEP_WAITED,
                                  "waited",
                                  copy_cell(story, table, reader.reason),
                                  copy_cell(story, table, reader.blocked_by)};
        going = step.policy == NO_NAME || add_step(story, step) || fail_memory(diag);
    }
    table_close(reader.table);
    return !diag->failure;
}

static int by_time(const void *left, const void *right)
{
    const struct story_step *a = left, *b = right;
    int order = COMPARE(a->policy, b->policy);
    order = order ? order : COMPARE(a->period.from, b->period.from);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->period.until, b->period.until);
}

static void write_moment(struct writer *writer, usec time)
{
    char text[64];
    struct tm date;
    time_t seconds = time / SECOND;
    if (time < TIME_NEVER && time_is_date(time) && gmtime_r(&seconds, &date) &&
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &date))
        write_text(writer, text);
    else
        write_time(writer, time < TIME_NEVER ? time : TIME_NONE);
}

static void write_step(const struct story *story, const struct story_step *step,
                       struct writer *writer)
{
    bool lasts = step->kind == STEP_WAITED || step->kind == STEP_RAN;
    write_text(writer, interned_text(&story->policies, step->policy));
    write_moment(writer, step->period.from);
    write_text(writer, step->event);
    write_text(writer, step->reason);
    write_text(writer, step->blocked_by);
    write_time(writer, lasts ? step->period.until - step->period.from : TIME_NONE);
    write_end_row(writer);
}

/* The job ran whenever it was there and did not wait. */
static void write_story(struct story *story, struct writer *writer)
{
    static const char names[] = "policy,time,event,reason,blocked_by,duration";
    qsort(story->steps, story->count, sizeof *story->steps, by_time);
    write_cells(writer, names, sizeof names - 1);
    write_end_row(writer);
    usec told = 0;
    for (const struct story_step *step = story->steps; step < story->steps + story->count; step++) {
        struct story_step ran = {step->policy, {told, step->period.from}, STEP_RAN, "ran", "", ""};
        if (step->kind != STEP_SUBMITTED && told < ran.period.until &&
            ran.period.until < TIME_NEVER)
            write_step(story, &ran, writer);
        write_step(story, step, writer);
        told = step->period.until;
    }
}

bool job_story_write(const char *id, struct table_source results, struct table_source reasons,
                     struct writer *writer, struct diag *diag)
{
    struct story story = {0};
    bool read = read_ends(&story, id, results, diag) && read_waits(&story, id, reasons, diag);
    if (read && story.steps)
        write_story(&story, writer);
    intern_table_free(&story.policies);
    arena_free(&story.arena);
    return read;
}
