/* A shell command and the file for its output, as they pass to another process over a socket of
 * packets. */
#ifndef PROC_ERRAND_H
#define PROC_ERRAND_H

#include "proc/child.h"

struct errand {
    const char *texts; /* directory, command, then variables, each with its NUL */
    size_t length;
    int output;
};

/* False if the other end is gone. */
MUST_USE bool errand_send(int socket, struct errand errand);

/* Waits for one. The spec's texts and output are the caller's, until errand_free. False if the
 * other end is gone, or memory. */
MUST_USE bool errand_receive(int socket, struct child_spec *spec);
void errand_free(struct child_spec *spec);

#endif
