/* Passes a shell command and the file for its output to another process, over a packet socket. */
#ifndef PROC_EXEC_REQUEST_H
#define PROC_EXEC_REQUEST_H

#include "proc/child.h"

struct exec_request {
    const char *texts; /* the directory, the command and then the variables, each NUL-terminated */
    size_t length;     /* of `texts`, in bytes */
    int output;        /* the descriptor for the command's output and errors */
};

/* Sends the request. False if the other end has closed the socket. */
MUST_USE bool exec_request_send(int socket, struct exec_request exec_request);

/* Waits for a request and fills `spec` with it. False if the other end has closed the socket, or
 * memory ran out. */
MUST_USE bool exec_request_receive(int socket, struct child_spec *spec);
/* Frees the texts and closes the output of a spec that was received. */
void exec_request_free(struct child_spec *spec);

#endif
