/* Questions about single nodes of an availability profile, for a policy that chooses nodes by rules
 * of its own. The profile must be kept by node. A node is open while it is neither closed nor
 * booked whole. */
#ifndef RESOURCE_AVAILABILITY_NODES_H
#define RESOURCE_AVAILABILITY_NODES_H

#include "resource/availability_profile.h"

/* Takes back every closing and every whole booking of the node. */
void availability_open_node(struct availability *profile, uint32_t node);
/* The first time from `from` on at which the node is not open; TIME_NEVER if none. */
usec availability_open_until(const struct availability *profile, uint32_t node, usec from);
/* The first time from `from` on at which the node stays open for `length`. */
usec availability_open_for(const struct availability *profile, uint32_t node, usec from,
                           usec length);
/* A time from the origin on before which the node, open or not, has no room for `gpus` of the
 * demand's GPUs and their part of its CPUs and memory. Fractions must be booked as `summed`. */
usec availability_first_room(const struct availability *profile, uint32_t node,
                             const struct demand *demand, int32_t gpus);

#endif
