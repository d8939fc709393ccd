/* Private to the availability profile: what booking and searching have in common. */
#ifndef RESOURCE_AVAILABILITY_PARTS_H
#define RESOURCE_AVAILABILITY_PARTS_H

#include "resource/availability_profile.h"

#define NO_SHARED_GPU UINT32_MAX

/* A job's units are its GPUs, or for a CPU job its nodes. */
static inline int32_t units_of(const struct demand *demand)
{
    return demand->gpus ? demand->gpus : demand->nodes ? demand->nodes : 1;
}

/* The part of a job's CPUs or memory that goes with some of its units. */
static inline int64_t units_part(const struct demand *demand, int64_t amount, int32_t units)
{
    return demand_part(demand, amount, demand->gpus ? units : 0);
}

/* The type that the job is booked on. */
static inline int query_type(const struct availability_query *query)
{
    for (type_set rest = query->types & query->profile->too_small; rest; rest &= rest - 1)
        if (profile_types_needed(query->profile, lowest_bit(rest)) == query->types)
            return lowest_bit(rest);
    return query->types ? lowest_bit(query->types) : NO_TYPE;
}

/* The milliwatts that a booking draws; without parts, the most that it can. */
static inline int64_t booking_power(const struct availability *profile,
                                    const struct booking *booking)
{
    const struct workload *workload = profile->workload;
    if (booking->type == NO_TYPE)
        return 0;
    if (!booking->part_count)
        return power_draw(&workload->power, booking->demand, booking->type);
    int64_t draw = 0;
    for (uint32_t i = 0; i < booking->part_count; i++) {
        const struct gpu_group *group = &workload->cluster->gpu_groups[booking->parts[i].gpu_group];
        struct demand part = {.gpus = booking->parts[i].units, .share = booking->demand->share};
        draw += demand_draw(&part, group_draw(group), group->mig);
    }
    return draw;
}

/* availability_room.c */
/* Looks up the job's rights to advance reservations, for the site_ functions. */
void load_rights(struct availability *profile, const struct availability_query *query);
/* The first time from `from` on at which no reservation of the whole cluster bars the job. */
usec after_closures(const struct availability *profile, const struct availability_query *query,
                    usec from);
/* How much of each GPU the query takes in a GPU group. */
int32_t share_in_group(const struct availability *profile, const struct availability_query *query,
                       uint32_t gpu_group);
/* The entry of the group's shared_gpus on which a fraction fits from `from` until `to`: the fullest
 * in use, else a new one; or NO_SHARED_GPU. */
uint32_t find_shared_gpu(const struct group_availability *group, int32_t share, usec from, usec to);
/* The site's room from `from` until `to`. */
int32_t site_room(const struct availability *profile, const struct availability_query *query,
                  const struct availability_site *site, usec from, usec to);
/* The first time after `time` at which anything that the query needs changes at the site. */
usec site_next_change(const struct availability *profile, const struct availability_query *query,
                      const struct availability_site *site, usec time);
/* A time from `from` on before which the site cannot hold `units` for the query's length. */
usec site_not_before(const struct availability *profile, const struct availability_query *query,
                     const struct availability_site *site, usec from, int32_t units);
/* Whether the site's room can ever shrink after `time`. */
bool site_may_shrink(const struct availability *profile, const struct availability_query *query,
                     const struct availability_site *site, usec time);

#endif
