#include "work.h"

#include "../cli/progress.h"

#include <string.h>

#define NO_POINT SIZE_MAX

/* A rank's first report has no point; each asks for another. */
struct report {
    size_t point;
    struct record record;
};

struct order {
    size_t point; /* NO_POINT: stop */
    uint64_t key;
};

struct run_queue {
    struct work *work;
    struct progress progress;
    pthread_mutex_t lock;
};

/* What an outside program decides depends on files that no fingerprint covers. */
static bool is_repeatable(const struct work *work, size_t point)
{
    return strcmp(sweep_point(work->sweep, point).policy->spec.name, "external") != 0;
}

/* Files the report and gives the next point. The last go first: lists usually end with the highest
 * loads, and no long run should begin when the others are nearly done. */
static size_t exchange(struct run_queue *queue, const struct report *report)
{
    struct work *work = queue->work;
    pthread_mutex_lock(&queue->lock);
    if (report->point != NO_POINT) {
        work->records[report->point] = report->record;
        if (work->journal && !*report->record.error && is_repeatable(work, report->point) &&
            !sweep_journal_keep(work->journal, work->keys[report->point], &report->record,
                                &work->cli->diag)) {
            progress_clear(&queue->progress);
            cli_die(work->cli);
        }
        progress_add(&queue->progress, 1);
    }
    size_t point = work->missing_count ? work->missing[--work->missing_count] : NO_POINT;
    pthread_mutex_unlock(&queue->lock);
    return point;
}

static void *compute_points(void *context)
{
    struct run_queue *queue = context;
    struct report report = {.point = NO_POINT};
    while ((report.point = exchange(queue, &report)) != NO_POINT)
        sweep_compute(queue->work->sweep, report.point, &report.record);
    return NULL;
}

static void answer_ranks(struct run_queue *queue)
{
    for (int working = queue->work->ranks->count - 1; working > 0;) {
        struct report report;
        int rank = mpi_group_receive(&report, sizeof report);
        struct order order = {.point = exchange(queue, &report)};
        if (order.point == NO_POINT)
            working--;
        else
            order.key = queue->work->keys[order.point];
        ranks_send(rank, &order, sizeof order);
    }
}

void work_lead(struct work *work, int threads)
{
    struct run_queue queue = {.work = work, .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t total = sweep_point_count(work->sweep);
    progress_start(&queue.progress, "sweep", "runs", total - work->missing_count, total);
    pthread_t *workers = arena_array(&work->cli->arena, pthread_t, (size_t)threads);
    cli_check(work->cli, workers);
    int started = 0;
    while (started < threads && !pthread_create(&workers[started], NULL, compute_points, &queue))
        started++;
    answer_ranks(&queue);
    if (!started)
        compute_points(&queue);
    while (started)
        pthread_join(workers[--started], NULL);
    progress_clear(&queue.progress);
}

void work_serve(const struct work *work)
{
    struct report report = {.point = NO_POINT};
    for (struct order order;; report.point = order.point) {
        ranks_send(0, &report, sizeof report);
        mpi_group_receive(&order, sizeof order);
        if (order.point == NO_POINT)
            return;
        cli_check(work->cli,
                  (order.point < sweep_point_count(work->sweep) &&
                   order.key == work->keys[order.point]) ||
                      fail(&work->cli->diag,
                           "rank %d differs from rank 0 in its build of sweep, its arguments, or a "
                           "file that an option names",
                           work->ranks->rank));
        sweep_compute(work->sweep, order.point, &report.record);
    }
}
