/* Whether a demand fits on the empty cluster, and on how few nodes. */
#include "model/workload_parts.h"

#include <stdlib.h>
#include <string.h>

struct group_likeness {
    int64_t cpu_milli, memory_mb;
    int32_t type, gpus; /* NO_TYPE and 0 stand for a node as a CPU job sees it */
    uint32_t partition, unused;
};

struct group_class {
    struct group_likeness like;
    int64_t gpu_groups;
};

struct tally {
    struct intern_table seen;
    struct group_class *classes;
    size_t capacity;
};

static bool count_one(struct tally *tally, struct group_likeness like)
{
    size_t known = tally->seen.count;
    uint32_t id = intern(&tally->seen, &like, sizeof like);
    if (id == NO_NAME || !array_reserve(tally->classes, tally->capacity, known + 1))
        return false;
    if (id == known)
        tally->classes[id] = (struct group_class){like, 0};
    tally->classes[id].gpu_groups++;
    return true;
}

static bool count_node(struct tally *tally, const struct cluster *cluster, const struct node *node,
                       uint32_t partition)
{
    struct group_likeness like = {node->cpu_milli, node->memory_mb, NO_TYPE, 0, partition, 0};
    bool ok = count_one(tally, like);
    for (uint32_t b = 0; ok && b < node->gpu_group_count; b++) {
        like.type = cluster->gpu_groups[node->first_group + b].type;
        like.gpus = cluster->gpu_groups[node->first_group + b].gpus;
        ok = count_one(tally, like);
    }
    return ok;
}

static int by_partition(const void *left, const void *right)
{
    const struct group_class *a = left, *b = right;
    return (a->like.partition > b->like.partition) - (a->like.partition < b->like.partition);
}

bool fit_survey_make(struct fit_survey *survey, const struct cluster *cluster, struct arena *arena)
{
    *survey = (struct fit_survey){0};
    struct tally tally = {0};
    bool ok = true;
    for (size_t n = 0; ok && n < cluster->node_count; n++) {
        const struct node *node = &cluster->nodes[n];
        survey->limits_cpus |= node->cpu_milli < UNLIMITED;
        survey->limits_memory |= node->memory_mb < UNLIMITED;
        ok = count_node(&tally, cluster, node, NO_NAME);
        for (uint32_t p = 0; ok && p < node->partition_count; p++)
            ok = count_node(&tally, cluster, node, node->partitions[p]);
    }
    survey->class_count = tally.seen.count;
    survey->classes = arena_array(arena, struct group_class, survey->class_count);
    ok = ok && survey->classes;
    if (ok && tally.classes) {
        memcpy(survey->classes, tally.classes, survey->class_count * sizeof *tally.classes);
        qsort(survey->classes, survey->class_count, sizeof *survey->classes, by_partition);
    }
    intern_table_free(&tally.seen);
    mem_free(tally.classes);
    return ok;
}

struct class_range {
    const struct group_class *first, *end;
};

static struct class_range classes_of(const struct fit_survey *survey, uint32_t partition)
{
    const struct group_class *first = survey->classes, *last = first + survey->class_count;
    while (first < last && first->like.partition != partition)
        first++;
    const struct group_class *end = first;
    while (end < last && end->like.partition == partition)
        end++;
    return (struct class_range){first, end};
}

static int32_t room_in(const struct group_class *alike, const struct demand *demand)
{
    int32_t served = demand_served(demand, alike->like.cpu_milli, alike->like.memory_mb);
    return alike->like.type != NO_TYPE && alike->like.gpus < served ? alike->like.gpus : served;
}

/* Takes the roomiest GPU groups first. 0 if all of them are not enough. */
static int32_t fewest_groups(struct class_range range, const struct demand *demand, int type)
{
    int64_t needed = demand->gpus ? demand->gpus : 1, used = 0;
    for (int32_t below = INT32_MAX;;) {
        int32_t room = 0;
        int64_t gpu_groups = 0;
        for (const struct group_class *alike = range.first; alike < range.end; alike++) {
            int32_t here = alike->like.type == type ? room_in(alike, demand) : 0;
            if (here < below && here >= room) {
                gpu_groups = alike->gpu_groups + (here == room ? gpu_groups : 0);
                room = here;
            }
        }
        if (!room)
            return 0;
        if (gpu_groups * room >= needed)
            return (int32_t)(used + (needed + room - 1) / room);
        needed -= gpu_groups * room;
        used += gpu_groups;
        below = room;
    }
}

enum reject_reason fit_demand(const struct fit_survey *survey, struct demand *demand,
                              int32_t *fewest_nodes)
{
    struct class_range range = classes_of(survey, demand->partition);
    if (!demand->gpus)
        return fewest_groups(range, demand, NO_TYPE) ? REJECT_NONE : REJECT_HOST;
    const struct demand gpus_alone = {.gpus = demand->gpus};
    enum reject_reason reject_reason = REJECT_SIZE;
    for (type_set rest = demand->types; rest; rest &= rest - 1) {
        int type = __builtin_ctzll(rest);
        fewest_nodes[type] = fewest_groups(range, demand, type);
        if (fewest_nodes[type])
            continue;
        demand->types &= ~type_bit(type);
        if (fewest_groups(range, &gpus_alone, type))
            reject_reason = REJECT_HOST;
    }
    return demand->types ? REJECT_NONE : reject_reason;
}
