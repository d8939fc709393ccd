/* Finds the earliest room in an availability profile.
 *
 * By node, a search sweeps forward in time. A site joins it when something there is first free, and
 * is looked at again at each of its own changes. In between, its room for the job can only shrink.
 * So the rooms as last seen are upper bounds, and are checked again only once they add up. */
#include "resource/availability_parts.h"

#include "base/sort.h"

enum { ENOUGH_CHOICES = 8 }; /* sites that hold the whole job, among which the fullest is taken */

struct sweep {
    struct availability *profile;
    const struct availability_query *query;
    int32_t needed;                /* units */
    int32_t least_part, most_part; /* units of one site */
    int32_t most_sites;
    int64_t room;   /* of all sites, as last seen */
    size_t count;   /* of profile->with_room, which may list sites that have lost it */
    size_t choices; /* how often a site held the whole job */
    struct tree_node *next[MAX_TYPES]; /* in each tree of sites, the next to join */
    struct tree_node *trees[MAX_TYPES];
    int tree_count;
    struct availability_site *only; /* in place of the trees, until it has joined */
};

/* A site's room while it is not in profile->with_room. */
enum { UNLISTED = -1 };

static usec earliest_power(const struct availability *profile,
                           const struct availability_query *query, usec from)
{
    const struct power *power = &profile->workload->power;
    int64_t needed = power->capped && query->types
                         ? power_draw(power, &query->profile->demand, query_type(query))
                         : 0;
    return needed ? step_function_earliest(&profile->power, from, needed, query->length) : from;
}

static void open_sweep(struct sweep *sweep, struct availability *profile,
                       const struct availability_query *query)
{
    const struct demand *demand = &query->profile->demand;
    load_rights(profile, query);
    sweep->profile = profile;
    sweep->query = query;
    sweep->needed = sweep->most_part = sweep->most_sites = units_of(demand);
    sweep->least_part = 1;
    sweep->room = 0;
    sweep->count = sweep->choices = 0;
    sweep->tree_count = 0;
    int type = query_type(query);
    if (demand->nodes) {
        sweep->most_sites = demand->nodes;
        sweep->least_part = sweep->needed / demand->nodes;
        sweep->most_part = (sweep->needed + demand->nodes - 1) / demand->nodes;
    } else if (type != NO_TYPE && query->types == type_bit(type) &&
               (query->packed || demand->packed_only & query->types)) {
        sweep->most_sites = query->profile->fewest_nodes[type];
        int64_t rest =
            sweep->needed - (int64_t)(sweep->most_sites - 1) * profile->largest_group[type];
        sweep->least_part = rest > 1 ? (int32_t)rest : 1;
    }
    sweep->only = NULL;
    if (query->only) {
        sweep->only = &profile->groups[query->only - profile->workload->cluster->gpu_groups].site;
        return;
    }
    if (type == NO_TYPE)
        sweep->trees[sweep->tree_count++] = profile->sites[0];
    for (type_set rest = query->types; rest; rest &= rest - 1)
        sweep->trees[sweep->tree_count++] = profile->sites[lowest_bit(rest) + 1];
    for (int i = 0; i < sweep->tree_count; i++)
        sweep->next[i] = tree_next(sweep->trees[i], NULL);
}

static void close_sweep(struct sweep *sweep)
{
    struct timers *changes = &sweep->profile->changes;
    while (changes->count)
        timers_set(changes, changes->entries[changes->count].timer, TIME_NEVER);
}

/* Nodes are indexed by their free CPUs, which says nothing to a job that needs none. */
static usec joins_at(const struct sweep *sweep, const struct tree_node *site)
{
    if (!site)
        return TIME_NEVER;
    return sweep->query->types || sweep->query->profile->demand.cpu_milli ? site->key : -TIME_NEVER;
}

/* The next site that the job may use and at which something is free by `time`, or NULL. */
static struct availability_site *next_to_join(struct sweep *sweep, usec time)
{
    const struct availability_query *query = sweep->query;
    const struct node *nodes = sweep->profile->workload->cluster->nodes;
    struct availability_site *only = sweep->only;
    sweep->only = NULL;
    if (only) {
        only->room = UNLISTED;
        return node_in_partition(&nodes[only->node], query->profile->demand.partition) ? only
                                                                                       : NULL;
    }
    for (int i = 0; i < sweep->tree_count; i++)
        while (joins_at(sweep, sweep->next[i]) <= time) {
            struct availability_site *site =
                container_of(sweep->next[i], struct availability_site, by_first_free);
            sweep->next[i] = tree_next(sweep->trees[i], sweep->next[i]);
            site->room = UNLISTED;
            if (node_in_partition(&nodes[site->node], query->profile->demand.partition) &&
                (!query->allows || query->allows(query->context, site->node)))
                return site;
        }
    return NULL;
}

static void look_at(struct sweep *sweep, struct availability_site *site, usec from, usec to)
{
    int32_t room = site_room(sweep->profile, sweep->query, site, from, to);
    room = room < sweep->least_part ? 0 : room < sweep->most_part ? room : sweep->most_part;
    if (site->room == UNLISTED && !room)
        return;
    if (site->room == UNLISTED)
        sweep->profile->with_room[sweep->count++] = site;
    sweep->room += room - (site->room == UNLISTED ? 0 : site->room);
    sweep->choices += room == sweep->needed;
    site->room = room;
}

/* A site without room sleeps until it may have some, which spares most visits a closer look. */
static void visit(struct sweep *sweep, struct availability_site *site, usec time)
{
    const struct availability_query *query = sweep->query;
    usec next = site->room > 0
                    ? time
                    : site_not_before(sweep->profile, query, site, time, sweep->least_part);
    if (next == time) {
        look_at(sweep, site, time, time + query->length);
        next = site_next_change(sweep->profile, query, site, time);
    }
    timers_set(&sweep->profile->changes, &site->next_change, next);
}

/* Makes every room exact, and drops the sites without any from the list. */
static void look_again(struct sweep *sweep, usec time)
{
    struct availability_site **sites = sweep->profile->with_room;
    size_t kept = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        look_at(sweep, sites[i], time, time + sweep->query->length);
        if (sites[i]->room)
            sites[kept++] = sites[i];
        else
            sites[i]->room = UNLISTED;
    }
    sweep->count = kept;
}

static int roomiest_first(const void *left, const void *right)
{
    const struct availability_site *a = *(struct availability_site *const *)left;
    const struct availability_site *b = *(struct availability_site *const *)right;
    if (a->room != b->room)
        return a->room > b->room ? -1 : 1;
    return a->by_first_free.id < b->by_first_free.id ? -1 : 1;
}

/* Sorts the sites, and tells whether few enough of them hold the job. */
static bool sites_suffice(struct sweep *sweep)
{
    struct availability_site **sites = sweep->profile->with_room;
    sort_few(sites, sweep->count, sizeof(struct availability_site *), roomiest_first);
    int64_t room = 0;
    for (size_t i = 0; i < sweep->count && i < (size_t)sweep->most_sites; i++)
        room += sites[i]->room;
    return room >= sweep->needed && sweep->count >= (size_t)sweep->query->profile->demand.nodes;
}

static usec sweep_to_start(struct sweep *sweep, usec time)
{
    struct timers *changes = &sweep->profile->changes;
    while ((time = earliest_power(sweep->profile, sweep->query,
                                  after_closures(sweep->profile, sweep->query, time))) <
           sweep->query->before) {
        sweep->choices = 0;
        for (struct timer *due; (due = timers_pop(changes, time));)
            visit(sweep, container_of(due, struct availability_site, next_change), time);
        for (struct availability_site *site;
             sweep->choices < ENOUGH_CHOICES && (site = next_to_join(sweep, time));)
            visit(sweep, site, time);
        if (sweep->room >= sweep->needed)
            look_again(sweep, time);
        if (sweep->room >= sweep->needed && sites_suffice(sweep))
            return time;
        time = timers_next(changes);
        for (int i = 0; i < sweep->tree_count; i++)
            time = usec_min(time, joins_at(sweep, sweep->next[i]));
    }
    return TIME_NEVER;
}

/* Idle GPUs in millionths, or for a CPU job free thousandths of a CPU. */
static int64_t free_at(const struct availability *profile, const struct availability_site *site,
                       usec time)
{
    return step_function_seek(site->gpu_group == NO_GROUP ? &profile->nodes[site->node].cpu_milli
                                                          : &profile->groups[site->gpu_group].idle,
                              time)
        .value;
}

static void add_part(struct sweep *sweep, struct booking *booking,
                     const struct availability_site *site, int32_t units)
{
    struct availability *profile = sweep->profile;
    struct booking_part part = {site->node, site->gpu_group, units, 0};
    if (site->gpu_group != NO_GROUP)
        booking->share = share_in_group(profile, sweep->query, site->gpu_group);
    if (site->gpu_group != NO_GROUP && booking->share < WHOLE_GPU)
        part.shared_gpu = find_shared_gpu(&profile->groups[site->gpu_group], booking->share,
                                          booking->start, booking->end);
    booking_add_part(profile, booking, part);
}

/* When the sites are compared for how full they are. */
static usec time_of_fullness(const struct sweep *sweep, const struct booking *booking)
{
    return sweep->query->spare_idle ? sweep->profile->origin : booking->start;
}

static int fullest_first(const void *left, const void *right)
{
    const struct availability_site *a = *(struct availability_site *const *)left;
    const struct availability_site *b = *(struct availability_site *const *)right;
    if (a->free != b->free)
        return a->free < b->free ? -1 : 1;
    return a->by_first_free.id < b->by_first_free.id ? -1 : 1;
}

/* Takes the roomiest sites whole, and the rest from the fullest site that has it. */
static void take_packed(struct sweep *sweep, struct booking *booking)
{
    const struct availability *profile = sweep->profile;
    struct availability_site **site = profile->with_room, **end = site + sweep->count;
    int32_t left = sweep->needed;
    for (; (*site)->room < left; site++) {
        add_part(sweep, booking, *site, (*site)->room);
        left -= (*site)->room;
    }
    usec when = time_of_fullness(sweep, booking);
    const struct availability_site *fullest = *site;
    int64_t least = free_at(profile, fullest, when);
    while (++site < end && (*site)->room >= left) {
        int64_t free = free_at(profile, *site, when);
        fullest = free < least ? *site : fullest;
        least = free < least ? free : least;
    }
    add_part(sweep, booking, fullest, left);
}

/* Takes the fullest site with room for each node of the job's shape. */
static void take_shape(struct sweep *sweep, struct booking *booking)
{
    struct availability_site **sites = sweep->profile->with_room;
    const struct demand *demand = booking->demand;
    for (size_t i = 0; i < sweep->count; i++)
        sites[i]->free = free_at(sweep->profile, sites[i], time_of_fullness(sweep, booking));
    sort_few(sites, sweep->count, sizeof(struct availability_site *), fullest_first);
    int32_t larger = demand->gpus % demand->nodes, smaller = demand->nodes - larger;
    for (size_t i = 0; larger || smaller; i++)
        if (larger && sites[i]->room == sweep->most_part) {
            add_part(sweep, booking, sites[i], sweep->most_part);
            larger--;
        } else if (smaller) {
            add_part(sweep, booking, sites[i], sweep->least_part);
            smaller--;
        }
}

/* The type that sets the speed of a job that spans types. */
static int slowest_type(const struct sweep *sweep, const struct booking *booking)
{
    const struct job_profile *profile = sweep->query->profile;
    const struct gpu_group *groups = sweep->profile->workload->cluster->gpu_groups;
    type_set types = 0;
    for (uint32_t i = 0; i < booking->part_count; i++)
        types |= type_bit(groups[booking->parts[i].gpu_group].type);
    for (type_set rest = types & profile->demand.types; rest; rest &= rest - 1)
        if (!(types & ~(rest & -rest) & ~profile_span_with(profile, lowest_bit(rest))))
            return lowest_bit(rest);
    return booking->type;
}

/* How much of the site's room is not idle yet at the origin. */
static int32_t room_to_come(const struct availability *profile,
                            const struct availability_site *site)
{
    int64_t idle = free_at(profile, site, profile->origin) / WHOLE_GPU;
    return idle >= site->room ? 0 : site->room - (int32_t)(idle > 0 ? idle : 0);
}

/* Takes the GPUs that become free later before any that are idle now. */
static void take_sparing_idle(struct sweep *sweep, struct booking *booking)
{
    struct availability_site **sites = sweep->profile->with_room;
    int64_t of_idle = sweep->needed;
    for (size_t i = 0; i < sweep->count; i++)
        of_idle -= room_to_come(sweep->profile, sites[i]);
    int32_t left = sweep->needed;
    for (size_t i = 0; left && i < sweep->count; i++) {
        int32_t units = room_to_come(sweep->profile, sites[i]), idle = sites[i]->room - units;
        int32_t extra = of_idle <= 0 ? 0 : of_idle < idle ? (int32_t)of_idle : idle;
        of_idle -= extra;
        units = units + extra < left ? units + extra : left;
        if (units)
            add_part(sweep, booking, sites[i], units);
        left -= units;
    }
}

static void begin_booking(const struct availability_query *query, struct booking *booking,
                          usec start)
{
    booking->start = start;
    booking->end = usec_min(start + query->length, TIME_NEVER);
    booking->demand = &query->profile->demand;
    booking->share = query->whole_gpu ? WHOLE_GPU : booking->demand->share;
    booking->type = (int8_t)query_type(query);
    booking->part_count = 0;
}

static bool find_by_node(struct availability *profile, const struct availability_query *query,
                         struct booking *booking, usec from)
{
    struct sweep sweep;
    open_sweep(&sweep, profile, query);
    usec start = sweep_to_start(&sweep, from);
    close_sweep(&sweep);
    if (start == TIME_NEVER)
        return false;
    begin_booking(query, booking, start);
    if (booking->demand->nodes)
        take_shape(&sweep, booking);
    else if (query->spare_idle && query->types && sweep.needed > 1 &&
             sweep.most_sites == sweep.needed && sweep.least_part == 1)
        take_sparing_idle(&sweep, booking);
    else
        take_packed(&sweep, booking);
    if (query->types & (query->types - 1))
        booking->type = (int8_t)slowest_type(&sweep, booking);
    return true;
}

static int64_t gpus_needed(const struct availability_query *query)
{
    const struct demand *demand = &query->profile->demand;
    return (int64_t)demand->gpus * (query->whole_gpu ? WHOLE_GPU : demand->share);
}

bool availability_find(struct availability *profile, const struct availability_query *query,
                       struct booking *booking)
{
    usec start = usec_max(query->from, profile->origin);
    if (profile->by_node)
        return find_by_node(profile, query, booking, start);
    for (usec found = TIME_NONE; query->types && start != found;) {
        found = step_function_earliest(&profile->gpus[query_type(query)], start, gpus_needed(query),
                                       query->length);
        start = earliest_power(profile, query, found);
    }
    if (start >= query->before)
        return false;
    begin_booking(query, booking, start);
    return true;
}

/* Looks at what the site holds from `from` through `time`, and at when that may shrink. Returns its
 * room if that is for good, and otherwise 0. */
static int32_t visit_through(struct sweep *sweep, struct availability_site *site, usec from,
                             usec time)
{
    look_at(sweep, site, from, time + 1);
    if (site->room <= 0)
        return 0;
    if (!site_may_shrink(sweep->profile, sweep->query, site, time))
        return site->room;
    timers_set(&sweep->profile->changes, &site->next_change,
               site_next_change(sweep->profile, sweep->query, site, time));
    return 0;
}

static usec free_until_by_node(struct availability *profile, const struct availability_query *query,
                               usec from)
{
    struct sweep sweep;
    open_sweep(&sweep, profile, query);
    int64_t for_good = 0;
    for (struct availability_site *site;
         for_good < sweep.needed && (site = next_to_join(&sweep, from));)
        for_good += visit_through(&sweep, site, from, from);
    usec time = from;
    while (sweep.room >= sweep.needed && (time = timers_next(&profile->changes)) < TIME_NEVER)
        visit_through(&sweep,
                      container_of(timers_pop(&profile->changes, time), struct availability_site,
                                   next_change),
                      from, time);
    close_sweep(&sweep);
    return time;
}

usec availability_free_until(struct availability *profile, const struct availability_query *query)
{
    usec from = usec_max(query->from, profile->origin), until = TIME_NEVER;
    if (profile->by_node)
        until = free_until_by_node(profile, query, from);
    else if (query->types)
        until =
            step_function_first_below(&profile->gpus[query_type(query)], from, gpus_needed(query));
    /* The job may get the most frugal GPUs. */
    const struct power *cap = &profile->workload->power;
    int64_t power = cap->capped && query->types
                        ? power_least_draw(cap, &query->profile->demand, query_type(query))
                        : 0;
    return power ? usec_min(until, step_function_first_below(&profile->power, from, power)) : until;
}
