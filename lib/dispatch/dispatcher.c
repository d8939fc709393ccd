#include "dispatch/dispatcher.h"

#include "dispatch/inbox.h"
#include "dispatch/sched_driver.h"
#include "dispatch/tasks.h"

#include <stdlib.h>
#include <unistd.h>

/* After a crash, a job is credited with its GPUs up to the last record. */
#define ALIVE_EVERY (30 * SECOND)
/* A watch sees no change that another machine makes to a shared folder. */
#define INBOX_EVERY SECOND

enum { AGENTS, INTERRUPT, STREAM, INBOX, SOURCE_COUNT };

struct loop {
    const struct dispatcher *dispatcher;
    struct dispatch_driver driver;
    struct tasks tasks;
    struct pollfd sources[SOURCE_COUNT];
    int ready; /* node agents that have answered */
    usec inbox_served;
    size_t rates_saved;
};

static bool read_replies(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct job_store *store = dispatcher->store;
    struct message reply;
    const char *text;
    for (int rank; (rank = agent_links_take(dispatcher->links, &reply, &text)) >= 0;) {
        if (reply.kind == REPLY_ERROR || reply.kind == REPLY_GONE)
            return fail(store->diag, "on %s: %s", dispatcher->machines->by_rank[rank].host,
                        *text ? text : "the process that starts the jobs has died");
        if (reply.kind == REPLY_READY)
            loop->ready++;
        else if (!tasks_handle_reply(&loop->tasks, reply, job_store_now(store)))
            return false;
    }
    return true;
}

static bool ask_all(struct loop *loop, struct message request, const char *texts)
{
    struct agent_links *links = loop->dispatcher->links;
    for (int rank = 0; rank < links->ranks->count; rank++)
        agent_links_queue(links, rank, request, texts);
    agent_links_send(links);
    for (loop->ready = 0; loop->ready < links->ranks->count && !loop->sources[INTERRUPT].revents;) {
        agent_links_wait(links, loop->sources, INTERRUPT + 1, 1);
        if (!read_replies(loop))
            return false;
    }
    return true;
}

static bool clear_machines(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct bytes texts = {0};
    bytes_add_text(&texts, dispatcher->dir->path);
    bytes_add_text(&texts, dispatcher->step_pattern ? dispatcher->step_pattern : "");
    struct message request = {REQUEST_CLEAR, 0, 0, (uint32_t)texts.length,
                              to_seconds(dispatcher->grace)};
    bool cleared = texts.failed ? fail_memory(dispatcher->store->diag)
                                : ask_all(loop, request, texts.at) &&
                                      ask_all(loop, (struct message){.kind = REQUEST_LOCK}, NULL);
    free(texts.at);
    return cleared;
}

static bool save_rates(struct loop *loop)
{
    static const char header[] =
        "model,gpu_type,num_gpus,placement,batch_size,steps_per_sec,source";
    const struct job_store *store = loop->dispatcher->store;
    if (loop->rates_saved == store->rate_records)
        return true;
    loop->rates_saved = store->rate_records;
    struct writer *out =
        writer_open(state_dir_path(loop->dispatcher->dir, "throughputs.csv").text, store->diag);
    if (!out)
        return false;
    write_cells(out, header, strlen(header));
    write_end_row(out);
    for (size_t i = 0; i < store->rate_count; i++) {
        const struct measured_rate *rate = &store->rates[i].rate;
        write_text(out, rate->model);
        write_text(out, rate->type);
        write_number(out, rate->gpus);
        write_text(out, rate->spread ? "spread" : "packed");
        write_decimal(out, rate->batch_size ? (double)rate->batch_size : NAN, 0);
        write_number(out, rate->steps_per_sec);
        write_text(out, "measured");
        write_end_row(out);
    }
    return writer_close(out);
}

static bool take_requests(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    const struct bind_settings *settings = &dispatcher->settings.bind;
    usec now = job_store_now(dispatcher->store);
    if (loop->sources[STREAM].revents &&
        !job_stream_read(dispatcher->stream, dispatcher->store, settings))
        return false;
    loop->sources[STREAM].fd = dispatcher->stream->file;
    if (!loop->sources[INBOX].revents && now < loop->inbox_served + INBOX_EVERY)
        return true;
    for (char events[4096]; read(loop->sources[INBOX].fd, events, sizeof events) > 0;)
        ;
    loop->inbox_served = now;
    return inbox_serve(dispatcher->dir, dispatcher->store, &loop->driver.live) && save_rates(loop);
}

static bool act(struct loop *loop)
{
    struct job_store *store = loop->dispatcher->store;
    usec now = job_store_now(store);
    if (!tasks_time_out(&loop->tasks, now))
        return false;
    do /* a job that cannot be started ends at once */
        if (!driver_step(&loop->driver, now) ||
            !tasks_follow(&loop->tasks, &loop->driver.live, now))
            return false;
    while (loop->driver.ends_seen < store->end_count);
    if (loop->tasks.count && now >= store->last_time + ALIVE_EVERY &&
        !journal_end(job_store_begin(store, "alive", now)))
        return false;
    if (!journal_sync(&store->journal))
        return false;
    agent_links_send(loop->dispatcher->links);
    return true;
}

static bool is_over(const struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    const struct job_store *store = dispatcher->store;
    return !dispatcher->keep_running && dispatcher->stream->file < 0 && !loop->tasks.count &&
           (store->ended_count == store->count || driver_is_stalled(&loop->driver));
}

static bool run(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct job_store *store = dispatcher->store;
    if (!job_store_stop_all(store, store->last_time) || !journal_sync(&store->journal) ||
        !clear_machines(loop) || !job_store_start_clock(store))
        return false;
    while (!loop->sources[INTERRUPT].revents) {
        if (!take_requests(loop) || !act(loop))
            return false;
        if (is_over(loop))
            break;
        usec wake = usec_min(driver_next(&loop->driver), loop->inbox_served + INBOX_EVERY);
        wake = usec_min(wake, tasks_next_timeout(&loop->tasks));
        agent_links_wait(dispatcher->links, loop->sources, SOURCE_COUNT,
                         to_seconds(wake - job_store_now(store)));
        if (!read_replies(loop))
            return false;
    }
    if (loop->driver.live.sched)
        sched_finish(loop->driver.live.sched);
    return job_store_stop_all(store, job_store_now(store)) && journal_sync(&store->journal) &&
           save_rates(loop);
}

bool dispatcher_run(const struct dispatcher *dispatcher)
{
    struct job_store *store = dispatcher->store;
    struct loop loop = {
        dispatcher,
        .tasks = {store, dispatcher->dir, dispatcher->machines, dispatcher->settings.bind.cluster,
                  dispatcher->links, dispatcher->retries, .pause = dispatcher->settings.jobs_stay},
        .sources = {[INTERRUPT] = {dispatcher->interrupt, POLLIN, 0},
                    [STREAM] = {dispatcher->stream->file, POLLIN, 0},
                    [INBOX] = {inbox_watch(dispatcher->dir), POLLIN, 0}},
        .inbox_served = -TIME_NEVER,
    };
    driver_init(&loop.driver, store, &dispatcher->settings);
    bool ok = run(&loop);
    agent_links_stop(dispatcher->links);
    if (loop.sources[INBOX].fd >= 0)
        close(loop.sources[INBOX].fd);
    driver_free(&loop.driver);
    tasks_free(&loop.tasks);
    return ok;
}
