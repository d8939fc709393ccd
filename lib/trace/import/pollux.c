/* The workloads and profiles of the Pollux simulator. A workload has no run times: a job's steps
 * are the last iteration in traces/APPLICATION/validation-BATCH.csv. */
#include "trace/import/format.h"

#include <libgen.h>

enum { NAME, TIME, APPLICATION, REPLICAS, BATCH_SIZE };
enum { LOCAL_BATCH, STEP_TIME, PLACEMENT, NODES, GPUS };
static const char *const workload_columns[] = {"name",         "time",       "application",
                                               "num_replicas", "batch_size", NULL};
static const char *const profile_columns[] = {"local_bsz", "step_time", NULL};

enum { MAX_PROFILE_ROWS = 1000000 };

static bool read_steps(struct import *import, struct imported_job *job)
{
    static const char *const required[] = {"iteration", NULL};
    static const struct table_schema schema = {"validation", required, .max_rows = 0};
    char *path;
    if (strchr(job->model, '/') || *job->model == '.')
        return import_fail(import, "application: \"%s\" is not the name of a folder",
                           escaped(job->model).text);
    if (asprintf(&path, "%s/%s/validation-%.0f.csv", import->options->with, job->model,
                 job->batch_size) < 0)
        return fail_memory(import->diag);
    struct table *table = table_open((struct table_source){.path = path}, &schema, import->diag);
    bool read = table;
    while (read && table_next(table))
        read = table_number(table, table_column(table, "iteration"), NON_NEGATIVE | REQUIRED,
                            &job->steps);
    read = read && !table_failed(table);
    table_close(table);
    free(path);
    return read;
}

static bool read_job(struct import *import, struct table *table, const int *at, void *context)
{
    (void)context;
    struct imported_job job = new_job();
    job.id = table_text(table, at[NAME]);
    job.model = table_text(table, at[APPLICATION]);
    return table_time(table, at[TIME], NON_NEGATIVE | REQUIRED, &job.submit_time) &&
           table_number(table, at[REPLICAS], POSITIVE | REQUIRED, &job.gpus) &&
           table_number(table, at[BATCH_SIZE], POSITIVE | REQUIRED, &job.batch_size) &&
           (!import->options->with || read_steps(import, &job)) && import_job(import, &job);
}

static bool read_workload(struct import *import)
{
    if (!import->options->with)
        diag_warn(
            import->diag,
            "the jobs have no steps, which simulate needs; give Pollux's traces folder as --with");
    return import_columns(import, NULL, read_job);
}

/* Of the placements with one GPU count and batch size, that on the fewest nodes gives the packed
 * row, and that on the most the spread row. */
struct profile {
    struct intern_table keys;
    struct setting {
        int64_t gpus, batch_size;
        struct measurement {
            int64_t nodes;
            double step_seconds;
        } packed, spread;
    } * settings;
    size_t capacity;
};

/* placements.csv has a digit for each node's GPUs; scalability.csv has the two counts. */
static bool read_size(struct table *table, const int *at, int64_t *nodes, int64_t *gpus)
{
    if (at[PLACEMENT] == NO_COLUMN)
        return ((at[NODES] != NO_COLUMN && at[GPUS] != NO_COLUMN) ||
                table_fail(
                    table, NO_COLUMN,
                    "missing column \"placement\", or \"num_nodes\" and \"num_replicas\"")) &&
               table_integer(table, at[NODES], POSITIVE | REQUIRED, nodes) &&
               table_integer(table, at[GPUS], POSITIVE | REQUIRED, gpus);
    const char *placement = table_text(table, at[PLACEMENT]);
    for (*nodes = *gpus = 0; placement[*nodes] >= '1' && placement[*nodes] <= '9'; ++*nodes)
        *gpus += placement[*nodes] - '0';
    return (*nodes && !placement[*nodes]) ||
           table_fail(table, at[PLACEMENT], "expected digits such as 124, got \"%s\"",
                      escaped(placement).text);
}

static bool read_measurement(struct import *import, struct table *table, const int *at,
                             void *context)
{
    struct profile *profile = context;
    struct measurement measured = {0};
    int64_t key[2] = {1, 1}; /* GPUs, and the batch of each */
    if (!read_size(table, at, &measured.nodes, &key[0]) ||
        !table_integer(table, at[LOCAL_BATCH], POSITIVE | REQUIRED, &key[1]) ||
        !table_number(table, at[STEP_TIME], POSITIVE | REQUIRED, &measured.step_seconds))
        return false;
    size_t known = profile->keys.count;
    if (key[1] > INT32_MAX / key[0] || known == MAX_PROFILE_ROWS)
        return import_fail(import, "past the limit of 2^31 - 1 a batch or 1,000,000 rows");
    uint32_t id = intern(&profile->keys, key, sizeof key);
    if (id == NO_NAME || !array_reserve(profile->settings, profile->capacity, id + 1))
        return fail_memory(import->diag);
    struct setting *setting = &profile->settings[id];
    if (id == known)
        *setting = (struct setting){key[0], key[0] * key[1], measured, measured};
    if (measured.nodes < setting->packed.nodes)
        setting->packed = measured;
    if (measured.nodes > setting->spread.nodes)
        setting->spread = measured;
    import->account->kept++;
    return id == known ||
           import_note(import, "share a GPU count and batch size with another; the placements on "
                               "the fewest and the most nodes are used");
}

static void write_rate(struct import *import, const char *model, const struct setting *setting,
                       bool spread)
{
    struct writer *rows = import->rows;
    write_text(rows, model);
    write_text(rows, import->options->gpu_type ? import->options->gpu_type : "t4");
    write_integer(rows, setting->gpus);
    write_text(rows, spread ? "spread" : "packed");
    write_integer(rows, setting->batch_size);
    write_number(rows, 1 / (spread ? setting->spread : setting->packed).step_seconds);
    write_text(rows, "measured");
    write_end_row(rows);
}

/* Pollux keeps each application's profile in a folder of its name. */
static const char *model_name(struct import *import)
{
    if (import->options->model)
        return import->options->model;
    char *path = arena_text(&import->arena, import->stream->name, strlen(import->stream->name));
    const char *folder = path && strchr(path, '/') ? basename(dirname(path)) : ".";
    const char *model = *folder == '.' || *folder == '/' ? "model" : folder;
    diag_warn(import->diag, "the model is called \"%s\"; --model names it", escaped(model).text);
    return model;
}

static bool read_profile(struct import *import)
{
    static const char header[] =
        "model,gpu_type,num_gpus,placement,batch_size,steps_per_sec,source\n";
    static const char *const sizes[] = {"placement", "num_nodes", "num_replicas", NULL};
    static const struct table_schema schema = {"pollux-profile", profile_columns,
                                               .optional = sizes};
    struct profile profile = {0};
    bool read = import_table(import, &schema, read_measurement, &profile);
    const char *model = read ? model_name(import) : "";
    if (read && !import->options->gpu_type)
        diag_warn(import->diag, "the profile names no GPU, so it is taken to be of a t4, as "
                                "Pollux's own are; --gpu-type names it");
    write_raw(import->rows, header, sizeof header - 1);
    for (size_t i = 0; read && i < profile.keys.count; i++) {
        const struct setting *setting = &profile.settings[i];
        write_rate(import, model, setting, false);
        if (setting->spread.nodes > setting->packed.nodes)
            write_rate(import, model, setting, true);
    }
    intern_table_free(&profile.keys);
    free(profile.settings);
    return read;
}

const struct format pollux_format = {
    "pollux",          "jobs", "a workload of Pollux", workload_columns, .read = read_workload,
    .takes_with = true};
const struct format pollux_profile_format = {"pollux-profile", "throughputs",
                                             "a placements.csv or scalability.csv of Pollux",
                                             profile_columns, .read = read_profile};
