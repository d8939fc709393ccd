/* An outages table: when which node is down or draining. */
#ifndef MODEL_OUTAGES_H
#define MODEL_OUTAGES_H

#include "model/cluster.h"

struct outage_edge {
    usec time;
    uint32_t node;
    int sign;   /* 1 as the outage begins, -1 as it ends */
    bool drain; /* the node keeps its jobs and takes no new ones; otherwise it is down */
};

/* A zeroed table is empty. The edges are by time, and at one time those that begin come first. */
struct outages {
    struct outage_edge *edges;
    size_t count, capacity;
};

/* Free the result whether or not it succeeds. */
MUST_USE bool outages_read(struct outages *outages, struct table_source source,
                           const struct cluster *cluster, struct diag *diag);
void outages_free(struct outages *outages);

#endif
