#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define REDRAW_SECONDS 0.2
#define ERASE_LINE "\r\033[K"

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_start(struct progress *progress, const char *command, const char *unit, size_t done,
                    size_t total)
{
    const char *terminal = getenv("TERM");
    *progress = (struct progress){
        .command = command,
        .unit = unit,
        .total = total,
        .done = done,
        .inherited = done,
        .started = seconds_now(),
        .wanted = isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

static void draw(struct progress *progress, double now)
{
    double per_item = (now - progress->started) / (double)(progress->done - progress->inherited);
    long left = (long)(per_item * (double)(progress->total - progress->done) + 0.999);
    fprintf(stderr, ERASE_LINE "%s: %zu of %zu %s (%zu%%), %ld:%02ld:%02ld left", progress->command,
            progress->done, progress->total, progress->unit, 100 * progress->done / progress->total,
            left / 3600, left / 60 % 60, left % 60);
    progress->drawn = now;
    progress->visible = true;
}

void progress_set_total(struct progress *progress, size_t total)
{
    pthread_mutex_lock(&progress->lock);
    progress->total = total;
    pthread_mutex_unlock(&progress->lock);
}

void progress_add(struct progress *progress, size_t more)
{
    if (!progress->wanted || !more)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->done += more;
    double now = seconds_now();
    if (progress->done <= progress->total && now >= progress->started + QUIET_SECONDS &&
        now >= progress->drawn + REDRAW_SECONDS)
        draw(progress, now);
    pthread_mutex_unlock(&progress->lock);
}

void progress_clear(struct progress *progress)
{
    pthread_mutex_lock(&progress->lock);
    if (progress->visible)
        fputs(ERASE_LINE, stderr);
    progress->visible = false;
    pthread_mutex_unlock(&progress->lock);
}

void progress_of_part(void *part, size_t done, size_t total)
{
    struct progress_part *own = part;
    (void)total;
    progress_add(own->whole, done - own->done);
    own->done = done;
}
