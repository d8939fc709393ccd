/* Counts the job ids that come more than once in a run, from their hashes. */
#ifndef REPORT_REPEATED_IDS_H
#define REPORT_REPEATED_IDS_H

#include "base/diag.h"

#include <stdint.h>

/* A zero-initialised list is empty. */
struct id_list {
    uint64_t *hashes;
    size_t count, capacity;
    char last[32];      /* the latest id, while they rise */
    size_t last_length; /* of `last` */
    bool unordered;     /* the ids do not rise, so some may repeat */
};

/* Adds an id with its hash. Returns false when out of memory. */
MUST_USE bool id_list_add(struct id_list *list, const char *id, size_t length, uint64_t hash);
/* Adds to *repeats the ids that had come before. Returns false when out of memory. */
MUST_USE bool id_list_count_repeats(const struct id_list *list, size_t *repeats);
void id_list_free(struct id_list *list);

#endif
