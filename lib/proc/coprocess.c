#include "proc/coprocess.h"

#include "base/arena.h"
#include "proc/clock.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { GRACE_MS = 500 };

/* A socket, since writing to a closed pipe would raise a signal in the whole process. */
bool coprocess_open(struct coprocess *coprocess, const char *const *argv, usec timeout,
                    struct diag *diag)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(diag, "cannot run %s: %s", escaped(argv[0]).text, strerror(errno));
    struct child_spec spec = {
        .argv = argv, .input = ends[1], .output = ends[1], .errors = STDERR_FILENO};
    pid_t child = child_start(&spec, diag);
    close(ends[1]);
    if (child < 0)
        close(ends[0]);
    else
        *coprocess = (struct coprocess){argv[0], diag, child, ends[0], .timeout = timeout};
    return child > 0;
}

static bool ends_soon(const struct coprocess *coprocess, int *status)
{
    for (int waited = 0; waited < GRACE_MS; waited++) {
        if (child_ended(coprocess->child, status))
            return true;
        clock_sleep(SECOND / 1000);
    }
    return false;
}

void coprocess_close(struct coprocess *coprocess)
{
    int status;
    if (coprocess->child <= 1)
        return;
    shutdown(coprocess->socket, SHUT_WR);
    ends_soon(coprocess, &status);
    kill(-coprocess->child, SIGKILL);
    child_reap(coprocess->child);
    close(coprocess->socket);
    mem_free(coprocess->unsent);
    coprocess->child = 0;
}

void coprocess_send(struct coprocess *coprocess, const char *format, ...)
{
    for (size_t room = 128; !coprocess->failed;) {
        va_list arguments;
        coprocess->failed = !array_reserve(coprocess->unsent, coprocess->unsent_capacity,
                                           coprocess->unsent_bytes + room);
        va_start(arguments, format);
        size_t length = coprocess->failed
                            ? 0
                            : (size_t)vsnprintf(coprocess->unsent + coprocess->unsent_bytes, room,
                                                format, arguments);
        va_end(arguments);
        if (length < room) {
            coprocess->unsent_bytes += length;
            return;
        }
        room = length + 1;
    }
}

void coprocess_start_clock(struct coprocess *coprocess)
{
    coprocess->deadline = clock_seconds() + to_seconds(coprocess->timeout);
}

static bool report_gone(const struct coprocess *coprocess)
{
    int status;
    if (!ends_soon(coprocess, &status))
        return fail(coprocess->diag, "%s closed its input or output",
                    escaped(coprocess->name).text);
    return fail(coprocess->diag, "%s ended before the run did, with %s",
                escaped(coprocess->name).text, status_words(status).text);
}

static bool exchange(struct coprocess *coprocess)
{
    bool has_room = coprocess->received_bytes < MAX_REPLY_BYTES;
    struct pollfd source = {
        coprocess->socket, (short)(has_room * POLLIN | (coprocess->unsent_bytes > 0) * POLLOUT), 0};
    double left = coprocess->deadline - clock_seconds();
    if (left <= 0)
        return fail(coprocess->diag,
                    "%s did not finish its answer within %g s; does it flush its output?",
                    escaped(coprocess->name).text, to_seconds(coprocess->timeout));
    if (poll(&source, 1, (int)fmin(left * 1000 + 1, 1e6)) <= 0)
        return true;
    if (source.revents & POLLOUT) {
        ssize_t sent = send(coprocess->socket, coprocess->unsent, coprocess->unsent_bytes,
                            MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return report_gone(coprocess);
        if (sent > 0)
            memmove(coprocess->unsent, coprocess->unsent + sent,
                    coprocess->unsent_bytes -= (size_t)sent);
    }
    if (!(source.revents & ~POLLOUT))
        return true;
    ssize_t got = recv(coprocess->socket, coprocess->received + coprocess->received_bytes,
                       MAX_REPLY_BYTES - coprocess->received_bytes, 0);
    coprocess->received_bytes += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EINTR) || report_gone(coprocess);
}

char *coprocess_receive(struct coprocess *coprocess)
{
    memmove(coprocess->received, coprocess->received + coprocess->taken,
            coprocess->received_bytes -= coprocess->taken);
    coprocess->taken = 0;
    bool going = !coprocess->failed || fail_memory(coprocess->diag);
    while (going) {
        char *end = memchr(coprocess->received, '\n', coprocess->received_bytes);
        if (end && !coprocess->unsent_bytes) {
            coprocess->taken = (size_t)(end - coprocess->received) + 1;
            *end = '\0';
            return coprocess->received;
        }
        going = end || coprocess->received_bytes < MAX_REPLY_BYTES
                    ? exchange(coprocess)
                    : fail(coprocess->diag, "%s wrote a line of over %d bytes",
                           escaped(coprocess->name).text, MAX_REPLY_BYTES);
    }
    return NULL;
}
