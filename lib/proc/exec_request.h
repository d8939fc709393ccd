/* A shell command and the file for its output, as they pass to another process over a socket of
 * packets. */
#ifndef PROC_EXEC_REQUEST_H
#define PROC_EXEC_REQUEST_H

#include "proc/child.h"

struct exec_request {
    const char *texts; /* directory, command, then variables, each with its NUL */
    size_t length;
    int output;
};

/* False if the other end is gone. */
MUST_USE bool exec_request_send(int socket, struct exec_request exec_request);

/* Waits for one. The spec's texts and output are the caller's, until exec_request_free. False if
 * the other end is gone, or memory. */
MUST_USE bool exec_request_receive(int socket, struct child_spec *spec);
void exec_request_free(struct child_spec *spec);

#endif
