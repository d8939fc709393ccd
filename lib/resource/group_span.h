/* Walks over a placement, one GPU group at a time. */
#ifndef RESOURCE_GROUP_SPAN_H
#define RESOURCE_GROUP_SPAN_H

#include "resource/capacity.h"

/* The GPUs of a placement that are in one GPU group. */
struct group_span {
    uint32_t gpu_group, node;
    int32_t first, count; /* in placement.gpus */
};

/* Moves to the placement's next span, starting from a zeroed one. False after the last. A CPU job
 * has a span without GPUs for each of its nodes. */
bool placement_next_span(const struct capacity *capacity, const struct placement *placement,
                         struct group_span *span);

#endif
