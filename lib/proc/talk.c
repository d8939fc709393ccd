#include "proc/talk.h"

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
bool talk_open(struct talk *talk, const char *const *argv, usec patience, struct diag *diag)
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
        *talk = (struct talk){argv[0], diag, child, ends[0], .patience = patience};
    return child > 0;
}

static bool ends_soon(const struct talk *talk, int *status)
{
    for (int waited = 0; waited < GRACE_MS; waited++) {
        if (child_ended(talk->child, status))
            return true;
        clock_sleep(SECOND / 1000);
    }
    return false;
}

void talk_close(struct talk *talk)
{
    int status;
    if (talk->child <= 1)
        return;
    shutdown(talk->socket, SHUT_WR);
    ends_soon(talk, &status);
    kill(-talk->child, SIGKILL);
    child_reap(talk->child);
    close(talk->socket);
    free(talk->said);
    talk->child = 0;
}

void talk_say(struct talk *talk, const char *format, ...)
{
    for (size_t room = 128; !talk->failed;) {
        va_list arguments;
        talk->failed = !array_reserve(talk->said, talk->said_capacity, talk->said_bytes + room);
        va_start(arguments, format);
        size_t length = talk->failed ? 0
                                     : (size_t)vsnprintf(talk->said + talk->said_bytes, room,
                                                         format, arguments);
        va_end(arguments);
        if (length < room) {
            talk->said_bytes += length;
            return;
        }
        room = length + 1;
    }
}

void talk_start_clock(struct talk *talk)
{
    talk->deadline = clock_seconds() + to_seconds(talk->patience);
}

static bool report_gone(const struct talk *talk)
{
    int status;
    if (!ends_soon(talk, &status))
        return fail(talk->diag, "%s closed its input or output", escaped(talk->name).text);
    return fail(talk->diag, "%s ended before the run did, with %s", escaped(talk->name).text,
                status_words(status).text);
}

static bool exchange(struct talk *talk)
{
    bool has_room = talk->heard_bytes < MAX_TALK_BYTES;
    struct pollfd source = {talk->socket,
                            (short)(has_room * POLLIN | (talk->said_bytes > 0) * POLLOUT), 0};
    double left = talk->deadline - clock_seconds();
    if (left <= 0)
        return fail(talk->diag,
                    "%s did not finish its answer within %g s; does it flush its output?",
                    escaped(talk->name).text, to_seconds(talk->patience));
    if (poll(&source, 1, (int)fmin(left * 1000 + 1, 1e6)) <= 0)
        return true;
    if (source.revents & POLLOUT) {
        ssize_t sent =
            send(talk->socket, talk->said, talk->said_bytes, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return report_gone(talk);
        if (sent > 0)
            memmove(talk->said, talk->said + sent, talk->said_bytes -= (size_t)sent);
    }
    if (!(source.revents & ~POLLOUT))
        return true;
    ssize_t got =
        recv(talk->socket, talk->heard + talk->heard_bytes, MAX_TALK_BYTES - talk->heard_bytes, 0);
    talk->heard_bytes += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EINTR) || report_gone(talk);
}

char *talk_hear(struct talk *talk)
{
    memmove(talk->heard, talk->heard + talk->taken, talk->heard_bytes -= talk->taken);
    talk->taken = 0;
    bool going = !talk->failed || fail_memory(talk->diag);
    while (going) {
        char *end = memchr(talk->heard, '\n', talk->heard_bytes);
        if (end && !talk->said_bytes) {
            talk->taken = (size_t)(end - talk->heard) + 1;
            *end = '\0';
            return talk->heard;
        }
        going = end || talk->heard_bytes < MAX_TALK_BYTES
                    ? exchange(talk)
                    : fail(talk->diag, "%s wrote a line of over %d bytes", escaped(talk->name).text,
                           MAX_TALK_BYTES);
    }
    return NULL;
}
