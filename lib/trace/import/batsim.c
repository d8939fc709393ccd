/* A workload of Batsim: jobs, and the profiles that they name, in either order. Only delays, and
 * sequences of them, have a run time without a model of the platform. A resource is a GPU. */
#include "trace/import/json.h"

enum { MAX_NESTING = 16 };

struct batsim_job {
    const char *id;
    usec submit_time, walltime;
    double resources;
    uint32_t profile;
    size_t line;
};

struct batsim_profile {
    double seconds; /* NaN until it is known */
    double repeat;  /* of a sequence; 0 once it has been summed, or for any other profile */
    uint32_t *parts;
    size_t part_count;
};

struct batsim {
    struct batsim_job *jobs;
    size_t job_count, job_capacity;
    struct intern_table names;
    struct batsim_profile *profiles; /* by name */
    size_t profile_capacity;
};

static bool detect(const struct sample *sample)
{
    return json_sample_find(sample, "\"nb_res\"") ||
           (json_sample_find(sample, "\"subtime\"") && strstr(sample->text, "\"profile\""));
}

static bool find_profile(struct import *import, struct batsim *batsim, const char *name,
                         uint32_t *id)
{
    size_t known = batsim->names.count;
    *id = intern(&batsim->names, name, strlen(name));
    if (*id >= MAX_JOBS || !array_reserve(batsim->profiles, batsim->profile_capacity, *id + 1))
        return import_fail(import, "more than the limit of 20,000,000 profiles");
    if (*id == known)
        batsim->profiles[*id] = (struct batsim_profile){.seconds = NAN};
    return true;
}

static bool read_profile(struct import *import, struct batsim *batsim, const struct json *record)
{
    const struct json *first = json_first(record, "seq");
    struct batsim_profile profile = {NAN, .repeat = first != NULL};
    for (const struct json *part = first; part; part = part->next)
        profile.part_count++;
    if (first && !(profile.parts = arena_array(&import->arena, uint32_t, profile.part_count)))
        return fail_memory(import->diag);
    uint32_t id, *next = profile.parts;
    for (const struct json *part = first; part; part = part->next)
        if (!find_profile(import, batsim, part->text, next++))
            return false;
    if (!import_number(import, "delay", json_text(record, "delay"), &profile.seconds) ||
        (first && !import_number(import, "repeat", json_text(record, "repeat"), &profile.repeat)) ||
        !find_profile(import, batsim, record->key, &id))
        return false;
    batsim->profiles[id] = profile;
    return true;
}

static bool read_job(struct import *import, struct batsim *batsim, const struct json *record)
{
    const char *id = json_text(record, "id"), *walltime = json_text(record, "walltime");
    struct batsim_job job = {arena_text(&import->arena, id, strlen(id)), TIME_NONE, TIME_NONE, NAN,
                             .line = import->line};
    if (!import_time(import, "subtime", json_text(record, "subtime"), &job.submit_time) ||
        (*walltime != '-' && !import_duration(import, "walltime", walltime, &job.walltime)) ||
        !import_number(import, "res", json_text(record, "res"), &job.resources) ||
        !find_profile(import, batsim, json_text(record, "profile"), &job.profile))
        return false;
    if (job.submit_time == TIME_NONE || isnan(job.resources))
        return import_fail(import, "a job needs subtime and res");
    if (batsim->job_count == MAX_JOBS)
        return import_fail(import, "more than the limit of 20,000,000 jobs");
    if (!job.id || !array_reserve(batsim->jobs, batsim->job_capacity, batsim->job_count + 1))
        return fail_memory(import->diag);
    batsim->jobs[batsim->job_count++] = job;
    return true;
}

static bool read_record(struct import *import, const char *section, const struct json *record,
                        void *batsim)
{
    if (!strcmp(section, "jobs"))
        return read_job(import, batsim, record);
    return strcmp(section, "profiles") != 0 || read_profile(import, batsim, record);
}

/* NaN for a profile without a run time, which includes a sequence that contains itself. */
static double profile_seconds(struct batsim *batsim, uint32_t id, int depth)
{
    struct batsim_profile *profile = &batsim->profiles[id];
    double repeat = profile->repeat, seconds = 0;
    if (repeat == 0 || depth == MAX_NESTING)
        return profile->seconds;
    profile->repeat = 0;
    for (size_t i = 0; i < profile->part_count; i++)
        seconds += profile_seconds(batsim, profile->parts[i], depth + 1);
    return profile->seconds = repeat * seconds;
}

/* Batsim kills a job at its walltime. */
static bool import_batsim_job(struct import *import, struct batsim *batsim,
                              const struct batsim_job *from)
{
    struct imported_job job = new_job();
    double seconds = profile_seconds(batsim, from->profile, 0);
    import->line = from->line;
    if (isnan(seconds))
        return import_skip(import, "have a profile that is missing or no delay, so no run time");
    job.id = from->id;
    job.submit_time = from->submit_time;
    job.gpus = import_processors_as_gpus(import, from->resources);
    job.duration = from_seconds(seconds);
    job.estimate = from->walltime;
    if (from->walltime > 0 && job.duration > from->walltime) {
        job.duration = from->walltime;
        job_remark(&job, "would be killed at their walltime, and end there");
    }
    return import_job(import, &job);
}

static bool read_workload(struct import *import)
{
    struct batsim batsim = {0};
    if (import->options->procs_per_gpu == 0)
        diag_warn(
            import->diag,
            "Batsim has no GPUs, so a resource counts as one; --procs-per-gpu says otherwise");
    bool read = import_json(import, (struct json_records){2, NULL, read_record, &batsim});
    for (size_t i = 0; read && i < batsim.job_count; i++)
        read = import_batsim_job(import, &batsim, &batsim.jobs[i]);
    free(batsim.jobs);
    free(batsim.profiles);
    intern_table_free(&batsim.names);
    return read;
}

const struct format batsim_format = {"batsim", "jobs", "a JSON workload of Batsim",
                                     .detect = detect, .read = read_workload};
