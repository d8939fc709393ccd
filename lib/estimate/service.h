/* The distribution of the service that jobs need in all, from samples, and its Gittins index. */
#ifndef ESTIMATE_SERVICE_H
#define ESTIMATE_SERVICE_H

#include "base/diag.h"

#include <stdint.h>

/* Samples of the service of whole jobs. A zeroed one is empty and ready. */
struct service_samples {
    double *values; /* the first `count` rise; the rest, up to `added`, await service_settle */
    size_t count, added, capacity;
    double *sums;        /* [i]: of the first i values */
    uint32_t *hull_next; /* links of the convex hull that service_best_index walks */
};

/* Adds a sample, which counts after service_settle. False when out of memory. */
MUST_USE bool service_add(struct service_samples *samples, double service);
/* Makes the added samples count, in time linear in all samples. False when out of memory. */
MUST_USE bool service_settle(struct service_samples *samples);
/* Frees the samples. */
void service_free(struct service_samples *samples);

/* P(S <= until | S > attained) / E[min(S, until) - attained | S > attained]: the chance to finish
 * per unit of service. It is 0 beyond all samples. */
double service_index(const struct service_samples *samples, double attained, double until);
/* The highest service_index over every `until`. */
double service_best_index(const struct service_samples *samples, double attained);

#endif
