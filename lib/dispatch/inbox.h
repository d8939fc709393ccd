/* Requests to the process that holds a state folder's lock, as files in the folder's inbox. A
 * request is answered once the journal has its records. If the server dies and another serves it
 * again, it still counts once. If its client dies before it is taken, it is dropped. */
#ifndef DISPATCH_INBOX_H
#define DISPATCH_INBOX_H

#include "dispatch/live_sched.h"

/* The kinds of request besides those of enum job_action. The letters are stored in the inbox. */
enum {
    ASK_SUBMIT_TABLE = 's',   /* the text is a jobs table */
    ASK_SUBMIT_COMMAND = 'x', /* the text is a command, a NUL, and a table with that one job */
    ASK_REASONS = 'w',        /* the answer is the text of status_encode_reasons */
};

struct client_request {
    char kind;            /* one of the above, or an enum job_action */
    const char *argument; /* the directory of submitted jobs, or an action's value */
    /* Its text is as the kind says, or for an action the NUL-terminated ids of the jobs. */
    struct table_source source;
    /* Polled while the request waits. If it returns true, the request is withdrawn if it still can
     * be, and inbox_ask fails. */
    bool (*gives_up)(void *context);
    void *context; /* for gives_up */
};

struct client_answer {
    struct bytes texts; /* the ids of the new jobs, or the reasons; each NUL-terminated */
    bool unattended;    /* no dispatcher was running, and the client served the request itself */
    char name[64];      /* of the request's files */
    int lock;           /* the descriptor whose lock shows that the client is alive */
};

/* Leaves the request in the inbox and waits for its answer. Warnings in the answer go to `diag`.
 * Close the answer whether or not this succeeds. */
MUST_USE bool inbox_ask(struct state_dir *dir, const struct client_request *request,
                        struct client_answer *answer, struct diag *diag);
/* Frees the answer. Unless it was `delivered` to the user, it stays for inbox_warn_undelivered. */
void inbox_close_answer(const struct state_dir *dir, struct client_answer *answer, bool delivered);
/* Warns of the jobs whose submitters died before they could print the ids, and removes the files
 * that dead clients have left. */
void inbox_warn_undelivered(const struct state_dir *dir, struct diag *diag);

/* Returns a descriptor that turns readable when a request comes, or -1. Read it to clear it. */
int inbox_watch(const struct state_dir *dir);
/* Serves all requests that wait. `live` is the dispatcher's scheduler, or NULL if none is running.
 * A bad request gets an error as its answer, and is no failure here. */
MUST_USE bool inbox_serve(const struct state_dir *dir, struct job_store *store,
                          const struct live_sched *live);

#endif
