/* A child process with which we exchange lines, over its standard input and output. Its standard
 * error is ours. Every failure names the program. */
#ifndef PROC_COPROCESS_H
#define PROC_COPROCESS_H

#include "base/usec.h"
#include "proc/child.h"

enum { MAX_REPLY_BYTES = 4096 };

/* All zero means closed. */
struct coprocess {
    const char *name; /* of the program, for messages */
    struct diag *diag;
    pid_t child;
    int socket;      /* the child's standard input and output */
    usec timeout;    /* the real time that it has for a reply */
    double deadline; /* by clock_seconds: when the current timeout ends */
    char *unsent;    /* text that is queued for the child */
    size_t unsent_bytes, unsent_capacity;
    char received[MAX_REPLY_BYTES + 1];
    size_t received_bytes;
    size_t taken; /* the bytes of `received` that the caller has been given */
    bool failed;  /* memory ran out while text was queued */
};

/* Starts the program `argv`, which is borrowed. */
MUST_USE bool coprocess_open(struct coprocess *coprocess, const char *const *argv, usec timeout,
                             struct diag *diag);
/* Closes the child's input, and kills its process group unless it then ends. */
void coprocess_close(struct coprocess *coprocess);

/* Queues text for the child. It is written by the next coprocess_receive. */
void coprocess_send(struct coprocess *coprocess, const char *format, ...) PRINTF_LIKE(2, 3);
/* Starts the timeout, which covers every line that is received until the next call. */
void coprocess_start_clock(struct coprocess *coprocess);
/* Writes the queued text, and returns the child's next line without its end; NULL on failure. */
char *coprocess_receive(struct coprocess *coprocess);

#endif
