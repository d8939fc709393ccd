#include "model/request_index.h"

#include <string.h>

/* Requests are compared as bytes. */
struct sought_request {
    const char *all;
    const void *own;
};

static bool is_request(const void *context, uint32_t id)
{
    const struct sought_request *sought = context;
    size_t bytes = sizeof(struct job_request);
    return !memcmp(sought->all + id * bytes, sought->own, bytes);
}

/* The first request that equals all[id]. If that is itself, it is entered in the index. */
static uint32_t first_like(struct request_index *index, const struct job_request *all, uint32_t id)
{
    uint32_t hash = (uint32_t)hash_bytes(&all[id], sizeof *all);
    struct hash_slot *slot = hash_index_find(&index->by_bytes, hash, is_request,
                                             &(struct sought_request){(const char *)all, &all[id]});
    if (!slot->item_plus_1) {
        *slot = (struct hash_slot){id + 1, hash};
        index->indexed++;
    }
    return slot->item_plus_1 - 1;
}

/* A request with a new model is new, and is entered in the index only once another needs a search.
 * A table with a model for each job therefore needs no index. */
uint32_t request_index_number(struct request_index *index, struct jobs *jobs,
                              const struct job_request *request)
{
    uint32_t id = (uint32_t)jobs->request_count;
    bool new_model = request->model != NO_NAME && request->model >= index->known_models;
    if (new_model)
        index->known_models = (size_t)request->model + 1;
    if (!array_reserve(jobs->requests, index->capacity, (size_t)id + 1) ||
        (!new_model && !hash_index_reserve(&index->by_bytes, (size_t)id + 1)))
        return NO_NAME;
    memcpy(&jobs->requests[id], request, sizeof *request);
    while (!new_model && index->indexed < id)
        first_like(index, jobs->requests, (uint32_t)index->indexed);
    uint32_t found = new_model ? id : first_like(index, jobs->requests, id);
    jobs->request_count += found == id;
    return found;
}

void request_index_free(struct request_index *index)
{
    hash_index_free(&index->by_bytes);
}
