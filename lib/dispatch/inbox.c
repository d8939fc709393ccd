/* A request has up to four files:
 *
 *     NAME.client   locked by the client for as long as it lives
 *     NAME.ask      the kind, the argument and the table's name, each with a NUL, and then the text
 *     NAME.taken    the same file, once the server has begun; it can no longer be withdrawn
 *     NAME.answer   NUL-terminated texts, each after a letter that says what it is
 */
#include "dispatch/inbox.h"

#include "base/texts.h"
#include "dispatch/environment.h"
#include "dispatch/job_control.h"
#include "dispatch/status.h"
#include "dispatch/submit.h"
#include "proc/clock.h"
#include "table/slurp.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ANSWER_ERROR = 'e',
    ANSWER_WARNING = 'w',
    ANSWER_ID = 'i',
    ANSWER_REASONS = 'r',
    WAIT = 5000
};

static struct path path_of(const struct state_dir *dir, const char *name, const char *suffix)
{
    char file[NAME_MAX + 16];
    snprintf(file, sizeof file, "inbox/%.200s%s", name, suffix);
    return state_dir_path(dir, file);
}

static bool exists(const struct state_dir *dir, const char *name, const char *suffix)
{
    return access(path_of(dir, name, suffix).text, F_OK) == 0;
}

static bool client_is_dead(const struct state_dir *dir, const char *name)
{
    int file = open(path_of(dir, name, ".client").text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool dead = flock(file, LOCK_SH | LOCK_NB) == 0;
    close(file);
    return dead;
}

static bool put_file(const char *path, struct bytes *content, struct diag *diag)
{
    struct writer *out = content->failed ? NULL : writer_open(path, diag);
    if (out)
        write_raw(out, content->at ? content->at : "", content->length);
    free(content->at);
    return out ? writer_close(out) : fail_memory(diag);
}

static void add_answer(struct bytes *answer, char kind, const char *text)
{
    bytes_add(answer, &kind, 1);
    bytes_add_text(answer, text);
}

static void add_warning(void *answer, const char *text)
{
    add_answer(answer, ANSWER_WARNING, text);
}

static void submit_once(struct job_store *store, const struct submission *submission,
                        const struct bind_settings *settings, struct bytes *answer,
                        struct diag *diag)
{
    const char *name = submission->request;
    bool repeated = intern_find(&store->requests, name, strlen(name)) != NO_NAME;
    size_t first = repeated ? 0 : store->count;
    if (!repeated && !submit_to_store(store, submission, settings, diag))
        return;
    uint32_t request = intern_find(&store->requests, name, strlen(name));
    for (size_t job = first; job < store->count; job++)
        if (store->jobs[job].request == request)
            add_answer(answer, ANSWER_ID, store->jobs[job].id);
}

static void carry_out(struct job_store *store, const struct live_sched *live, const char *name,
                      struct table_source file, struct bytes *answer, struct diag *diag)
{
    const struct bind_settings *settings = live ? &live->settings->bind : NULL;
    const char *texts[5] = {file.text}, *end = file.text + file.text_bytes;
    for (int i = 1; i < 5; i++)
        texts[i] = texts[i - 1] < end ? next_text(texts[i - 1]) : end + 1;
    char kind = *texts[0];
    const char *text = texts[kind == ASK_SUBMIT_COMMAND ? 4 : 3];
    size_t length = (size_t)(end - text);
    if (text > end) {
        (void)fail(diag, "%s: this is no request", file.path);
    } else if (kind == ASK_SUBMIT_TABLE || kind == ASK_SUBMIT_COMMAND) {
        struct submission submission = {{texts[2], text, length},
                                        texts[1],
                                        name,
                                        .command = kind == ASK_SUBMIT_COMMAND ? texts[3] : NULL};
        submit_once(store, &submission, settings, answer, diag);
    } else if (kind != ASK_REASONS) {
        struct job_control control = {(enum job_action)kind, text, length, texts[1]};
        (void)!job_control_apply(store, &control, settings, diag);
    } else if (live) {
        bytes_add(answer, &(char){ANSWER_REASONS}, 1);
        status_encode_reasons(live, answer);
    }
}

/* False if the request has been withdrawn, or its client is dead. */
static bool take(const struct state_dir *dir, const char *name)
{
    struct path asked = path_of(dir, name, ".ask");
    if (!client_is_dead(dir, name))
        return rename(asked.text, path_of(dir, name, ".taken").text) == 0;
    if (unlink(asked.text) == 0)
        environment_remove(dir, name);
    return false;
}

static bool serve(const struct state_dir *dir, struct job_store *store,
                  const struct live_sched *live, const char *name)
{
    struct bytes answer = {0};
    struct diag diag = {.warn = add_warning, .context = &answer};
    struct path taken = path_of(dir, name, ".taken");
    struct table_source file;
    struct arena arena = {0};
    if (!exists(dir, name, ".taken") && !take(dir, name))
        return true;
    if (slurp(&file, taken.text, &arena, &diag))
        carry_out(store, live, name, file, &answer, &diag);
    arena_free(&arena);
    if (diag.failure) {
        add_answer(&answer, ANSWER_ERROR, diag.error);
        environment_remove(dir, name);
    }
    if (store->diag->failure || !journal_sync(&store->journal)) {
        free(answer.at);
        return false;
    }
    return put_file(path_of(dir, name, ".answer").text, &answer, store->diag) &&
           (unlink(taken.text) == 0 || errno == ENOENT ||
            fail(store->diag, "%s: %s", taken.text, strerror(errno)));
}

static bool has_suffix(const struct dirent *entry, const char *suffix)
{
    const char *own = strchr(entry->d_name, '.');
    return own && !strcmp(own, suffix);
}

static int is_request(const struct dirent *entry)
{
    return has_suffix(entry, ".ask") || has_suffix(entry, ".taken");
}

static int is_client(const struct dirent *entry)
{
    return has_suffix(entry, ".client");
}

bool inbox_serve(const struct state_dir *dir, struct job_store *store,
                 const struct live_sched *live)
{
    struct dirent **entries = NULL;
    int count = scandir(state_dir_path(dir, "inbox").text, &entries, is_request, alphasort);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        entries[i]->d_name[strcspn(entries[i]->d_name, ".")] = '\0';
        ok = ok && serve(dir, store, live, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

int inbox_watch(const struct state_dir *dir)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch >= 0)
        inotify_add_watch(watch, state_dir_path(dir, "inbox").text, IN_CREATE | IN_MOVED_TO);
    return watch;
}

static bool serve_alone(struct state_dir *dir, bool *unattended, struct diag *diag)
{
    enum lock_result lock = state_dir_lock(dir, diag);
    if (lock != LOCK_TAKEN) {
        clock_sleep(WAIT);
        return lock == LOCK_BUSY;
    }
    struct job_store store;
    *unattended = true;
    bool served = job_store_open(&store, dir, diag) &&
                  job_store_stop_all(&store, store.last_time) && inbox_serve(dir, &store, NULL);
    job_store_close(&store);
    state_dir_unlock(dir);
    return served;
}

/* Only the texts of the kind `wanted` go to `texts`. */
static bool read_answer(const char *path, char wanted, struct bytes *texts, struct diag *diag)
{
    struct table_source answer = {0};
    struct arena arena = {0};
    bool ok = slurp(&answer, path, &arena, diag);
    for (const char *at = answer.text; ok && at < answer.text + answer.text_bytes;
         at = next_text(at)) {
        if (*at == wanted)
            bytes_add_text(texts, at + 1);
        else if (*at == ANSWER_WARNING)
            diag_warn(diag, "%s", at + 1);
        else if (*at == ANSWER_ERROR)
            ok = fail(diag, "%s", at + 1);
    }
    arena_free(&arena);
    return ok && (!texts->failed || fail_memory(diag));
}

static bool post(const struct state_dir *dir, const struct client_request *request,
                 struct client_answer *answer, struct diag *diag)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(answer->name, sizeof answer->name, "%012jd%09ld-%d", (intmax_t)now.tv_sec, now.tv_nsec,
             (int)getpid());
    struct path client = path_of(dir, answer->name, ".client");
    answer->lock = open(client.text, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (answer->lock < 0 || flock(answer->lock, LOCK_EX) != 0)
        return fail(diag, "%s: %s", client.text, strerror(errno));
    if (request->kind == ASK_SUBMIT_COMMAND && !environment_save(dir, answer->name, diag))
        return false;
    struct bytes content = {0};
    bytes_add_text(&content, (char[]){request->kind, '\0'});
    bytes_add_text(&content, request->argument);
    bytes_add_text(&content, request->source.path);
    bytes_add(&content, request->source.text, request->source.text_bytes);
    return put_file(path_of(dir, answer->name, ".ask").text, &content, diag);
}

/* A request that changes nothing can be given up even after it has been taken. */
static bool await_answer(struct state_dir *dir, const struct client_request *request,
                         struct client_answer *answer, struct diag *diag)
{
    while (!exists(dir, answer->name, ".answer")) {
        if (request->gives_up(request->context) &&
            (unlink(path_of(dir, answer->name, ".ask").text) == 0 || request->kind == ASK_REASONS))
            return fail(diag, "interrupted; nothing was changed");
        if (!serve_alone(dir, &answer->unattended, diag))
            return false;
    }
    return true;
}

bool inbox_ask(struct state_dir *dir, const struct client_request *request,
               struct client_answer *answer, struct diag *diag)
{
    *answer = (struct client_answer){.lock = -1};
    if (post(dir, request, answer, diag) && await_answer(dir, request, answer, diag))
        return read_answer(path_of(dir, answer->name, ".answer").text,
                           request->kind == ASK_REASONS ? ANSWER_REASONS : ANSWER_ID,
                           &answer->texts, diag);
    unlink(path_of(dir, answer->name, ".ask").text);
    if (unlink(path_of(dir, answer->name, ".taken").text) != 0 &&
        !exists(dir, answer->name, ".answer"))
        environment_remove(dir, answer->name);
    return false;
}

static void remove_files(const struct state_dir *dir, const char *name)
{
    unlink(path_of(dir, name, ".answer").text);
    unlink(path_of(dir, name, ".client").text);
}

void inbox_close_answer(const struct state_dir *dir, struct client_answer *answer, bool delivered)
{
    if (delivered)
        remove_files(dir, answer->name);
    if (answer->lock >= 0)
        close(answer->lock);
    free(answer->texts.at);
}

static void warn_of_answer(const struct state_dir *dir, const char *name, struct diag *diag)
{
    struct bytes ids = {0};
    size_t count = 0;
    if (read_answer(path_of(dir, name, ".answer").text, ANSWER_ID, &ids, &(struct diag){0}))
        for (size_t at = 0; at < ids.length; at += strlen(ids.at + at) + 1)
            count++;
    if (count)
        diag_warn(diag, "an earlier --submit was killed after it had queued %zu %s \"%s\"", count,
                  count > 1 ? "jobs, from" : "job,", escaped(ids.at).text);
    free(ids.at);
}

void inbox_warn_undelivered(const struct state_dir *dir, struct diag *diag)
{
    struct dirent **entries = NULL;
    int count = scandir(state_dir_path(dir, "inbox").text, &entries, is_client, alphasort);
    for (int i = 0; i < count; i++) {
        char *name = entries[i]->d_name;
        name[strcspn(name, ".")] = '\0';
        if (client_is_dead(dir, name) && !exists(dir, name, ".ask") &&
            !exists(dir, name, ".taken")) {
            warn_of_answer(dir, name, diag);
            remove_files(dir, name);
        }
        free(entries[i]);
    }
    free(entries);
}
