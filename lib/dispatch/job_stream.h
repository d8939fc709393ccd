/* A jobs table that arrives over time: its first line is the header, and each row is admitted when
 * it is whole. A bad row is refused with a warning, and the others go on. */
#ifndef DISPATCH_JOB_STREAM_H
#define DISPATCH_JOB_STREAM_H

#include "dispatch/submit.h"

/* Set `file`, `name` and `directory`, and zero the rest. */
struct job_stream {
    int file;              /* the input's descriptor; -1 once it has ended */
    const char *name;      /* of the input, for messages */
    const char *directory; /* where its jobs will run */

    struct bytes header; /* the first line */
    struct bytes rows;   /* text that is read and not yet admitted */
    size_t lines;        /* the number of lines between the header and `rows` */
    char separator;      /* of the cells */
    size_t refused;      /* the number of bad rows */
};

/* Reads from the input once, and admits the rows that are whole. A bad header is a failure. */
MUST_USE bool job_stream_read(struct job_stream *stream, struct job_store *store,
                              const struct bind_settings *settings);
/* Frees the buffers. The input stays open. */
void job_stream_free(struct job_stream *stream);

#endif
