/* Slurm's host lists, such as `gpu[01-03,07],r[1-2]n[8-9]`. Ranges keep their zero padding, and
 * several in one name multiply. */
#ifndef BASE_HOSTLIST_H
#define BASE_HOSTLIST_H

#include <stdbool.h>

#define HOSTLIST_EXPECTED "expected hosts such as gpu[01-04,07]"

enum { MAX_LISTED_HOSTS = 1000000 };

enum hostlist_result {
    HOSTLIST_OK,
    HOSTLIST_MALFORMED,
    HOSTLIST_STOPPED, /* the visitor returned false */
};

/* Calls `visit` with each name in turn. The visitor must stop a list that is too long for it. */
enum hostlist_result hostlist_expand(const char *list,
                                     bool (*visit)(void *context, const char *name), void *context);

#endif
