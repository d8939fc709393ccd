#include "profile/command_profile.h"

#include "base/arena.h"
#include "proc/clock.h"
#include "proc/steps.h"
#include "proc/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { TAIL_BYTES = 4096, SHOWN_BYTES = 700, PAUSE_MS = 100, GRACE_SECONDS = 2 };

struct subject {
    struct supervisor supervisor;
    int output;
    struct step_reader *reader;
    unsigned series;
    bool at_end; /* see step_count */
    struct rate_estimator estimator;
    char tail[TAIL_BYTES + 1];
    size_t tail_bytes;
    bool ended; /* by itself */
};

/* A terminal, so that the command does not hold its lines back in a buffer; failing that a pipe. */
static bool open_output(int ends[2])
{
    struct termios modes;
    char name[64];
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    ends[1] = ends[0] >= 0 && !unlockpt(ends[0]) && !ptsname_r(ends[0], name, sizeof name)
                  ? open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC)
                  : -1;
    if (ends[1] >= 0 && !tcgetattr(ends[1], &modes)) {
        cfmakeraw(&modes);
        tcsetattr(ends[1], TCSANOW, &modes);
        ioctl(ends[1], TIOCSWINSZ, &(struct winsize){.ws_row = 50, .ws_col = 200});
        return true;
    }
    for (int end = 0; end < 2; end++)
        if (ends[end] >= 0)
            close(ends[end]);
    return pipe2(ends, O_CLOEXEC) == 0;
}

static bool start(struct subject *subject, struct child_spec spec, const char *pattern,
                  struct diag *diag)
{
    int ends[2];
    if (!(subject->reader = step_reader_open(pattern, diag)))
        return false;
    if (!open_output(ends))
        return fail(diag, "cannot open a pipe: %s", strerror(errno));
    subject->output = ends[0];
    spec.output = ends[1];
    bool started = supervisor_start(&subject->supervisor, &spec, GRACE_SECONDS * SECOND, -1, diag);
    close(ends[1]);
    if (!started)
        subject->supervisor.id = 0;
    return started;
}

static void keep_tail(struct subject *subject, const char *bytes, size_t length)
{
    size_t kept =
        subject->tail_bytes < TAIL_BYTES - length ? subject->tail_bytes : TAIL_BYTES - length;
    memmove(subject->tail, subject->tail + subject->tail_bytes - kept, kept);
    for (size_t i = 0; i < length; i++) /* nothing that a terminal would obey */
        subject->tail[kept + i] = bytes[i] == '\r' || bytes[i] == '\n' ? '\n'
                                  : (unsigned char)bytes[i] < ' '      ? ' '
                                                                       : bytes[i];
    subject->tail[subject->tail_bytes = kept + length] = '\0';
}

static void listen_to(struct subject *subject, struct energy *energy)
{
    char bytes[TAIL_BYTES];
    ssize_t length = read(subject->output, bytes, sizeof bytes);
    subject->ended = length == 0 || (length < 0 && errno != EINTR);
    if (length <= 0)
        return;
    keep_tail(subject, bytes, (size_t)length);
    struct step_count count = step_reader_feed(subject->reader, bytes, (size_t)length);
    subject->at_end = count.at_end;
    if (count.series != subject->series)
        subject->estimator = (struct rate_estimator){0};
    if ((subject->series = count.series))
        rate_estimator_add(&subject->estimator, (struct rate_sample){clock_seconds(), count.steps,
                                                                     energy_joules(energy)});
}

/* Until one ends, time is up, or all are steady. A pair is measured only while both run.
 * During start-up, a bar that has finished may be followed by another, which is measured anew. */
static void follow(struct command_profile *profile, struct subject *subjects)
{
    double started = clock_seconds(), measuring = INFINITY, checked = started;
    for (bool over = false; !over;) {
        struct pollfd sources[2] = {{subjects[0].output, POLLIN, 0},
                                    {subjects[1].output, POLLIN, 0}};
        bool all_report = true, all_moved = true, changed = false, at_end = false;
        poll(sources, (nfds_t)profile->count, PAUSE_MS);
        for (int i = 0; i < profile->count; i++) {
            unsigned series = subjects[i].series;
            if (sources[i].revents)
                listen_to(&subjects[i], profile->energy);
            changed |= series && subjects[i].series != series;
            at_end |= subjects[i].at_end;
            over |= subjects[i].ended;
            all_report &= subjects[i].series != 0;
            all_moved &= subjects[i].estimator.count > 1;
        }
        double now = clock_seconds();
        bool starting = now - started < profile->startup_seconds, anew = starting && changed;
        for (int i = 0; (!all_report || anew) && profile->count > 1 && i < profile->count; i++)
            subjects[i].estimator.count = 0;
        if (all_report && (isinf(measuring) || anew))
            measuring = now;
        if (starting && at_end && !over)
            continue;
        over |= all_moved ? now - measuring >= profile->seconds
                          : now - fmin(started, measuring) >=
                                profile->startup_seconds + (all_report ? profile->seconds : 0);
        if (over || now - checked < 0.5)
            continue;
        checked = now;
        over = rate_estimator_read(&subjects[0].estimator).steady &&
               rate_estimator_read(&subjects[profile->count - 1].estimator).steady;
    }
}

static bool is_out_of_memory(const struct subject *subject)
{
    static const char *const signs[] = {
        OUT_OF_GPU_MEMORY,          "CUDA out of memory",  "CUDA error: out of memory",
        "CUDA_ERROR_OUT_OF_MEMORY", "OOM when allocating", "RESOURCE_EXHAUSTED: Out of memory"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(subject->tail, signs[i]))
            return true;
    return false;
}

static bool blame(const struct subject *subject, const char *name, const char *fault,
                  const char *detail, struct diag *diag)
{
    size_t end = subject->tail_bytes;
    while (end && subject->tail[end - 1] == '\n')
        end--;
    size_t from = end > SHOWN_BYTES ? end - SHOWN_BYTES : 0;
    return fail(diag, "%s: %s%s; %s%.*s", escaped(name).text, fault, detail,
                end ? "its output ends:\n" : "it printed nothing", (int)(end - from),
                subject->tail + from);
}

static bool read_rates(struct command_profile *profile, const struct subject *subjects,
                       const int *statuses, struct diag *diag)
{
    for (int i = 0; i < profile->count; i++) {
        if (!subjects[i].ended || !statuses[i])
            continue;
        if (!is_out_of_memory(&subjects[i]))
            return blame(&subjects[i], profile->names[i], "the command failed with ",
                         status_words(statuses[i]).text, diag);
        profile->readings[0] = profile->readings[1] = (struct rate_estimate){0, NAN, NAN, false};
        return true;
    }
    for (int i = 0; i < profile->count; i++) {
        profile->readings[i] = rate_estimator_read(&subjects[i].estimator);
        if (isnan(profile->readings[i].steps_per_sec))
            return blame(&subjects[i], profile->names[i],
                         subjects[i].series ? "the command reported its steps only once"
                                            : "the command reported no steps",
                         subjects[0].ended || subjects[1].ended
                             ? " (see --step-pattern)"
                             : " in time (see --step-pattern and --startup)",
                         diag);
    }
    return true;
}

/* One that has closed its output is given a moment to end by itself. */
static int finish(struct subject *subject)
{
    int status = 0;
    if (subject->ended && subject->supervisor.id)
        subject->ended = poll(&(struct pollfd){subject->supervisor.socket, POLLIN, 0}, 1,
                              1000 * GRACE_SECONDS) > 0;
    if (subject->supervisor.id)
        status = supervisor_end(&subject->supervisor);
    if (subject->output)
        close(subject->output);
    step_reader_close(subject->reader);
    return status;
}

bool command_profile_run(struct command_profile *profile, struct diag *diag)
{
    struct subject *subjects = calloc(2, sizeof *subjects);
    if (!subjects)
        return fail_memory(diag);
    bool ok = true;
    int statuses[2] = {0};
    for (int i = 0; ok && i < profile->count; i++)
        ok = start(&subjects[i], profile->commands[i], profile->pattern, diag);
    if (ok)
        follow(profile, subjects);
    for (int i = 0; i < profile->count; i++)
        statuses[i] = finish(&subjects[i]);
    ok = ok && read_rates(profile, subjects, statuses, diag);
    free(subjects);
    return ok;
}
