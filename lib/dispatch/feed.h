/* A jobs table that arrives over time: its first line is the header, and each row is admitted when
 * it is whole. A bad row is refused with a warning, and the others go on. */
#ifndef DISPATCH_FEED_H
#define DISPATCH_FEED_H

#include "dispatch/intake.h"

/* Zeroed but for the first three. */
struct feed {
    int file; /* -1 once it has ended */
    const char *name, *directory;

    struct bytes header, rows; /* the second are not yet admitted */
    size_t lines;              /* between the two */
    char separator;
    size_t refused;
};

/* Reads once. Without a fit header it fails. */
MUST_USE bool feed_read(struct feed *feed, struct ledger *ledger, const struct site_terms *terms);
void feed_free(struct feed *feed);

#endif
