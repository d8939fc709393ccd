/* A line on stderr that shows how far a long run is, and the time left. It appears only on a
 * terminal, and only once the run has taken half a second. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct progress {
    const char *command, *unit;
    size_t total, done;
    size_t inherited; /* done before the start, and so no measure of speed */
    double started, drawn;
    bool wanted, visible;
    pthread_mutex_t lock;
};

/* For example: "simulate", "jobs", 0, jobs x policies. */
void progress_start(struct progress *progress, const char *command, const char *unit, size_t done,
                    size_t total);
/* Sets a total that was not known at the start. Any thread may call it. */
void progress_set_total(struct progress *progress, size_t total);
/* Counts work that is done. Any thread may call it. */
void progress_add(struct progress *progress, size_t more);
/* Erases the line, as is needed before a message and at the end. */
void progress_clear(struct progress *progress);

/* One of several runs that make up a progress. Start it as {.whole = &progress}. */
struct progress_part {
    struct progress *whole;
    size_t done;
};

/* A gs_progress_fn, with a progress_part as the context. */
void progress_of_part(void *part, size_t done, size_t total);

#endif
