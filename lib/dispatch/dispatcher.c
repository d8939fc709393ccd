#include "dispatch/dispatcher.h"

#include "dispatch/decider.h"
#include "dispatch/inbox.h"
#include "dispatch/tasks.h"

#include <stdlib.h>
#include <unistd.h>

/* After a crash, a job is credited with its GPUs up to the last record. */
#define ALIVE_EVERY (30 * SECOND)
/* A watch sees no change that another machine makes to a shared folder. */
#define INBOX_EVERY SECOND

enum { CREW, INTERRUPT, FEED, INBOX, SOURCE_COUNT };

struct loop {
    const struct dispatcher *dispatcher;
    struct decider decider;
    struct tasks tasks;
    struct pollfd sources[SOURCE_COUNT];
    int ready; /* wardens that have answered */
    usec inbox_served;
    size_t rates_saved;
};

static bool hear_crew(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct ledger *ledger = dispatcher->ledger;
    struct message news;
    const char *text;
    for (int rank; (rank = crew_take(dispatcher->crew, &news, &text)) >= 0;) {
        if (news.kind == NEWS_TROUBLE || news.kind == NEWS_GONE)
            return fail(ledger->diag, "on %s: %s", dispatcher->machines->by_rank[rank].host,
                        *text ? text : "the process that starts the jobs has died");
        if (news.kind == NEWS_READY)
            loop->ready++;
        else if (!tasks_hear(&loop->tasks, news, ledger_now(ledger)))
            return false;
    }
    return true;
}

static bool ask_all(struct loop *loop, struct message order, const char *texts)
{
    struct crew *crew = loop->dispatcher->crew;
    for (int rank = 0; rank < crew->ranks->count; rank++)
        crew_order(crew, rank, order, texts);
    crew_send(crew);
    for (loop->ready = 0; loop->ready < crew->ranks->count && !loop->sources[INTERRUPT].revents;) {
        crew_wait(crew, loop->sources, INTERRUPT + 1, 1);
        if (!hear_crew(loop))
            return false;
    }
    return true;
}

static bool clear_machines(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct bytes texts = {0};
    bytes_add_text(&texts, dispatcher->folder->path);
    bytes_add_text(&texts, dispatcher->step_pattern ? dispatcher->step_pattern : "");
    struct message order = {ORDER_CLEAR, 0, 0, (uint32_t)texts.length,
                            to_seconds(dispatcher->grace)};
    bool cleared = texts.failed ? fail_memory(dispatcher->ledger->diag)
                                : ask_all(loop, order, texts.at) &&
                                      ask_all(loop, (struct message){.kind = ORDER_HOLD}, NULL);
    free(texts.at);
    return cleared;
}

static bool save_rates(struct loop *loop)
{
    static const char header[] =
        "model,gpu_type,num_gpus,placement,batch_size,steps_per_sec,source";
    const struct ledger *ledger = loop->dispatcher->ledger;
    if (loop->rates_saved == ledger->rate_records)
        return true;
    loop->rates_saved = ledger->rate_records;
    struct writer *out =
        writer_open(folder_path(loop->dispatcher->folder, "throughputs.csv").text, ledger->diag);
    if (!out)
        return false;
    write_cells(out, header, strlen(header));
    write_end_row(out);
    for (size_t i = 0; i < ledger->rate_count; i++) {
        const struct measured_rate *rate = &ledger->rates[i].rate;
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
    const struct site_terms *terms = &dispatcher->terms.site;
    usec now = ledger_now(dispatcher->ledger);
    if (loop->sources[FEED].revents && !feed_read(dispatcher->feed, dispatcher->ledger, terms))
        return false;
    loop->sources[FEED].fd = dispatcher->feed->file;
    if (!loop->sources[INBOX].revents && now < loop->inbox_served + INBOX_EVERY)
        return true;
    for (char events[4096]; read(loop->sources[INBOX].fd, events, sizeof events) > 0;)
        ;
    loop->inbox_served = now;
    return inbox_serve(dispatcher->folder, dispatcher->ledger, terms) && save_rates(loop);
}

static bool act(struct loop *loop)
{
    struct ledger *ledger = loop->dispatcher->ledger;
    usec now = ledger_now(ledger);
    if (!decider_step(&loop->decider, now) || !tasks_follow(&loop->tasks, loop->decider.stage, now))
        return false;
    if (loop->tasks.count && now >= ledger->last_time + ALIVE_EVERY &&
        !journal_end(ledger_begin(ledger, "alive", now)))
        return false;
    if (!journal_sync(&ledger->journal))
        return false;
    crew_send(loop->dispatcher->crew);
    return true;
}

static bool is_over(const struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    const struct ledger *ledger = dispatcher->ledger;
    return !dispatcher->keep_running && dispatcher->feed->file < 0 && !loop->tasks.count &&
           (ledger->ended_count == ledger->count || decider_next(&loop->decider) == TIME_NEVER);
}

static bool run(struct loop *loop)
{
    const struct dispatcher *dispatcher = loop->dispatcher;
    struct ledger *ledger = dispatcher->ledger;
    if (!ledger_stop_all(ledger, ledger->last_time) || !journal_sync(&ledger->journal) ||
        !clear_machines(loop) || !ledger_start_clock(ledger))
        return false;
    while (!loop->sources[INTERRUPT].revents) {
        if (!take_requests(loop) || !act(loop))
            return false;
        if (is_over(loop))
            break;
        usec wake = usec_min(decider_next(&loop->decider), loop->inbox_served + INBOX_EVERY);
        crew_wait(dispatcher->crew, loop->sources, SOURCE_COUNT,
                  to_seconds(wake - ledger_now(ledger)));
        if (!hear_crew(loop))
            return false;
    }
    if (loop->decider.stage && loop->decider.stage->sched)
        sched_finish(loop->decider.stage->sched);
    return ledger_stop_all(ledger, ledger_now(ledger)) && journal_sync(&ledger->journal) &&
           save_rates(loop);
}

bool dispatcher_run(const struct dispatcher *dispatcher)
{
    struct ledger *ledger = dispatcher->ledger;
    struct loop loop = {
        dispatcher,
        {ledger, &dispatcher->terms, ledger->diag, .now = -TIME_NEVER},
        {ledger, dispatcher->folder, dispatcher->machines, dispatcher->terms.site.cluster,
         dispatcher->crew, dispatcher->retries, .pause = dispatcher->terms.jobs_stay},
        {[INTERRUPT] = {dispatcher->interrupt, POLLIN, 0},
         [FEED] = {dispatcher->feed->file, POLLIN, 0},
         [INBOX] = {inbox_watch(dispatcher->folder), POLLIN, 0}},
        .inbox_served = -TIME_NEVER,
    };
    bool ok = run(&loop);
    crew_dismiss(dispatcher->crew);
    if (loop.sources[INBOX].fd >= 0)
        close(loop.sources[INBOX].fd);
    decider_free(&loop.decider);
    tasks_free(&loop.tasks);
    return ok;
}
