#include "policy/queue/lineup.h"

#include <stdlib.h>

static struct lineup_place *place_of(const struct heap_node *node)
{
    return container_of(node, struct lineup_place, node);
}

static bool best_first(const struct heap_node *a, const struct heap_node *b, const void *unused)
{
    (void)unused;
    return place_before(place_of(a), place_of(b));
}

bool lineup_init(struct lineup *lineup, const struct policy_setup *setup, size_t owner_count,
                 struct lineup_rules rules)
{
    size_t partitions = setup->workload->cluster->partitions.count + 1;
    *lineup = (struct lineup){.rules = rules,
                              .sched = setup->sched,
                              .arena = setup->arena,
                              .owners = arena_array(setup->arena, struct owner, owner_count),
                              .owner_count = owner_count,
                              .blocked_in = arena_array(setup->arena, uint64_t, partitions)};
    if (setup->arena->failed)
        return fail_memory(setup->diag);
    list_init(&lineup->lines);
    for (struct owner *owner = lineup->owners; owner < lineup->owners + owner_count; owner++) {
        owner->room = UNLIMITED;
        list_init(&owner->cohorts);
    }
    return true;
}

void lineup_free(struct lineup *lineup)
{
    intern_table_free(&lineup->ids);
    mem_free(lineup->cohorts);
}

static void enqueue(struct lineup_place *place)
{
    heap_insert(&place->cohort->members, &place->node, best_first, NULL);
    place->queued = true;
}

static void dequeue(struct lineup_place *place)
{
    if (place->queued)
        heap_remove(&place->cohort->members, &place->node, best_first, NULL);
    place->queued = false;
}

static void stand_for_first(struct cohort *cohort)
{
    const struct lineup_place *first = place_of(cohort->members);
    struct standing shift = cohort->owner ? cohort->owner->shift : (struct standing){0};
    cohort->place.standing =
        (struct standing){first->standing.tier + shift.tier, first->standing.value + shift.value};
    cohort->place.submit_order = first->submit_order;
    cohort->place.job = first->job;
}

static void keep_listed(struct lineup *lineup, struct cohort *cohort)
{
    if (cohort->members && !cohort->listed)
        list_append(cohort->owner ? &cohort->owner->cohorts : &lineup->lines, &cohort->link);
    else if (!cohort->members && cohort->listed)
        list_remove(&cohort->link);
    cohort->listed = cohort->members;
}

/* Carries a change in the cohort up to its line. */
static void settle(struct lineup *lineup, struct cohort *cohort)
{
    for (; cohort; cohort = cohort->place.cohort) {
        dequeue(&cohort->place);
        keep_listed(lineup, cohort);
        if (!cohort->members)
            continue;
        stand_for_first(cohort);
        if (cohort->owner &&
            demand_share(&cohort->place.job->profile->demand) <= cohort->owner->room)
            enqueue(&cohort->place);
    }
    lineup->disturbed = true;
}

static struct cohort *cohort_for(struct lineup *lineup, const uint32_t *key, size_t length)
{
    size_t known = lineup->ids.count;
    if (!array_reserve(lineup->cohorts, lineup->capacity, known + 1))
        return NULL;
    uint32_t id = intern(&lineup->ids, key, length * sizeof *key);
    if (id == known && (lineup->cohorts[id] = arena_array(lineup->arena, struct cohort, 1)))
        lineup->cohorts[id]->id = id;
    return id == NO_NAME ? NULL : lineup->cohorts[id];
}

static struct cohort *innermost_cohort(struct lineup *lineup, const struct job *job,
                                       struct lineup_path path)
{
    const struct demand *demand = &job->profile->demand;
    uint32_t line[] = {path.any_demand ? demand->partition : demand->id,
                       path.any_demand ? 0 : sched_placer_class(lineup->sched, job), path.variant};
    struct cohort *cohort = cohort_for(lineup, line, COUNT_OF(line));
    for (size_t level = 0; cohort && level < path.depth; level++) {
        struct cohort *outer = cohort;
        uint32_t inner[] = {outer->id, path.owners[level]};
        if ((cohort = cohort_for(lineup, inner, COUNT_OF(inner)))) {
            cohort->place.cohort = outer;
            cohort->owner = &lineup->owners[path.owners[level]];
        }
    }
    return cohort;
}

void lineup_add(struct lineup *lineup, struct lineup_place *place, struct job *job,
                struct standing standing, struct lineup_path path)
{
    *place = (struct lineup_place){standing, job->submit_order, .job = job,
                                   .cohort = innermost_cohort(lineup, job, path)};
    if (!place->cohort) {
        lineup->failed = true;
        return;
    }
    enqueue(place);
    if (place->cohort->members == &place->node)
        settle(lineup, place->cohort);
}

void lineup_remove(struct lineup *lineup, struct lineup_place *place)
{
    if (!place->cohort)
        return;
    bool was_first = place->cohort->members == &place->node;
    dequeue(place);
    if (was_first)
        settle(lineup, place->cohort);
    place->cohort = NULL;
}

void lineup_update(struct lineup *lineup, uint32_t owner)
{
    list_for_each (link, &lineup->owners[owner].cohorts)
        settle(lineup, container_of(link, struct cohort, link));
}

void lineup_update_all(struct lineup *lineup)
{
    list_for_each (link, &lineup->lines)
        line_of(link)->members = NULL;
    for (size_t owner = 0; owner < lineup->owner_count; owner++)
        list_for_each (link, &lineup->owners[owner].cohorts) {
            struct cohort *cohort = container_of(link, struct cohort, link);
            stand_for_first(cohort);
            enqueue(&cohort->place);
        }
    list_for_each (link, &lineup->lines)
        stand_for_first(line_of(link));
}

bool could_fit(const struct sched *sched, const struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    /* A MIG slice may be a little smaller than the fraction that it serves. */
    int64_t least = demand->share < WHOLE_GPU ? 1 : demand_share(demand);
    for (type_set rest = demand->types; rest; rest &= rest - 1)
        if (sched_free_share(sched, demand->partition, __builtin_ctzll(rest)) >= least)
            return true;
    return !demand->gpus;
}

static uint64_t *blocked_in(const struct lineup *lineup, const struct job *job)
{
    return &lineup->blocked_in[(uint32_t)(job->profile->demand.partition + 1)];
}

/* A line is in no cohort, so its heap node is free for this. */
static struct heap_node *lines_to_offer(struct lineup *lineup)
{
    struct heap_node *lines = NULL;
    bool all = lineup->rules.block || lineup->rules.offer_all;
    list_for_each (link, &lineup->lines) {
        struct cohort *line = line_of(link);
        if (line->passed_in != lineup->walk && (all || could_fit(lineup->sched, line->place.job)))
            heap_insert(&lines, &line->place.node, best_first, NULL);
    }
    lineup->disturbed = false;
    return lines;
}

void lineup_walk(struct lineup *lineup, bool (*take)(void *context, struct job *job), void *context)
{
    lineup->walk++;
    for (struct heap_node *lines = lines_to_offer(lineup); lines && !lineup->failed;) {
        struct cohort *line = container_of(lines, struct cohort, place.node);
        struct job *job = line->place.job;
        uint64_t walk = lineup->walk;
        heap_remove(&lines, lines, best_first, NULL);
        if (*blocked_in(lineup, job) == walk || !take(context, job)) {
            line->passed_in = walk;
            if (lineup->rules.block)
                *blocked_in(lineup, job) = walk;
        }
        if (lineup->disturbed)
            lines = lines_to_offer(lineup);
    }
}
