/* A jobs table that arrives over time: its first line is the header, and each row is admitted when
 * it is whole. A bad row is refused with a warning, and the others go on. */
#ifndef DISPATCH_JOB_STREAM_H
#define DISPATCH_JOB_STREAM_H

#include "dispatch/submit.h"

/* Zeroed but for the first three. */
struct job_stream {
    int file; /* -1 once it has ended */
    const char *name, *directory;

    struct bytes header, rows; /* the second are not yet admitted */
    size_t lines;              /* between the two */
    char separator;
    size_t refused;
};

/* Reads once. Without a fit header it fails. */
MUST_USE bool job_stream_read(struct job_stream *stream, struct job_store *store,
                              const struct bind_settings *settings);
void job_stream_free(struct job_stream *stream);

#endif
