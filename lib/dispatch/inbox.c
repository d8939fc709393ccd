/* NAME.ask holds the kind, the directory and the table's name, each with a NUL, and then the text.
 * NAME.answer holds texts, each after a letter for what it is. */
#include "dispatch/inbox.h"

#include "base/texts.h"
#include "proc/clock.h"
#include "table/slurp.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { ANSWER_ERROR = 'e', ANSWER_WARNING = 'w', ANSWER_ID = 'i', WAIT = 5000 };

static struct path path_of(const struct state_dir *dir, const char *name, const char *suffix)
{
    char file[NAME_MAX + 16];
    snprintf(file, sizeof file, "inbox/%.200s%s", name, suffix);
    return state_dir_path(dir, file);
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

static bool cancel(struct job_store *store, struct table_source ids, struct diag *diag)
{
    for (int pass = 0; pass < 2; pass++)
        for (const char *id = ids.text; id < ids.text + ids.text_bytes; id = next_text(id)) {
            uint32_t job = intern_find(&store->ids, id, strlen(id));
            if (job == NO_NAME)
                return fail(diag, "--cancel: there is no job \"%s\"", escaped(id).text);
            if (pass && store->jobs[job].ended)
                diag_warn(diag, "job \"%s\" has ended already", escaped(id).text);
            else if (pass &&
                     !job_store_end(store, job_store_now(store), job, STATUS_UNFINISHED, -1))
                return false;
        }
    return true;
}

static void carry_out(struct job_store *store, const struct bind_settings *settings,
                      const char *name, struct table_source file, struct diag *diag)
{
    const char *texts[4] = {file.text}, *end = file.text + file.text_bytes;
    for (int i = 1; i < 4; i++)
        texts[i] = texts[i - 1] < end ? next_text(texts[i - 1]) : end + 1;
    struct table_source source = {texts[2], texts[3], (size_t)(end - texts[3])};
    if (texts[3] > end)
        (void)fail(diag, "%s: this is no request", file.path);
    else if (*texts[0] == CLIENT_CANCEL)
        cancel(store, source, diag);
    else if (intern_find(&store->requests, name, strlen(name)) == NO_NAME)
        (void)!submit_to_store(store, &(struct submission){source, texts[1], name, false, false},
                               settings, diag);
}

static bool serve(const struct state_dir *dir, struct job_store *store,
                  const struct bind_settings *settings, const char *name)
{
    struct bytes answer = {0};
    struct diag diag = {.warn = add_warning, .context = &answer};
    struct path asked = path_of(dir, name, ".ask");
    struct table_source file;
    struct arena arena = {0};
    size_t first = store->count;
    if (slurp(&file, asked.text, &arena, &diag))
        carry_out(store, settings, name, file, &diag);
    arena_free(&arena);
    if (diag.failure)
        add_answer(&answer, ANSWER_ERROR, diag.error);
    for (size_t job = first; job < store->count; job++)
        add_answer(&answer, ANSWER_ID, store->jobs[job].id);
    if (store->diag->failure || !journal_sync(&store->journal)) {
        free(answer.at);
        return false;
    }
    return put_file(path_of(dir, name, ".answer").text, &answer, store->diag) &&
           (unlink(asked.text) == 0 || fail(store->diag, "%s: %s", asked.text, strerror(errno)));
}

static int is_request(const struct dirent *entry)
{
    const char *suffix = strchr(entry->d_name, '.');
    return suffix && !strcmp(suffix, ".ask");
}

bool inbox_serve(const struct state_dir *dir, struct job_store *store,
                 const struct bind_settings *settings)
{
    struct dirent **entries = NULL;
    int count = scandir(state_dir_path(dir, "inbox").text, &entries, is_request, alphasort);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        entries[i]->d_name[strcspn(entries[i]->d_name, ".")] = '\0';
        ok = ok && serve(dir, store, settings, entries[i]->d_name);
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

static bool read_answer(const char *path, struct bytes *ids, struct diag *diag)
{
    struct table_source answer = {0};
    struct arena arena = {0};
    bool ok = slurp(&answer, path, &arena, diag);
    unlink(path);
    for (const char *at = answer.text; ok && at < answer.text + answer.text_bytes;
         at = next_text(at)) {
        if (*at == ANSWER_ID)
            bytes_add_text(ids, at + 1);
        else if (*at == ANSWER_WARNING)
            diag_warn(diag, "%s", at + 1);
        else
            ok = fail(diag, "%s", at + 1);
    }
    arena_free(&arena);
    return ok;
}

bool inbox_ask(struct state_dir *dir, const struct client_request *request, struct bytes *ids,
               bool *unattended, struct diag *diag)
{
    struct timespec now;
    char name[64];
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "%012jd%09ld-%d", (intmax_t)now.tv_sec, now.tv_nsec, (int)getpid());
    struct bytes content = {0};
    bytes_add_text(&content, (char[]){(char)request->kind, '\0'});
    bytes_add_text(&content, request->directory);
    bytes_add_text(&content, request->source.path);
    bytes_add(&content, request->source.text, request->source.text_bytes);
    struct path asked = path_of(dir, name, ".ask"), answered = path_of(dir, name, ".answer");
    bool ok = put_file(asked.text, &content, diag);
    while (ok && access(answered.text, F_OK) != 0)
        ok = serve_alone(dir, unattended, diag);
    if (!ok)
        unlink(asked.text);
    return ok && read_answer(answered.text, ids, diag);
}
