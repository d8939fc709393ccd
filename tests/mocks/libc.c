/* A library to preload, which takes real time and chance out of a test. Each variable turns on one
 * part, and all else goes to the kernel as usual.
 *
 *     MOCK_CLOCK=T      The monotonic clock is virtual, and each reading adds T seconds to it. A
 * line "at S ..." that the process reads from its pseudo-terminal sets it to S. MOCK_RAPL=FILE The
 * file is kept at the microjoules that 50 W have used by that clock. MOCK_KILL_AT=N    The Nth
 * write to a regular file stops halfway, and the process is killed. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { EPOCH_SECONDS = 1000, RAPL_WATTS = 50 };

static double virtual_seconds;

static void update_rapl(const char *path)
{
    int file = path ? open(path, O_WRONLY | O_TRUNC | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    dprintf(file, "%.0f\n", virtual_seconds * RAPL_WATTS * 1e6);
    close(file);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *tick = getenv("MOCK_CLOCK");
    if (!tick || clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, now);
    virtual_seconds += strtod(tick, NULL);
    update_rapl(getenv("MOCK_RAPL"));
    long long nanoseconds = (long long)((EPOCH_SECONDS + virtual_seconds) * 1e9 + 0.5);
    *now = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

ssize_t read(int file, void *buffer, size_t room)
{
    char name[64], *line = buffer;
    if (!getenv("MOCK_CLOCK") || ptsname_r(file, name, sizeof name) != 0)
        return syscall(SYS_read, file, buffer, room);
    /* One line at a time, so that each is seen at its own time. */
    ssize_t length = 0, last = 0;
    while ((size_t)length < room && (last = syscall(SYS_read, file, line + length, 1)) > 0)
        if (line[length++] == '\n') {
            if (!strncmp(line, "at ", 3))
                virtual_seconds = strtod(line + 3, NULL);
            break;
        }
    return length ? length : last;
}

ssize_t write(int file, const void *bytes, size_t length)
{
    static _Atomic long count;
    const char *fatal = getenv("MOCK_KILL_AT");
    struct stat status;
    if (fatal && !fstat(file, &status) && S_ISREG(status.st_mode) &&
        ++count == strtol(fatal, NULL, 10)) {
        syscall(SYS_write, file, bytes, length / 2);
        kill(getpid(), SIGKILL);
    }
    return syscall(SYS_write, file, bytes, length);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
