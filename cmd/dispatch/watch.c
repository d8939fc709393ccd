/* --status, --wait and --tail, which read the journal and change nothing. */
#include "modes.h"

#include "../cli/display.h"

#include "dispatch/status.h"
#include "proc/clock.h"
#include "table/output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { POLL_PAUSE = 50000, REASONS_SECONDS = 2 };

struct watch {
    struct cli *cli;
    struct state_dir dir;
    struct job_store store;
    bool attended; /* a dispatcher was running at the start */
};

static void watch_open(struct watch *watch, struct cli *cli)
{
    watch->cli = cli;
    cli_check(cli, state_dir_open(&watch->dir, cli_required(cli, "state"), false, &cli->diag));
    watch->attended = state_dir_lock(&watch->dir, &(struct diag){0}) != LOCK_TAKEN;
    state_dir_unlock(&watch->dir);
    cli_check(cli, job_store_open(&watch->store, &watch->dir, &cli->diag));
    if (!watch->attended && watch->store.ended_count < watch->store.count)
        diag_warn(&cli->diag, DIAG_NOTE "no dispatcher is running");
    inbox_warn_undelivered(&watch->dir, &cli->diag);
}

static int watch_close(struct watch *watch, int status)
{
    job_store_close(&watch->store);
    state_dir_close(&watch->dir);
    cli_end(watch->cli);
    return status;
}

static void await_records(struct watch *watch)
{
    clock_sleep(POLL_PAUSE);
    cli_check(watch->cli, journal_read_new(&watch->store.journal));
}

static bool is_past(void *deadline)
{
    return clock_seconds() > *(double *)deadline;
}

/* The table is worth having without the reasons, so a dispatcher that is stuck is no failure. */
static const char *ask_for_reasons(struct watch *watch)
{
    struct cli *cli = watch->cli;
    bool any_waits = false;
    for (size_t job = 0; job < watch->store.count; job++)
        any_waits |= job_record_waits(&watch->store.jobs[job]);
    if (!watch->attended || !any_waits)
        return "";
    double deadline = clock_seconds() + REASONS_SECONDS;
    struct client_request request = {ASK_REASONS, "", {"", "", 0}, is_past, &deadline};
    struct client_answer answer;
    bool answered = inbox_ask(&watch->dir, &request, &answer, &(struct diag){0});
    if (!answered)
        diag_warn(&cli->diag, DIAG_NOTE "the dispatcher did not say why jobs wait");
    const char *reasons = answered && answer.texts.length
                              ? arena_text(&cli->arena, answer.texts.at, answer.texts.length)
                              : "";
    watch->attended = !answer.unattended;
    inbox_close_answer(&watch->dir, &answer, true);
    cli_check(cli, reasons && journal_read_new(&watch->store.journal));
    return reasons;
}

int show_status(struct cli *cli)
{
    struct watch watch;
    struct display display;
    watch_open(&watch, cli);
    const char *reasons = ask_for_reasons(&watch);
    display_open(&display, cli, NULL, false);
    status_write(display.writer, &watch.store, &watch.dir,
                 (struct status_options){watch.attended, reasons,
                                         display.aligned && !cli_given(cli, "columns")});
    display_close(&display, cli, 2);
    return watch_close(&watch, 0);
}

static uint32_t find_job(struct watch *watch, const char *id)
{
    uint32_t job = intern_find(&watch->store.ids, id, strlen(id));
    cli_check(watch->cli, job != NO_NAME ||
                              fail(&watch->cli->diag, "there is no job \"%s\"", escaped(id).text));
    return job;
}

/* The exit status that stands for a job that has ended. */
static int exit_status_of(struct watch *watch, uint32_t job)
{
    const struct job_record *record = &watch->store.jobs[job];
    if (record->outcome.status == STATUS_DONE)
        return 0;
    diag_warn(&watch->cli->diag, "job \"%s\" has the status %s", escaped(record->id).text,
              status_of_job(record, true));
    return record->outcome.exit_status > 0 ? record->outcome.exit_status : 1;
}

static int wait_for_all(struct watch *watch)
{
    int status = 0;
    while (watch->store.ended_count < watch->store.count)
        await_records(watch);
    for (uint32_t job = 0; !status && job < watch->store.count; job++)
        status = exit_status_of(watch, job);
    return status;
}

int wait_for_jobs(struct cli *cli)
{
    struct watch watch;
    size_t count;
    int status = 0;
    const char *const *ids = cli_texts(cli, "wait", &count);
    watch_open(&watch, cli);
    for (size_t i = 0; i < count; i++)
        find_job(&watch, ids[i]);
    for (size_t i = 0; i < count; i++) {
        uint32_t job = find_job(&watch, ids[i]);
        while (!watch.store.jobs[job].ended)
            await_records(&watch);
        int own = exit_status_of(&watch, job);
        status = status ? status : own;
    }
    return watch_close(&watch, count ? status : wait_for_all(&watch));
}

/* Prints the log from `*offset` on. It does not exist until the job starts. */
static void print_new_output(struct cli *cli, const char *path, off_t *offset)
{
    char bytes[1 << 16];
    int log = open(path, O_RDONLY | O_CLOEXEC);
    if (log < 0) {
        cli_check(cli, errno == ENOENT || fail(&cli->diag, "%s: %s", path, strerror(errno)));
        return;
    }
    for (ssize_t length; (length = pread(log, bytes, sizeof bytes, *offset)) > 0; *offset += length)
        cli_check(cli, write_all(STDOUT_FILENO, bytes, (size_t)length) ||
                           fail(&cli->diag, "stdout: %s", strerror(errno)));
    close(log);
}

int tail_job(struct cli *cli)
{
    struct watch watch;
    watch_open(&watch, cli);
    const char *id = cli_text(cli, "tail");
    uint32_t job = find_job(&watch, id);
    struct path log = job_log_path(&watch.dir, job_file_name(id, job).text, 0);
    for (off_t offset = 0;; await_records(&watch)) {
        print_new_output(cli, log.text, &offset);
        if (watch.store.jobs[job].ended)
            return watch_close(&watch, exit_status_of(&watch, job));
    }
}
