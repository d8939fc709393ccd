/* The accounting log of PBS and Torque: DATE TIME;TYPE;ID;KEY=VALUE... Type E is a finished job. */
#include "trace/import/format.h"

enum {
    USER,
    GROUP,
    ACCOUNT,
    PROJECT,
    NAME,
    QUEUE,
    CREATED,
    QUEUED,
    ELIGIBLE,
    START,
    END,
    LIMIT,
    GPUS,
    SELECT,
    NODES,
    NODE_COUNT,
    SITE_GPUS,
    SITE_GPU,
    CPUS,
    KEYS
};
static const char *const keys[] = {"user",
                                   "group",
                                   "account",
                                   "project",
                                   "jobname",
                                   "queue",
                                   "ctime",
                                   "qtime",
                                   "etime",
                                   "start",
                                   "end",
                                   "Resource_List.walltime",
                                   "Resource_List.ngpus",
                                   "Resource_List.select",
                                   "Resource_List.nodes",
                                   "Resource_List.nodect",
                                   "Resource_List.gpus",
                                   "Resource_List.gpu",
                                   "Resource_List.ncpus"};

enum { STAMP_BYTES = sizeof "01/31/2025 09:00:00" - 1 };

static bool is_record(const char *line)
{
    return strnlen(line, STAMP_BYTES + 3) == STAMP_BYTES + 3 && line[2] == '/' &&
           line[STAMP_BYTES] == ';' && line[STAMP_BYTES + 2] == ';';
}

static bool detect(const struct sample *sample)
{
    for (size_t i = 0; i < sample->line_count; i++)
        if (is_record(sample->lines[i]))
            return true;
    return false;
}

/* A value in quotes may hold spaces. */
static void read_values(char *text, char **values)
{
    while (*(text += strspn(text, " "))) {
        char *key = text, *value = text + strcspn(text, "= ");
        bool has_value = *value == '=', quoted = has_value && value[1] == '"';
        char *start = value + has_value + quoted,
             *stop = start + strcspn(start, quoted ? "\"" : " ");
        text = stop + (*stop != '\0');
        *value = *stop = '\0';
        for (int i = 0; has_value && i < KEYS; i++)
            if (!strcmp(key, keys[i]))
                values[i] = start;
    }
}

/* Chunks such as 2:ppn=8:gpus=4+1:ngpus=1 give GPUs per node. */
static bool sum_chunks(struct import *import, char *chunks, double *gpus)
{
    for (char *chunk; (chunk = strsep(&chunks, "+"));) {
        double nodes = 1, per_node = 0;
        for (char *part, *first = chunk; (part = strsep(&chunk, ":"));) {
            if (part == first && !parse_number(part, &nodes))
                nodes = 1; /* a host's name, or a resource */
            if ((!strncmp(part, "gpus=", 5) || !strncmp(part, "ngpus=", 6) ||
                 !strncmp(part, "gpu=", 4)) &&
                !import_number(import, "gpus", strchr(part, '=') + 1, &per_node))
                return false;
        }
        *gpus += fabs(nodes) * per_node;
    }
    return true;
}

/* By the first key that shows any. The last three are sites' own. */
static bool count_gpus(struct import *import, char **values, double *gpus)
{
    for (int key = GPUS; key <= SITE_GPU && *gpus == 0; key++) {
        bool has_chunks = key >= SELECT && key <= NODE_COUNT;
        if (!(has_chunks ? sum_chunks(import, values[key], gpus)
                         : import_number(import, keys[key], values[key], gpus)))
            return false;
    }
    return true;
}

static bool read_job(struct import *import, char *text)
{
    char none[] = "", *values[KEYS];
    struct imported_job job = new_job();
    usec end = TIME_NONE, eligible = TIME_NONE;
    job.id = strsep(&text, ";");
    if (!text)
        return import_fail(import, "short row: expected DATE;TYPE;ID;KEY=VALUE...");
    if (strstr(job.id, "[]"))
        return import_skip(import, "sum up an array, whose tasks have rows of their own");
    for (int i = 0; i < KEYS; i++)
        values[i] = none;
    read_values(text, values);
    job.may_repeat = true;
    job.user = values[USER];
    job.entity = values[*values[ACCOUNT]                              ? ACCOUNT
                        : *values[PROJECT] && *values[PROJECT] != '_' ? PROJECT
                                                                      : GROUP];
    job.partition = values[QUEUE];
    job.name = values[NAME];
    if (!count_gpus(import, values, &job.gpus) ||
        !import_number(import, keys[CPUS], values[CPUS], &job.cpus) ||
        !import_duration(import, keys[LIMIT], values[LIMIT], &job.estimate) ||
        !import_time(import, keys[CREATED], values[CREATED], &job.submit_time) ||
        !import_time(import, keys[QUEUED], values[QUEUED], &job.submit_time) ||
        !import_time(import, keys[ELIGIBLE], values[ELIGIBLE], &eligible) ||
        !import_time(import, keys[START], values[START], &job.start_time) ||
        !import_time(import, keys[END], values[END], &end))
        return false;
    if (job.submit_time == TIME_NONE)
        return import_fail(import, "the job has no qtime or ctime");
    if (!job.start_time)
        job.start_time = TIME_NONE;
    job_release(import, &job, eligible);
    return import_job_until(import, &job, end);
}

static bool read_log(struct import *import)
{
    for (char *line; (line = import_line(import));) {
        if (!is_record(line))
            return import_fail(import, "expected DATE TIME;TYPE;ID;..., got \"%s\"",
                               escaped(line).text);
        if (!(line[STAMP_BYTES + 1] == 'E' ? read_job(import, line + STAMP_BYTES + 3)
                                           : import_skip(import, "are not the end of a job")))
            return false;
    }
    return true;
}

const struct format pbs_format = {"pbs", "jobs", "the accounting log of PBS or Torque",
                                  .detect = detect, .read = read_log};
