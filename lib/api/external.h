/* The state of the external policy. external.c tells the program of events, and
 * external_requests.c answers the lines that it writes. gpusched-external(7) has the protocol. */
#ifndef API_EXTERNAL_H
#define API_EXTERNAL_H

#include "api/plugin.h"
#include "proc/coprocess.h"

/* A program that does not know the `cancel` line may still start a cancelled job. It is then told
 * that the job has started, and after the decision that it has ended. */
enum cancelled_job { NOT_CANCELLED, CANCELLED_WAITING, CANCELLED_STARTED };

struct external {
    gs_scheduler view;
    struct coprocess coprocess;
    usec told;                      /* the time that the program has heard last */
    char line[MAX_REPLY_BYTES + 1]; /* its last line, for messages */
    uint8_t *cancelled;             /* by job: an enum cancelled_job */
    size_t cancelled_capacity;
    uint32_t *started; /* the cancelled jobs that it has started in this decision */
    size_t started_count, started_capacity;
};

/* Sends `label` and a time, unless that is TIME_NONE. */
void external_send_time(struct external *self, const char *label, usec time);
/* Sends `label` and a text that is escaped as in a URL, unless the text is empty. */
void external_send_text(struct external *self, const char *label, const char *text);
/* Carries out one line of a decision, which it may change. Sets *done at the line `done`. */
MUST_USE bool external_answer(struct external *self, char *line, bool *done);

#endif
