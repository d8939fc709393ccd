#include "proc/supervisor.h"

#include "proc/clock.h"
#include "proc/process_tree.h"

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

struct supervised {
    pid_t command;
    int status;
    int signals; /* a signalfd */
    bool paused; /* it has had SIGSTOP */
};

/* A copy of another supervisor's socket, or of a pipe, would hold it open. */
static void close_all_but(int first, int socket, int lock)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && file >= first && file != socket && file != lock &&
            file != dirfd(folder))
            close(file);
    }
    closedir(folder);
}

/* Whether any child is left. Every orphan becomes our child, so none means no descendant. */
static bool reap(struct supervised *supervised)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        if (ended == supervised->command) {
            supervised->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            supervised->command = 0;
        }
    return ended == 0;
}

static enum supervisor_message receive_message(int socket)
{
    char message;
    ssize_t length = recv(socket, &message, 1, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return SUPERVISOR_NO_MESSAGE;
    return length > 0 ? (enum supervisor_message)message : SUPERVISOR_END;
}

static void send_message(int socket, enum supervisor_message message)
{
    send(socket, &(char){(char)message}, 1, MSG_NOSIGNAL);
}

/* Waits for a request or for a child's end. SIGTERM is a request too. */
static enum supervisor_message await_message(const struct supervised *supervised, int socket,
                                             int milliseconds)
{
    struct pollfd sources[] = {{supervised->signals, POLLIN, 0}, {socket, POLLIN, 0}};
    struct signalfd_siginfo info = {.ssi_signo = SIGCHLD};
    poll(sources, 2, supervised->signals < 0 ? PAUSE_MS : milliseconds);
    if ((sources[0].revents && read(supervised->signals, &info, sizeof info) < 0) ||
        info.ssi_signo != SIGCHLD)
        return SUPERVISOR_END;
    return sources[1].revents ? receive_message(socket) : SUPERVISOR_NO_MESSAGE;
}

/* A parent in vfork cannot stop until its child goes on, so a long try ends with SIGCONT. */
static bool try_to_stop(int tries)
{
    struct process_counts counts =
        process_tree_signal(getpid(), tries % STOP_TRIES ? SIGSTOP : SIGCONT);
    return tries % STOP_TRIES && counts.stopped == counts.alive;
}

static void handle_requests(struct supervised *supervised, int socket)
{
    for (int tries = 0; reap(supervised) && supervised->command > 0;) {
        enum supervisor_message message = await_message(supervised, socket, tries ? STOP_MS : -1);
        if (message == SUPERVISOR_END || message == SUPERVISOR_STOP)
            return;
        supervised->paused |= message == SUPERVISOR_PAUSE;
        if (message == SUPERVISOR_RESUME)
            process_tree_signal(getpid(), SIGCONT);
        tries =
            message == SUPERVISOR_NO_MESSAGE ? tries + (tries > 0) : message == SUPERVISOR_PAUSE;
        if (tries && try_to_stop(tries)) {
            send_message(socket, SUPERVISOR_PAUSE);
            tries = 0;
        }
    }
}

static void end_process_tree(struct supervised *supervised, usec grace)
{
    struct termination termination = {0};
    double deadline = clock_seconds() + to_seconds(grace);
    while (reap(supervised)) {
        if (termination_step(&termination, supervised->command > 0 ? supervised->command : 0) ||
            supervised->paused)
            process_tree_signal(getpid(), SIGCONT);
        supervised->paused = false;
        if (clock_seconds() >= deadline)
            process_tree_signal(getpid(), SIGKILL);
        await_message(supervised, -1, PAUSE_MS);
    }
    free(termination.asked);
}

/* Returns the command's status, once nothing of it is left. */
static int supervise(pid_t command, int signals, int socket, usec grace)
{
    struct supervised supervised = {command, NOT_STARTED, signals, false};
    handle_requests(&supervised, socket);
    reap(&supervised);
    if (supervised.command <= 0)
        send_message(socket, SUPERVISOR_EXITED);
    end_process_tree(&supervised, grace);
    return supervised.status;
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
static int supervise_one(const struct child_spec *spec, usec grace, int lock, int socket)
{
    struct diag diag = {0};
    pid_t command = child_start(spec, &diag);
    close_all_but(0, socket, lock);
    send(socket, diag.error, strlen(diag.error) + 1, MSG_NOSIGNAL);
    return supervise(command, open_signals(), socket, grace);
}

/* Requests that crossed the end of the last command are dropped. */
static int supervise_many(usec grace, int lock, int socket)
{
    close_all_but(STDERR_FILENO + 1, socket, lock);
    const struct supervised idle = {.signals = open_signals()};
    for (enum supervisor_message message;
         (message = await_message(&idle, socket, -1)) != SUPERVISOR_END;) {
        struct child_spec spec;
        struct diag diag = {0};
        if (message != SUPERVISOR_RUN)
            continue;
        if (!exec_request_receive(socket, &spec))
            return NOT_STARTED;
        pid_t command = child_start(&spec, &diag);
        if (command < 0)
            dprintf(spec.output, "%s: %s\n", program_invocation_short_name, diag.error);
        exec_request_free(&spec);
        int status = supervise(command, idle.signals, socket, grace);
        send_message(socket, SUPERVISOR_IDLE);
        send(socket, &status, sizeof status, MSG_NOSIGNAL);
    }
    return 0;
}

static bool await_start(struct supervisor *supervisor, struct diag *diag)
{
    char error[sizeof diag->error] = "the process that should run the command died";
    while (recv(supervisor->socket, error, sizeof error, 0) < 0 && errno == EINTR)
        ;
    if (!error[0])
        return true;
    supervisor_end(supervisor);
    return fail(diag, "%s", error);
}

/* Without a spec, the supervisor is reusable. */
static bool fork_supervisor(struct supervisor *supervisor, const struct child_spec *spec,
                            usec grace, int lock, struct diag *diag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(diag, "cannot start a process: %s", strerror(errno));

    /* The supervisor must never run our handlers, nor die of the Ctrl-C that kills us. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *supervisor = (struct supervisor){fork(), ends[0]};
    if (supervisor->id == 0) {
        close(ends[0]);
        setsid();
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        prctl(PR_SET_NAME, "supervisor");
        signal(SIGCHLD, SIG_DFL);
        _exit(spec ? supervise_one(spec, grace, lock, ends[1])
                   : supervise_many(grace, lock, ends[1]));
    }
    int error = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (supervisor->id > 0)
        return true;
    close(supervisor->socket);
    return fail(diag, "cannot start a process: %s", strerror(error));
}

bool supervisor_start(struct supervisor *supervisor, const struct child_spec *spec, usec grace,
                      int lock, struct diag *diag)
{
    return fork_supervisor(supervisor, spec, grace, lock, diag) && await_start(supervisor, diag);
}

bool supervisor_spawn(struct supervisor *supervisor, usec grace, int lock, struct diag *diag)
{
    return fork_supervisor(supervisor, NULL, grace, lock, diag);
}

bool supervisor_run(const struct supervisor *supervisor, struct exec_request exec_request)
{
    send_message(supervisor->socket, SUPERVISOR_RUN);
    return exec_request_send(supervisor->socket, exec_request);
}

int supervisor_status(const struct supervisor *supervisor)
{
    int status = -1;
    TEMP_FAILURE_RETRY(recv(supervisor->socket, &status, sizeof status, 0));
    return status;
}

void supervisor_send(const struct supervisor *supervisor, enum supervisor_message message)
{
    if (message == SUPERVISOR_END)
        shutdown(supervisor->socket, SHUT_WR);
    else
        send_message(supervisor->socket, message);
}

enum supervisor_message supervisor_receive(const struct supervisor *supervisor)
{
    return receive_message(supervisor->socket);
}

int supervisor_end(struct supervisor *supervisor)
{
    close(supervisor->socket);
    supervisor->socket = -1;
    return child_reap(supervisor->id);
}
