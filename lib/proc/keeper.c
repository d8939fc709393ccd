#include "proc/keeper.h"

#include "proc/clock.h"
#include "proc/family.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_STARTED = 127, PAUSE_MS = 20, STOP_MS = 2, STOP_TRIES = 50 };

struct ward {
    pid_t command;
    int status;
    int signals; /* a signalfd */
    bool paused; /* it has had SIGSTOP */
};

/* A copy of another keeper's line, or of a pipe, would hold it open. */
static void close_all_but(int first, int line, int lock)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && file >= first && file != line && file != lock &&
            file != dirfd(folder))
            close(file);
    }
    closedir(folder);
}

/* Whether any child is left. Every orphan becomes our child, so none means no descendant. */
static bool reap(struct ward *ward)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == ward->command) {
            ward->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            ward->command = 0;
        }
    return ended == 0;
}

static enum keeper_word hear(int line)
{
    char word;
    ssize_t length = recv(line, &word, 1, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return KEEPER_SILENT;
    return length > 0 ? (enum keeper_word)word : KEEPER_END;
}

static void say(int line, enum keeper_word word)
{
    send(line, &(char){(char)word}, 1, MSG_NOSIGNAL);
}

/* Waits for an order or for a child's end. SIGTERM is an order too. */
static enum keeper_word await_news(const struct ward *ward, int line, int milliseconds)
{
    struct pollfd sources[] = {{ward->signals, POLLIN, 0}, {line, POLLIN, 0}};
    struct signalfd_siginfo news = {.ssi_signo = SIGCHLD};
    poll(sources, 2, ward->signals < 0 ? PAUSE_MS : milliseconds);
    if ((sources[0].revents && read(ward->signals, &news, sizeof news) < 0) ||
        news.ssi_signo != SIGCHLD)
        return KEEPER_END;
    return sources[1].revents ? hear(line) : KEEPER_SILENT;
}

/* A parent in vfork cannot stop until its child goes on, so a long try ends with SIGCONT. */
static bool try_to_stop(int tries)
{
    struct census census = family_signal(getpid(), tries % STOP_TRIES ? SIGSTOP : SIGCONT);
    return tries % STOP_TRIES && census.stopped == census.alive;
}

static void obey(struct ward *ward, int line)
{
    for (int tries = 0; reap(ward) && ward->command > 0;) {
        enum keeper_word word = await_news(ward, line, tries ? STOP_MS : -1);
        if (word == KEEPER_END || word == KEEPER_DISMISS)
            return;
        ward->paused |= word == KEEPER_PAUSE;
        if (word == KEEPER_RESUME)
            family_signal(getpid(), SIGCONT);
        tries = word == KEEPER_SILENT ? tries + (tries > 0) : word == KEEPER_PAUSE;
        if (tries && try_to_stop(tries)) {
            say(line, KEEPER_PAUSE);
            tries = 0;
        }
    }
}

/* A shell blocks signals while it forks, so its first child can miss the one that kills it. */
static void end_family(struct ward *ward, usec grace)
{
    if (!reap(ward))
        return;
    struct census census = family_signal(getpid(), SIGTERM);
    if (census.stopped || ward->paused)
        family_signal(getpid(), SIGCONT);
    double deadline = clock_seconds() + to_seconds(grace);
    for (bool was_alone = ward->command > 0 && census.alive == 1; reap(ward);) {
        if (was_alone && !ward->command) {
            family_signal(getpid(), SIGTERM);
            was_alone = false;
        }
        if (clock_seconds() >= deadline)
            family_signal(getpid(), SIGKILL);
        await_news(ward, -1, PAUSE_MS);
    }
}

/* Returns the command's status, once nothing of it is left. */
static int see_through(pid_t command, int signals, int line, usec grace)
{
    struct ward ward = {command, NOT_STARTED, signals, false};
    obey(&ward, line);
    reap(&ward);
    if (ward.command <= 0)
        say(line, KEEPER_EXITED);
    end_family(&ward, grace);
    return ward.status;
}

static int open_signals(void)
{
    sigset_t heeded;
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGCHLD);
    sigaddset(&heeded, SIGTERM);
    return signalfd(-1, &heeded, SFD_CLOEXEC);
}

/* It first sends why the command could not start, or an empty text. */
static int keep_one(const struct child_spec *spec, usec grace, int lock, int line)
{
    struct diag diag = {0};
    pid_t command = child_start(spec, &diag);
    close_all_but(0, line, lock);
    send(line, diag.error, strlen(diag.error) + 1, MSG_NOSIGNAL);
    return see_through(command, open_signals(), line, grace);
}

/* Orders that crossed the end of the last command are dropped. */
static int keep_many(usec grace, int lock, int line)
{
    close_all_but(STDERR_FILENO + 1, line, lock);
    const struct ward idle = {.signals = open_signals()};
    for (enum keeper_word word; (word = await_news(&idle, line, -1)) != KEEPER_END;) {
        struct child_spec spec;
        struct diag diag = {0};
        if (word != KEEPER_RUN)
            continue;
        if (!errand_receive(line, &spec))
            return NOT_STARTED;
        pid_t command = child_start(&spec, &diag);
        if (command < 0)
            dprintf(spec.output, "%s: %s\n", program_invocation_short_name, diag.error);
        errand_free(&spec);
        int status = see_through(command, idle.signals, line, grace);
        say(line, KEEPER_IDLE);
        send(line, &status, sizeof status, MSG_NOSIGNAL);
    }
    return 0;
}

static bool hear_start(struct keeper *keeper, struct diag *diag)
{
    char error[sizeof diag->error] = "the process that should run the command died";
    while (recv(keeper->line, error, sizeof error, 0) < 0 && errno == EINTR)
        ;
    if (!error[0])
        return true;
    keeper_end(keeper);
    return fail(diag, "%s", error);
}

/* Without a spec, it is hired. */
static bool fork_keeper(struct keeper *keeper, const struct child_spec *spec, usec grace, int lock,
                        struct diag *diag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(diag, "cannot start a process: %s", strerror(errno));

    /* The keeper must never run our handlers, nor die of the Ctrl-C that kills us. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *keeper = (struct keeper){fork(), ends[0]};
    if (keeper->id == 0) {
        close(ends[0]);
        setsid();
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_NAME, "keeper");
        signal(SIGCHLD, SIG_DFL);
        _exit(spec ? keep_one(spec, grace, lock, ends[1]) : keep_many(grace, lock, ends[1]));
    }
    int error = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (keeper->id > 0)
        return true;
    close(keeper->line);
    return fail(diag, "cannot start a process: %s", strerror(error));
}

bool keeper_start(struct keeper *keeper, const struct child_spec *spec, usec grace, int lock,
                  struct diag *diag)
{
    return fork_keeper(keeper, spec, grace, lock, diag) && hear_start(keeper, diag);
}

bool keeper_hire(struct keeper *keeper, usec grace, int lock, struct diag *diag)
{
    return fork_keeper(keeper, NULL, grace, lock, diag);
}

bool keeper_run(const struct keeper *keeper, struct errand errand)
{
    say(keeper->line, KEEPER_RUN);
    return errand_send(keeper->line, errand);
}

int keeper_status(const struct keeper *keeper)
{
    int status = -1;
    TEMP_FAILURE_RETRY(recv(keeper->line, &status, sizeof status, 0));
    return status;
}

void keeper_tell(const struct keeper *keeper, enum keeper_word word)
{
    if (word == KEEPER_END)
        shutdown(keeper->line, SHUT_WR);
    else
        say(keeper->line, word);
}

enum keeper_word keeper_hear(const struct keeper *keeper)
{
    return hear(keeper->line);
}

int keeper_end(struct keeper *keeper)
{
    close(keeper->line);
    keeper->line = -1;
    return child_reap(keeper->id);
}
