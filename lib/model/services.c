#include "model/services.h"

#include "base/mask_tree.h"
#include "base/suggest.h"
#include "model/fields.h"
#include "model/workload_parts.h"

#include <stdio.h>
#include <string.h>

#define MAX_REQUEST_RATE 1e12
#define MAX_CONCURRENCY 10000

struct loader {
    struct services *services;
    const struct workload *workload;
    const struct cluster *cluster;
    struct intern_table job_ids; /* numbered by index */
    struct table *table;         /* the one being read */
    const char *settings;        /* the path of the services table, or NULL */
    struct diag *diag;
};

static type_set types_listed(const struct cluster *cluster, const char *list)
{
    type_set types = 0;
    const char *item;
    for (size_t length; next_item(&list, &item, &length);) {
        char name[MAX_TYPE_NAME + 1];
        snprintf(name, sizeof name, "%.*s", (int)length, item);
        types |= cluster_types(cluster, name);
    }
    return types;
}

/* The profile of a job that can never run does not say where the job was meant to run. */
static void confine_as_asked(struct service *service, const struct workload *workload,
                             const struct job_profile *profile)
{
    const struct jobs *jobs = workload->jobs;
    uint32_t names = jobs->requests[profile->id].gpu_types;
    if (names != NO_NAME && !workload->binder->options.ignore_gpu_types)
        service->types = types_listed(workload->cluster, interned_text(&jobs->type_names, names));
    if (profile->reject_reason == REJECT_PARTITION) /* no node is in this one */
        service->partition = (uint32_t)workload->cluster->partitions.count;
}

/* A replica is the job as its row describes it, and completes a request with each step. */
static void take_from_job(struct service *service, const struct workload *workload)
{
    const struct job_spec *spec = &workload->jobs->specs[service->job];
    const struct job_profile *profile = workload_profile(workload, spec);
    service->gpus = profile->demand.gpus ? profile->demand.gpus : 1;
    service->types = profile->demand.types ? profile->demand.types : service->types;
    service->partition = profile->demand.partition;
    if (profile->reject_reason != REJECT_NONE)
        confine_as_asked(service, workload, profile);
    if (profile->steps_per_sec > 0) { /* one rate serves all replicas, so they keep to its types */
        service->replica_rate = profile->steps_per_sec;
        service->types = next_speed_tier(profile, &(int){0});
    }
    if (spec->duration > 0)
        service->end = spec->submit_time + spec->duration;
}

/* The service that the row names, with its defaults if it is new; NULL on an error. */
static struct service *named_service(const struct loader *loader)
{
    struct services *services = loader->services;
    int column = table_column(loader->table, "service");
    uint32_t id;
    if (!field_required(loader->table, column) ||
        !field_name(loader->table, column, &services->names, &id))
        return NULL;
    if (id < services->count)
        return &services->items[id];
    if (id == MAX_SERVICES) {
        table_record(loader->table, column, "more than the limit of 1,000 services");
        return NULL;
    }
    if (!array_reserve(services->items, services->capacity, services->count + 1)) {
        (void)fail_memory(loader->diag);
        return NULL;
    }
    services->items[services->count++] = (struct service){
        .name = interned_text(&services->names, id),
        .job = intern_find(&loader->job_ids, table_text(loader->table, column),
                           table_text_length(loader->table, column)),
        .end = TIME_NONE,
        .gpus = 1,
        .types = UINT64_MAX >> (MAX_TYPES - loader->cluster->type_count),
        .partition = NO_NAME,
        .replica_rate = 10,
        .concurrency = 1,
        .latency_target = SECOND,
        .target_share = 0.95,
        .startup_time = 120 * SECOND,
        .scale_down_delay = 300 * SECOND,
        .min_replicas = 1,
        .max_replicas = MAX_GPUS,
    };
    if (services->items[id].job != NO_NAME)
        take_from_job(&services->items[id], loader->workload);
    return &services->items[id];
}

static bool read_rate(struct table *table, const char *name, unsigned rule, double *rate)
{
    int column = table_column(table, name);
    return table_number(table, column, rule | REQUIRED, rate) &&
           (*rate <= MAX_REQUEST_RATE || table_fail(table, column, "it is past the limit of 1e12"));
}

static bool read_length(struct table *table, const char *name, unsigned rule, usec *length)
{
    return table_duration(table, table_column(table, name), rule, length);
}

static bool read_types(const struct loader *loader, struct service *service)
{
    int column = table_column(loader->table, "gpu_types");
    const char *cell = table_text(loader->table, column);
    if (table_is_missing(loader->table, column))
        return true;
    service->types = types_listed(loader->cluster, cell);
    return service->types ||
           table_fail(loader->table, column, "the cluster has no \"%s\"", escaped(cell).text);
}

static bool read_partition(const struct loader *loader, struct service *service)
{
    int column = table_column(loader->table, "partition");
    const char *name = table_text(loader->table, column);
    if (table_is_missing(loader->table, column))
        return true;
    service->partition = intern_find(&loader->cluster->partitions, name, strlen(name));
    return service->partition != NO_NAME ||
           table_fail(loader->table, column, "the cluster has no \"%s\"", escaped(name).text);
}

static bool read_target(const struct loader *loader, struct service *service)
{
    struct table *table = loader->table;
    int column = table_column(table, "target_share");
    if (!read_rate(table, "replica_rate", POSITIVE, &service->replica_rate) ||
        !field_count(table, "concurrency", POSITIVE, MAX_CONCURRENCY, &service->concurrency) ||
        !read_length(table, "latency_target", POSITIVE | REQUIRED, &service->latency_target) ||
        !table_number(table, column, POSITIVE, &service->target_share))
        return false;
    if (service->target_share >= 1)
        return table_fail(table, column, "expected a share below 1, such as 0.99");
    if (service_best_share(service) <= service->target_share)
        diag_warn(loader->diag,
                  "%s:%zu: latency_target: a request takes %.3g s on average, so only %.3g%% meet "
                  "the target even without waiting; replicas are sized for target_share of those",
                  table_name(table), table_line(table), service_seconds(service),
                  100 * service_best_share(service));
    return true;
}

static bool read_scaling(struct table *table, struct service *service)
{
    if (!read_length(table, "startup_time", NON_NEGATIVE, &service->startup_time) ||
        !read_length(table, "scale_down_delay", NON_NEGATIVE, &service->scale_down_delay) ||
        !read_length(table, "lead_time", NON_NEGATIVE, &service->lead_time) ||
        !field_count(table, "min_replicas", NON_NEGATIVE, MAX_GPUS, &service->min_replicas) ||
        !field_count(table, "max_replicas", POSITIVE, MAX_GPUS, &service->max_replicas))
        return false;
    return service->min_replicas <= service->max_replicas ||
           table_fail(table, table_column(table, "min_replicas"), "it is above max_replicas");
}

static bool read_settings_row(const struct loader *loader)
{
    struct table *table = loader->table;
    struct service *service = named_service(loader);
    if (!service)
        return false;
    if (service->line)
        return table_fail(table, table_column(table, "service"), "\"%s\" has a row on line %zu",
                          escaped(service->name).text, service->line);
    service->line = table_line(table);
    if (!field_count(table, "num_gpus", POSITIVE, MAX_GPUS, &service->gpus) ||
        !read_types(loader, service) || !read_partition(loader, service) ||
        !read_target(loader, service) || !read_scaling(table, service) ||
        !read_length(table, "period", POSITIVE, &service->period) ||
        !table_time(table, table_column(table, "end_time"), NON_NEGATIVE, &service->end))
        return false;
    return !service->period || service->end != TIME_NONE ||
           table_fail(table, table_column(table, "period"),
                      "demand that repeats needs an end_time");
}

static bool refuse_unknown(const struct loader *loader, const struct service *service)
{
    struct suggestion suggestion = {.typed = service->name};
    for (const struct service *known = loader->services->items; known < service; known++)
        suggestion_offer(&suggestion, known->name);
    return table_fail(loader->table, table_column(loader->table, "service"),
                      "%s has no row for \"%s\"; did you mean \"%s\"?", loader->settings,
                      escaped(service->name).text,
                      escaped(suggestion.nearest ? suggestion.nearest : "").text);
}

static bool read_demand_row(const struct loader *loader)
{
    struct table *table = loader->table;
    struct service *service = named_service(loader);
    usec time = 0;
    double rate = 0;
    return service &&
           (service->line || service->job != NO_NAME || !loader->settings ||
            refuse_unknown(loader, service)) &&
           table_time(table, table_column(table, "time"), NON_NEGATIVE | REQUIRED, &time) &&
           read_rate(table, "requests_per_sec", NON_NEGATIVE, &rate) &&
           (curve_add(&service->requests, time, rate, table_line(table)) ||
            fail_memory(loader->diag));
}

static bool read_table(struct loader *loader, struct table_source source,
                       const struct table_schema *schema, bool (*read_row)(const struct loader *))
{
    struct table *table = loader->table = table_open(source, schema, loader->diag);
    if (!table)
        return false;
    size_t rows = 0;
    while (table_next(table) && read_row(loader))
        rows++;
    bool read = !loader->diag->failure &&
                (rows || fail(loader->diag, "%s: the table has no rows", table_name(table)));
    table_close(table);
    return read;
}

/* The last row holds for as long as the one before it, so 24 hourly rows are a day. */
static usec natural_end(const struct curve *requests)
{
    const struct curve_step *last = &requests->steps[requests->count - 1];
    if (requests->count == 1)
        return last->time + DAY;
    return last->value > 0 ? 2 * last->time - last[-1].time : last->time;
}

static bool set_life(const struct loader *loader, struct service *service, const char *demand)
{
    struct curve *requests = &service->requests;
    if (!requests->count)
        return fail(loader->diag, "%s:%zu: service: %s has no row for \"%s\"", loader->settings,
                    service->line, demand, escaped(service->name).text);
    if (!curve_finish(requests, service->period, demand, "requests_per_sec", loader->diag))
        return false;
    service->start = service->job == NO_NAME
                         ? requests->steps->time
                         : loader->workload->jobs->specs[service->job].submit_time;
    if (service->end == TIME_NONE) {
        service->end = usec_max(natural_end(requests), service->start + 1);
        return true;
    }
    usec life = service->end - service->start;
    return (life > 0 && life <= MAX_SPAN) ||
           fail(loader->diag,
                "%s:%zu: end_time: expected a time within 100 years after the service's start",
                loader->settings, service->line);
}

/* A service ends when the job in whose place it runs is cancelled. */
static bool end_at_cancellation(const struct loader *loader, struct service *service)
{
    const struct jobs *jobs = loader->workload->jobs;
    int column = jobs_column(jobs, "cancel_time");
    if (service->job == NO_NAME || column == NO_COLUMN)
        return true;
    const struct job_spec *spec = &jobs->specs[service->job];
    char *cell = mem_alloc(job_cell_bytes(spec));
    if (!cell)
        return fail_memory(loader->diag);
    service->end = usec_min(service->end, job_cancel_time(jobs, spec, column, cell));
    mem_free(cell);
    return true;
}

static bool set_lives(const struct loader *loader, const char *demand)
{
    const struct services *services = loader->services;
    double steps = 0;
    for (struct service *at = services->items; at < services->items + services->count; at++) {
        if (!set_life(loader, at, demand) || !end_at_cancellation(loader, at))
            return false;
        usec period = at->requests.period;
        steps += (double)at->requests.count *
                 (period ? (double)(at->end - at->start) / (double)period : 1);
        if (steps > MAX_CURVE_ROWS && period)
            return fail(loader->diag,
                        "%s:%zu: period: the repeats pass the limit of 5,000,000 rows of demand",
                        loader->settings, at->line);
    }
    return true;
}

static void warn_of_other_clock(const struct services *services, const struct workload *workload,
                                const char *demand, struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    for (const struct service *at = services->items;
         jobs->count && at < services->items + services->count; at++)
        if (at->end < jobs->specs[workload->by_submit[0]].submit_time ||
            at->requests.steps->time >
                jobs->specs[workload->by_submit[jobs->count - 1]].submit_time + 365 * DAY) {
            diag_warn(diag,
                      "%s: service \"%s\" ends before the first job or begins long after the last; "
                      "its times must be on the clock of submit_time",
                      demand, escaped(at->name).text);
            return;
        }
}

static void warn_of_defaults(const struct services *services, struct diag *diag)
{
    for (const struct service *at = services->items; at < services->items + services->count; at++)
        if (!at->line) {
            diag_warn(diag,
                      "without --services for \"%s\", a replica of %d GPU%s is taken to complete "
                      "%.4g requests a second, with a target of 1 s for 95%% of them",
                      escaped(at->name).text, at->gpus, at->gpus == 1 ? "" : "s", at->replica_rate);
            return;
        }
}

/* A service runs at its own times, so it can neither wait for a job nor be waited for. */
static bool check_dependencies(const struct services *services, const struct jobs *jobs,
                               struct diag *diag)
{
    for (size_t j = 0; jobs->after && j < jobs->count; j++)
        for (uint32_t link = jobs->after_start[j]; link < jobs->after_start[j + 1]; link++) {
            const struct job_spec *spec = &jobs->specs[j];
            const struct job_spec *service =
                services_have_job(services, spec) ? spec : &jobs->specs[jobs->after[link]];
            if (services_have_job(services, service))
                return fail(diag,
                            "%s:%u: after: \"%s\" is a service of --demand, which can neither wait "
                            "for a job nor be waited for",
                            jobs->source, spec->line, escaped(job_id(service)).text);
        }
    return true;
}

static bool index_jobs(struct loader *loader)
{
    const struct jobs *jobs = loader->workload->jobs;
    for (size_t j = 0; j < jobs->count; j++) {
        const char *id = job_id(&jobs->specs[j]);
        if (intern(&loader->job_ids, id, strlen(id)) == NO_NAME)
            return fail_memory(loader->diag);
    }
    return true;
}

bool services_read(struct services *services, struct table_source demand,
                   struct table_source settings, const struct workload *workload, struct diag *diag)
{
    static const char *const demand_columns[] = {"service", "time", "requests_per_sec", NULL};
    static const char *const required[] = {"service", "replica_rate", "latency_target", NULL};
    static const char *const optional[] = {"num_gpus",
                                           "gpu_types",
                                           "partition",
                                           "concurrency",
                                           "target_share",
                                           "scale_down_delay",
                                           "lead_time",
                                           "startup_time",
                                           "min_replicas",
                                           "max_replicas",
                                           "period",
                                           "end_time",
                                           NULL};
    static const struct table_schema demand_schema = {"demand", demand_columns,
                                                      .max_rows = MAX_CURVE_ROWS};
    static const struct table_schema settings_schema = {"services", required, MAX_SERVICES,
                                                        .optional = optional};
    *services = (struct services){0};
    struct loader loader = {services, workload, workload->cluster, .settings = settings.path,
                            .diag = diag};
    bool read =
        index_jobs(&loader) &&
        (!settings.path || read_table(&loader, settings, &settings_schema, read_settings_row)) &&
        read_table(&loader, demand, &demand_schema, read_demand_row) &&
        set_lives(&loader, demand.path) && check_dependencies(services, workload->jobs, diag);
    intern_table_free(&loader.job_ids);
    if (read) {
        warn_of_other_clock(services, workload, demand.path, diag);
        warn_of_defaults(services, diag);
    }
    return read;
}

bool services_have_job(const struct services *services, const struct job_spec *spec)
{
    uint32_t id =
        services ? intern_find(&services->names, job_id(spec), strlen(job_id(spec))) : NO_NAME;
    return id != NO_NAME && services->items[id].job == spec->index;
}

void services_free(struct services *services)
{
    for (size_t i = 0; i < services->count; i++)
        curve_free(&services->items[i].requests);
    mem_free(services->items);
    intern_table_free(&services->names);
    *services = (struct services){0};
}
