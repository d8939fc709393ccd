/* Numbers the requests of a jobs table as it is read, so that equal ones are stored once. */
#ifndef MODEL_REQUEST_INDEX_H
#define MODEL_REQUEST_INDEX_H

#include "model/jobs.h"

/* It starts zeroed, for a table without requests. */
struct request_index {
    struct hash_index by_bytes; /* of the first `indexed` of jobs.requests */
    size_t indexed;
    size_t known_models; /* the requests so far name the models below this number */
    size_t capacity;     /* of jobs.requests */
};

/* The request's number in jobs->requests, to which a new one is added. NO_NAME when out of memory.
 */
uint32_t request_index_number(struct request_index *index, struct jobs *jobs,
                              const struct job_request *request);
/* Leaves jobs.requests as they are. It may be called twice. */
void request_index_free(struct request_index *index);

#endif
