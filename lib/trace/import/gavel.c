/* Gavel's traces, of 10 or 7 columns without a header, and its JSON table of throughputs.
 * Shockwave's traces have 12: a scaling mode follows the GPUs, and a duration precedes the arrival.
 */
#include "trace/import/json.h"

#define SPREAD_SUFFIX "_unconsolidated"

enum { SHOCKWAVE_FORM = 12, LONG_FORM = 10, SHORT_FORM = 7, MAX_RATES = 4000000 };

static bool detect_trace(const struct sample *sample)
{
    size_t count = count_fields(sample->lines[0], "\t");
    return (count == SHOCKWAVE_FORM || count == LONG_FORM || count == SHORT_FORM) &&
           strstr(sample->lines[0], "\t-");
}

static bool read_job(struct import *import, char *const *fields, size_t count)
{
    struct imported_job job = new_job();
    bool is_long = count >= LONG_FORM, has_mode = count == SHOCKWAVE_FORM;
    const char *weight = fields[is_long ? 7 + has_mode : 0],
               *slo = fields[is_long ? 8 + has_mode : 0];
    const char *steps = fields[is_long ? 5 : 4], *gpus = fields[6],
               *arrival = fields[is_long ? count - 1 : 5];
    job.model = fields[0];
    if (!*job.model || !*steps || !*gpus || !*arrival)
        return import_fail(import, "a job needs its type, steps, GPUs and arrival time");
    /* An SLO of -1 is none. */
    if (is_long && (!import_number(import, "weight", weight, &job.weight) ||
                    (*slo != '-' && !import_number(import, "SLO", slo, &job.slo))))
        return false;
    if (has_mode && *fields[10] != '-' &&
        !import_duration(import, "duration", fields[10], &job.duration))
        return false;
    job.duration = job.duration ? job.duration : TIME_NONE;
    if (has_mode && strcmp(fields[7], "static") != 0)
        job_remark(&job, "change their batch size as they run, which is not modelled");
    return import_number(import, "steps", steps, &job.steps) &&
           import_number(import, "GPUs", gpus, &job.gpus) &&
           import_time(import, "arrival", arrival, &job.submit_time) && import_job(import, &job);
}

static bool read_trace(struct import *import)
{
    size_t width = count_fields(import->sample.lines[0], "\t");
    width = width < LONG_FORM ? SHORT_FORM : width == SHOCKWAVE_FORM ? width : LONG_FORM;
    for (char *line, *fields[SHOCKWAVE_FORM]; (line = import_line(import));) {
        size_t count = split_line(line, "\t", fields, SHOCKWAVE_FORM);
        if (import->stream->unterminated && count <= width &&
            (count < width || !*fields[count - 1]))
            return import_skip(import, "are cut off by the end of the file");
        if (count != width)
            return import_fail(import, "%s row: expected %zu fields, got %zu",
                               count < width ? "short" : "long", width, count);
        if (!read_job(import, fields, count))
            return false;
    }
    return true;
}

const struct format gavel_format = {"gavel", "jobs", "a .trace of Gavel or Shockwave",
                                    .detect = detect_trace, .read = read_trace};

struct job_type {
    char model[256];
    int64_t gpus;
};

static bool detect_throughputs(const struct sample *sample)
{
    return json_sample_find(sample, "\"('");
}

/* A key is a Python tuple: ('ResNet-18 (batch size 16)', 1). */
static bool read_job_type(struct import *import, const char *key, struct job_type *type)
{
    const char *close = strrchr(key, '\''), *end = key + strlen(key);
    char count[32];
    if (!strncmp(key, "('", 2) && close > key + 2 && close - key < (int)sizeof type->model &&
        !strncmp(close, "', ", 3) && end[-1] == ')') {
        snprintf(type->model, sizeof type->model, "%.*s", (int)(close - key - 2), key + 2);
        snprintf(count, sizeof count, "%.*s", (int)(end - close - 4), close + 3);
        if (parse_integer(count, &type->gpus) && type->gpus > 0)
            return true;
    }
    return import_fail(import, "expected a key such as \"('LM', 1)\", got \"%s\"",
                       escaped(key).text);
}

/* `entry` is the rate alone, under the key "null", or both rates of a pair, this job's first. */
static bool read_rate(struct import *import, const char *gpu, const struct job_type *type,
                      const struct json *entry)
{
    struct job_type partner = {"", type->gpus};
    double rate = NAN;
    if ((strcmp(entry->key, "null") != 0 && !read_job_type(import, entry->key, &partner)) ||
        !import_number(import, "rate", (entry->first ? entry->first : entry)->text, &rate))
        return false;
    if (isnan(rate) || (*partner.model && (rate == 0 || partner.gpus != type->gpus)))
        return import_skip(import, "are pairs that cannot run together");
    if (import->account->kept++ == MAX_RATES)
        return import_fail(import, "more than the limit of 4,000,000 rates");
    const char *suffix = strstr(gpu, SPREAD_SUFFIX);
    char gpu_type[256];
    snprintf(gpu_type, sizeof gpu_type, "%.*s",
             (int)(suffix ? (size_t)(suffix - gpu) : strlen(gpu)), gpu);
    write_text(import->rows, type->model);
    write_text(import->rows, gpu_type);
    write_integer(import->rows, type->gpus);
    write_text(import->rows, suffix ? "spread" : "packed");
    write_text(import->rows, partner.model);
    write_exact(import->rows, rate);
    write_text(import->rows, "measured");
    write_end_row(import->rows);
    return true;
}

static bool read_rates(struct import *import, const char *gpu, const struct json *rates,
                       void *context)
{
    (void)context;
    struct job_type type;
    bool read = read_job_type(import, rates->key, &type);
    for (const struct json *entry = rates->first; read && entry; entry = entry->next)
        read = read_rate(import, gpu, &type, entry);
    return read;
}

static bool read_throughputs(struct import *import)
{
    static const char header[] = "model,gpu_type,num_gpus,placement,partner,steps_per_sec,source\n";
    write_raw(import->rows, header, sizeof header - 1);
    return import_json(import, (struct json_records){2, NULL, read_rates, NULL});
}

const struct format gavel_throughputs_format = {
    "gavel-throughputs", "throughputs", "a throughputs JSON of Gavel", .detect = detect_throughputs,
    .read = read_throughputs};
