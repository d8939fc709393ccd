/* Alibaba's PAI trace of 2020: tables without headers. The GPU tasks of a job become one job that
 * holds their GPUs together, for as long as gives the same GPU-seconds. The job table adds the
 * submit time and the user. */
#include "trace/import/format.h"

#include "model/fields.h"

enum { NAME, TASK, INSTANCES, STATUS, START, END, CPU_PERCENT, MEMORY, GPU_PERCENT, GPU_TYPE };
enum { USER = INSTANCES }; /* the job table's; its start_time is the submit time */
static const char *const task_columns[] = {"job_name",   "task_name", "inst_num", "status",
                                           "start_time", "end_time",  "plan_cpu", "plan_mem",
                                           "plan_gpu",   "gpu_type",  NULL};
static const char *const job_columns[] = {"job_name",   "inst_id",  "user", "status",
                                          "start_time", "end_time", NULL};

enum { MAX_PAI_JOBS = 4000000 };

struct gang {
    usec submit_time, start_time;
    double gpus, gpu_microseconds, cpus, memory_gb;
    uint32_t type, state, user; /* in `texts` */
    uint32_t line, tasks;
};

struct gangs {
    struct intern_table ids, texts;
    struct gang *items;
    size_t capacity;
};

static bool has_shape(const struct sample *sample, size_t fields)
{
    static const char *const states[] = {"Terminated", "Failed", "Running", "Waiting"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (strstr(sample->lines[0], states[i]))
            return count_fields(sample->lines[0], ",") == fields;
    return false;
}

static bool detect_tasks(const struct sample *sample)
{
    return has_shape(sample, COUNT_OF(task_columns) - 1);
}

static bool detect_jobs(const struct sample *sample)
{
    return has_shape(sample, COUNT_OF(job_columns) - 1);
}

/* Its names are published apart, so a user may or may not have put them on top. */
static bool read_table(struct import *import, const char *const *columns, row_reader *read_row,
                       void *context)
{
    struct table_schema schema = {"PAI", columns, .separator = ','};
    if (!strcasestr(import->stream->next, columns[TASK]))
        schema.headerless = columns;
    return import_table(import, &schema, read_row, context);
}

static bool add_task(struct import *import, struct table *table, const int *at, struct gangs *gangs,
                     struct gang task)
{
    size_t known = gangs->ids.count;
    uint32_t id;
    if (!field_required(table, at[NAME]) || !field_name(table, at[NAME], &gangs->ids, &id) ||
        !field_name(table, at[GPU_TYPE], &gangs->texts, &task.type) ||
        !field_name(table, at[STATUS], &gangs->texts, &task.state))
        return false;
    if (id == MAX_PAI_JOBS || !array_reserve(gangs->items, gangs->capacity, id + 1))
        return import_fail(import, "more than the limit of 4,000,000 jobs in a PAI table");
    struct gang *gang = &gangs->items[id];
    if (id == known) {
        *gang = task;
        return true;
    }
    gang->submit_time = gang->start_time = usec_min(gang->start_time, task.start_time);
    gang->gpus += task.gpus;
    gang->gpu_microseconds += task.gpu_microseconds;
    gang->cpus += task.cpus;
    gang->memory_gb += task.memory_gb;
    gang->tasks++;
    return true;
}

static bool read_task(struct import *import, struct table *table, const int *at, void *gangs)
{
    struct gang task = {.user = NO_NAME, .line = (uint32_t)import->line, .tasks = 1};
    double instances = 0;
    usec end = 0;
    if (!table_number(table, at[INSTANCES], NON_NEGATIVE, &instances) ||
        !table_number(table, at[GPU_PERCENT], NON_NEGATIVE, &task.gpus) ||
        !table_number(table, at[CPU_PERCENT], NON_NEGATIVE, &task.cpus) ||
        !table_number(table, at[MEMORY], NON_NEGATIVE, &task.memory_gb) ||
        !table_time(table, at[START], NON_NEGATIVE, &task.start_time) ||
        !table_time(table, at[END], NON_NEGATIVE, &end))
        return false;
    task.gpus = task.gpus * instances / 100;
    task.cpus = task.cpus * instances / 100;
    task.memory_gb *= instances;
    task.submit_time = task.start_time;
    task.gpu_microseconds = task.gpus * (double)(end - task.start_time);
    const char *reason = !task.start_time         ? "have no known start"
                         : !end                   ? STILL_RUNNING
                         : task.gpus == 0         ? "are tasks without a GPU"
                         : end <= task.start_time ? "ran for no time"
                                                  : NULL;
    return reason ? import_skip(import, reason) : add_task(import, table, at, gangs, task);
}

static bool join_job(struct import *import, struct table *table, const int *at, void *context)
{
    (void)import;
    struct gangs *gangs = context;
    uint32_t id =
        intern_find(&gangs->ids, table_text(table, at[NAME]), table_text_length(table, at[NAME]));
    usec submit_time = 0;
    if (!table_time(table, at[START], NON_NEGATIVE, &submit_time))
        return false;
    if (id != NO_NAME && submit_time)
        gangs->items[id].submit_time = submit_time;
    return id == NO_NAME || field_name(table, at[USER], &gangs->texts, &gangs->items[id].user);
}

static bool join_job_table(struct import *import, struct gangs *gangs)
{
    if (!import->options->with) {
        diag_warn(import->diag, "jobs are submitted when they started; --with pai_job_table.csv "
                                "gives submit times and users");
        return true;
    }
    struct stream stream;
    struct import second = {.stream = &stream};
    bool joined =
        import_open(&stream, (struct table_source){.path = import->options->with}, import->diag) &&
        read_table(&second, job_columns, join_job, gangs);
    stream_close(&stream);
    return joined;
}

static bool import_gang(struct import *import, const struct gangs *gangs, uint32_t id)
{
    const struct gang *gang = &gangs->items[id];
    struct imported_job job = new_job();
    job.id = interned_text(&gangs->ids, id);
    job.submit_time = gang->submit_time;
    job.start_time = gang->start_time;
    job.gpus = fmax(1, rint(gang->gpus * WHOLE_GPU)) / WHOLE_GPU;
    job.duration = usec_round(gang->gpu_microseconds / job.gpus);
    job.cpus = gang->cpus;
    job.memory_gb = gang->memory_gb;
    job.ran_on = interned_text(&gangs->texts, gang->type);
    job.state = interned_text(&gangs->texts, gang->state);
    job.user = interned_text(&gangs->texts, gang->user);
    import->line = gang->line;
    for (uint32_t i = 1; i < gang->tasks; i++) {
        import->account->kept++;
        import_note(import, "are further tasks of a job, and were merged into it");
    }
    return import_job(import, &job);
}

static bool read_tasks(struct import *import)
{
    struct gangs gangs = {0};
    bool read =
        read_table(import, task_columns, read_task, &gangs) && join_job_table(import, &gangs);
    for (uint32_t id = 0; read && id < gangs.ids.count; id++)
        read = import_gang(import, &gangs, id);
    intern_table_free(&gangs.ids);
    intern_table_free(&gangs.texts);
    free(gangs.items);
    return read;
}

static bool read_job(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    usec submit_time = TIME_NONE;
    if (!table_time(table, at[START], NON_NEGATIVE, &submit_time))
        return false;
    if (import->account->kept++ == MAX_PAI_JOBS)
        return import_fail(import, "more than the limit of 4,000,000 jobs in a PAI table");
    write_text(import->rows, table_text(table, at[NAME]));
    write_time(import->rows, submit_time);
    write_text(import->rows, table_text(table, at[USER]));
    write_text(import->rows, table_text(table, at[STATUS]));
    write_end_row(import->rows);
    return true;
}

static bool read_jobs(struct import *import)
{
    static const char header[] = "job_id,submit_time,user,state\n";
    diag_warn(import->diag,
              "this table has no GPUs to simulate; import pai_task_table.csv --with it");
    write_raw(import->rows, header, sizeof header - 1);
    return read_table(import, job_columns, read_job, NULL);
}

const struct format pai2020_format = {
    "pai2020",         "jobs",       "Alibaba PAI 2020, pai_task_table.csv",
    task_columns,      detect_tasks, read_tasks,
    .takes_with = true};
const struct format pai2020_jobs_format = {
    "pai2020-jobs", "submits",   "Alibaba PAI 2020, pai_job_table.csv: the --with of pai2020",
    job_columns,    detect_jobs, .read = read_jobs};
