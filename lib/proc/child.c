#include "proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNALLED = 128 };

static size_t count_texts(const char *const *texts)
{
    size_t count = 0;
    while (texts && texts[count])
        count++;
    return count;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && memcmp(*changes, variable, length) == 0)
            return true;
    return false;
}

/* The array is malloc'ed; its texts are borrowed. */
static char **changed_environment(const char *const *changes)
{
    size_t more = count_texts(changes), count = 0;
    size_t ours = more && !**changes ? 0 : count_texts((const char *const *)environ);
    char **all = calloc(ours + more + 1, sizeof *all);
    if (!all)
        return NULL;
    for (size_t i = 0; i < ours; i++)
        if (!is_changed(environ[i], changes))
            all[count++] = environ[i];
    for (size_t i = 0; i < more; i++)
        if (strchr(changes[i], '=') && !is_changed(changes[i], changes + i + 1))
            all[count++] = (char *)changes[i];
    return all;
}

static int plan_files(posix_spawn_file_actions_t *files, const struct child_spec *spec)
{
    int errors = spec->errors ? spec->errors : spec->output;
    int error = spec->input ? posix_spawn_file_actions_adddup2(files, spec->input, 0)
                            : posix_spawn_file_actions_addopen(files, 0, "/dev/null", O_RDONLY, 0);
    if (!error && spec->output)
        error = posix_spawn_file_actions_adddup2(files, spec->output, 1);
    if (!error && errors)
        error = posix_spawn_file_actions_adddup2(files, errors, 2);
    return error;
}

/* A session, and not only a group: a background group that touches our terminal would be stopped.
 */
static void plan_signals(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Goes to the directory, and sets *back to the one that it left. Returns 0 or an errno. We go there
 * ourselves, since posix_spawn cannot before glibc 2.29. */
static int enter_directory(const char *directory, int *back)
{
    *back = open(".", O_PATH | O_CLOEXEC);
    return chdir(directory) ? errno : 0;
}

pid_t child_start(const struct child_spec *spec, struct diag *diag)
{
    const char *const shell[] = {"/bin/sh", "-c", "--", spec->command, NULL};
    const char *const *argv = spec->command ? shell : spec->argv;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    plan_signals(&attributes);
    posix_spawn_file_actions_init(&files);

    pid_t child = -1;
    char **variables = changed_environment(spec->variables);
    int error = variables ? plan_files(&files, spec) : ENOMEM;
    int back = -1;
    if (!error && spec->directory)
        error = enter_directory(spec->directory, &back);
    if (!error)
        error = posix_spawnp(&child, argv[0], &files, &attributes, (char *const *)argv, variables);
    if (back >= 0) {
        (void)!fchdir(back);
        close(back);
    }
    free(variables);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error && spec->directory && access(spec->directory, X_OK) != 0)
        diag_record(diag, FAILURE_INPUT, "cannot enter the working directory %s: %s",
                    escaped(spec->directory).text, strerror(errno));
    else if (error)
        diag_record(diag, FAILURE_INPUT, "cannot run %s: %s", escaped(argv[0]).text,
                    strerror(error));
    return error ? -1 : child;
}

static bool await(pid_t child, int options, int *status)
{
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)child, &info, WEXITED | options) != 0)
        if (errno != EINTR) {
            *status = -1;
            return true;
        }
    if (info.si_pid == 0)
        return false;
    *status = info.si_status + (info.si_code == CLD_EXITED ? 0 : SIGNALLED);
    return true;
}

bool child_ended(pid_t child, int *status)
{
    return await(child, WNOHANG | WNOWAIT, status);
}

int child_reap(pid_t child)
{
    int status = -1;
    await(child, 0, &status);
    return status;
}

struct escaped status_words(int status)
{
    struct escaped words;
    int signal = status - SIGNALLED;
    if (signal > 0 && signal < NSIG)
        snprintf(words.text, sizeof words.text, "signal %d (%s)", signal, strsignal(signal));
    else
        snprintf(words.text, sizeof words.text, "exit status %d", status);
    return words;
}
