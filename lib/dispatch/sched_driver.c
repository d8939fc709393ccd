#include "dispatch/sched_driver.h"

#include <stdlib.h>

#define RATE_TOLERANCE 0.1

static void warn_once(void *context, const char *text)
{
    struct dispatch_driver *driver = context;
    size_t known = driver->warnings.count;
    if (intern(&driver->warnings, text, strlen(text)) == known)
        diag_warn(driver->diag, "%s", text);
}

void driver_init(struct dispatch_driver *driver, struct job_store *store,
                 const struct driver_settings *settings)
{
    *driver = (struct dispatch_driver){
        .live = {store, settings, .diag = &driver->sched_diag},
        .diag = store->diag,
        .sched_diag = {.warn = warn_once, .context = driver},
        .now = -TIME_NEVER,
    };
}

void driver_free(struct dispatch_driver *driver)
{
    live_sched_free(&driver->live);
    free(driver->blocked);
    intern_table_free(&driver->warnings);
}

static bool rates_differ(struct dispatch_driver *driver)
{
    const struct job_store *store = driver->live.store;
    const struct throughputs *table = driver->live.open.workload.throughputs;
    if (driver->rates_seen == store->rate_records || !driver->live.sched)
        return false;
    driver->rates_seen = store->rate_records;
    for (size_t i = 0; i < store->rate_count; i++) {
        const struct measured_rate *rate = &store->rates[i].rate;
        struct rate_query query = {throughputs_model(table, rate->model),
                                   throughputs_type(table, rate->type), rate->gpus,
                                   rate->batch_size, rate->spread};
        double used = 0;
        throughputs_rate(table, query, &used);
        if (store->rates[i].of_model && fabs(rate->steps_per_sec - used) > RATE_TOLERANCE * used)
            return true;
    }
    return false;
}

static bool a_job_was_withdrawn(const struct dispatch_driver *driver)
{
    const struct live_sched *live = &driver->live;
    for (size_t i = driver->ends_seen; i < live->store->ended_count; i++)
        if (!live_sched_running(live, live->store->ended[i]))
            return true;
    return false;
}

/* Brings the scheduler's workload up to date with the store. */
static bool update_workload(struct dispatch_driver *driver, usec now)
{
    struct live_sched *live = &driver->live;
    const struct sched_config *config = &live->settings->sched;
    bool new_jobs = live->job_count < live->store->count, new_rates = rates_differ(driver);
    bool whole_trace = policy_needs_trace(config->policy) || placer_needs_trace(config->placer);
    bool restart = !live->sched
                       ? new_jobs
                       : whole_trace && (new_jobs || new_rates || a_job_was_withdrawn(driver));
    if (!array_reserve(driver->blocked, driver->blocked_capacity, live->store->count))
        return fail_memory(live->diag);
    if (!restart && new_jobs && !live_sched_add_jobs(live))
        return false;
    if (!restart && !new_rates)
        return true;
    driver->now = usec_max(driver->now + 1, now - 1);
    driver->next_order = 0;
    driver->blocked_count = 0;
    return restart ? live_sched_restart(live, driver->now)
                   : live_sched_update_rates(live, driver->now);
}

/* Submits the job, or rejects it, or adds it to the blocked. */
static bool release(struct dispatch_driver *driver, uint32_t job)
{
    struct job_store *store = driver->live.store;
    const struct job_record *record = &store->jobs[job];
    bool blocked = false;
    if (record->ended || driver->live.jobs[job].submitted)
        return true;
    for (size_t i = 0; i < record->after_count; i++) {
        const struct job_record *before = &store->jobs[record->after[i]];
        blocked |= !before->ended;
        if (before->ended && before->outcome.status != STATUS_DONE) {
            warn_once(driver, "jobs that come after one that was not done are rejected");
            return job_store_end(store, driver->now, job, STATUS_REJECTED, -1);
        }
    }
    if (blocked)
        driver->blocked[driver->blocked_count++] = job;
    driver->changed |= !blocked;
    return blocked || live_sched_submit(&driver->live, job);
}

static uint32_t next_job(const struct dispatch_driver *driver)
{
    return driver->live.store_jobs[driver->live.open.workload.by_submit[driver->next_order]];
}

static usec next_arrival(const struct dispatch_driver *driver)
{
    return driver->next_order < driver->live.open.jobs.count
               ? driver->live.store->jobs[next_job(driver)].submit_time
               : TIME_NEVER;
}

usec driver_next(const struct dispatch_driver *driver)
{
    const struct sched *sched = driver->live.sched;
    return usec_min(next_arrival(driver), sched ? sched_next_wake(sched) : TIME_NEVER);
}

/* No job arrives after `real_now`, since one that is added later may have that submit time. */
static bool take_instant(struct dispatch_driver *driver, usec real_now)
{
    struct live_sched *live = &driver->live;
    const struct job_store *store = live->store;
    size_t blocked = driver->ends_seen < store->ended_count ? driver->blocked_count : 0;
    sched_advance(live->sched, driver->now);
    while (driver->ends_seen < store->ended_count) {
        uint32_t job = store->ended[driver->ends_seen++];
        driver->changed |= live->jobs[job].job != NULL;
        if (!live_sched_end(live, job))
            return false;
    }
    driver->blocked_count -= blocked;
    for (size_t i = 0; i < blocked; i++)
        if (!release(driver, driver->blocked[i]))
            return false;
    for (; next_arrival(driver) <= usec_min(driver->now, real_now); driver->next_order++)
        if (!release(driver, next_job(driver)))
            return false;
    if (!driver->changed && sched_next_wake(live->sched) > driver->now)
        return true;
    driver->changed = false;
    return sched_decide(live->sched) && !live->diag->failure;
}

/* Timers and arrivals are taken at their own times, as in a simulation. An end that is noticed
 * together with one of them comes first. */
bool driver_step(struct dispatch_driver *driver, usec now)
{
    const struct job_store *store = driver->live.store;
    bool ok = update_workload(driver, now);
    if (!driver->live.sched)
        driver->ends_seen = store->ended_count;
    while (ok && (driver_next(driver) <= now || driver->ends_seen < store->ended_count)) {
        driver->now = usec_max(driver->now + 1, usec_min(driver_next(driver), now));
        ok = take_instant(driver, now);
    }
    if (driver->sched_diag.failure)
        diag_record(driver->diag, driver->sched_diag.failure, "%s", driver->sched_diag.error);
    return ok;
}
