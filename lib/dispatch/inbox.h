/* Requests to whoever holds a state folder's lock, as files in its inbox. Each is answered by a
 * file once the journal has it, and a request that is served twice counts once. */
#ifndef DISPATCH_INBOX_H
#define DISPATCH_INBOX_H

#include "dispatch/submit.h"

struct client_request {
    enum { CLIENT_SUBMIT = 's', CLIENT_CANCEL = 'c' } kind;
    const char *directory;      /* of the jobs that are submitted */
    struct table_source source; /* their table, or the NUL-terminated ids of those to cancel */
};

/* Leaves the request and waits for its answer; with no dispatcher there, serves it itself and sets
 * *unattended. The ids of new jobs go to `ids`, each with its NUL. */
MUST_USE bool inbox_ask(struct state_dir *dir, const struct client_request *request,
                        struct bytes *ids, bool *unattended, struct diag *diag);

/* A descriptor that turns readable when a request comes, or -1; read it to clear it. */
int inbox_watch(const struct state_dir *dir);
/* Serves all that wait. `settings` is as for submit_to_store. A bad request is no failure. */
MUST_USE bool inbox_serve(const struct state_dir *dir, struct job_store *store,
                          const struct bind_settings *settings);

#endif
