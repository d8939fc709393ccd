/* Whether a demand fits on the empty cluster, and on how few nodes. */
#include "model/workload_parts.h"

#include <stdlib.h>
#include <string.h>

struct group_likeness {
    int64_t cpu_milli, memory_mb;
    int32_t type, gpus; /* NO_TYPE and 0 stand for a node as a CPU job sees it */
    uint32_t partition;
    uint32_t mig; /* this and `draw` are set only under a power cap */
    int64_t draw; /* see group_draw */
};

struct group_class {
    struct group_likeness like;
    int64_t gpu_groups;
};

struct tally {
    struct intern_table seen;
    struct group_class *classes;
    size_t capacity;
    bool capped;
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
    struct group_likeness like = {node->cpu_milli, node->memory_mb, NO_TYPE, 0,
                                  .partition = partition};
    bool ok = count_one(tally, like);
    for (uint32_t b = 0; ok && b < node->gpu_group_count; b++) {
        const struct gpu_group *gpu_group = &cluster->gpu_groups[node->first_group + b];
        like.type = gpu_group->type;
        like.gpus = gpu_group->gpus;
        like.mig = tally->capped && gpu_group->mig;
        like.draw = tally->capped ? group_draw(gpu_group) : 0;
        ok = count_one(tally, like);
    }
    return ok;
}

static int by_partition(const void *left, const void *right)
{
    const struct group_class *a = left, *b = right;
    return (a->like.partition > b->like.partition) - (a->like.partition < b->like.partition);
}

bool fit_survey_make(struct fit_survey *survey, const struct workload *workload,
                     const bool *left_out, struct arena *arena)
{
    const struct cluster *cluster = workload->cluster;
    const struct power *power = &workload->power;
    *survey = (struct fit_survey){.cluster = cluster,
                                  .power_budget = power->capped ? power->budget : INT64_MAX};
    struct tally tally = {.capped = power->capped};
    bool ok = true;
    for (size_t n = 0; ok && n < cluster->node_count; n++) {
        const struct node *node = &cluster->nodes[n];
        if (left_out && left_out[n])
            continue;
        survey->limits_cpus |= node->cpu_milli < UNLIMITED;
        survey->limits_memory |= node->memory_mb < UNLIMITED;
        survey->mixed_nodes |= node->gpu_group_count > 1;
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

/* One question: does this demand fit on these types? */
struct fit_question {
    const struct group_class *first, *end; /* the classes of the demand's partition */
    const struct demand *demand;
    type_set types; /* none for a CPU job */
    int64_t power_budget;
};

static struct fit_question question_of(const struct fit_survey *survey, const struct demand *demand,
                                       type_set types)
{
    const struct group_class *first = survey->classes, *last = first + survey->class_count;
    while (first < last && first->like.partition != demand->partition)
        first++;
    const struct group_class *end = first;
    while (end < last && end->like.partition == demand->partition)
        end++;
    return (struct fit_question){first, end, demand, types, survey->power_budget};
}

/* A GPU group counts only if the power cap would allow the whole job on GPUs like its own. */
static int32_t room_in(const struct fit_question *question, const struct group_likeness *like)
{
    const struct demand *demand = question->demand;
    if (like->type == NO_TYPE)
        return demand->gpus ? 0 : demand_served(demand, like->cpu_milli, like->memory_mb);
    if (!(question->types & type_bit(like->type)) ||
        (like->draw && demand_draw(demand, like->draw, like->mig) > question->power_budget))
        return 0;
    int32_t served = demand_served(demand, like->cpu_milli, like->memory_mb);
    return like->gpus < served ? like->gpus : served;
}

static int64_t groups_with_room(const struct fit_question *question, int32_t units)
{
    int64_t count = 0;
    for (const struct group_class *alike = question->first; alike < question->end; alike++)
        count += room_in(question, &alike->like) >= units ? alike->gpu_groups : 0;
    return count;
}

/* The least room that a node must have to be of use. */
static int32_t least_part(const struct demand *demand)
{
    return demand->nodes && demand->gpus ? demand->gpus / demand->nodes : 1;
}

static bool shape_fits(const struct fit_question *question)
{
    const struct demand *demand = question->demand;
    return groups_with_room(question, least_part(demand)) >= demand->nodes &&
           groups_with_room(question, least_part(demand) + 1) >= demand->gpus % demand->nodes;
}

/* Takes the roomiest GPU groups first. 0 if all of them are not enough. */
static int32_t fewest_groups(const struct fit_question *question)
{
    const struct demand *demand = question->demand;
    if (demand->nodes)
        return shape_fits(question) ? demand->nodes : 0;
    int64_t needed = demand->gpus ? demand->gpus : 1, used = 0;
    for (int32_t below = INT32_MAX;;) {
        int32_t room = 0;
        int64_t gpu_groups = 0;
        for (const struct group_class *alike = question->first; alike < question->end; alike++) {
            int32_t here = room_in(question, &alike->like);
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

/* Adds one requirement after another, and names the first that fails. */
static enum reject_reason first_obstacle(struct fit_question question)
{
    const struct demand *demand = question.demand;
    struct demand relaxed = {.gpus = demand->gpus};
    question.demand = &relaxed;
    question.power_budget = INT64_MAX;
    if (demand->gpus && !fewest_groups(&question))
        return REJECT_SIZE;
    relaxed.nodes = demand->nodes;
    if (demand->nodes && !fewest_groups(&question))
        return REJECT_SHAPE;
    question.demand = demand;
    return fewest_groups(&question) ? REJECT_POWER : REJECT_HOST;
}

enum reject_reason fit_demand(const struct fit_survey *survey, struct demand *demand,
                              int32_t *fewest_nodes)
{
    struct fit_question question = question_of(survey, demand, 0);
    if (!demand->gpus)
        return fewest_groups(&question) ? REJECT_NONE : first_obstacle(question);
    type_set asked = demand->types;
    for (type_set rest = asked; rest; rest &= rest - 1) {
        int type = lowest_bit(rest);
        question.types = type_bit(type);
        if (!(fewest_nodes[type] = fewest_groups(&question)))
            demand->types &= ~type_bit(type);
    }
    if (demand->types)
        return REJECT_NONE;
    enum reject_reason reason = REJECT_SIZE; /* of the type on which it gets furthest */
    for (type_set rest = asked; rest; rest &= rest - 1) {
        question.types = type_bit(lowest_bit(rest));
        enum reject_reason here = first_obstacle(question);
        reason = here > reason ? here : reason;
    }
    return reason;
}

bool fit_part(const struct fit_survey *survey, const struct demand *demand, int type)
{
    struct fit_question question = question_of(survey, demand, type_bit(type));
    return groups_with_room(&question, least_part(demand)) > 0;
}

/* What one node gives: GPUs, or for a job with a shape 1 if it holds the shape's largest part. */
static int32_t node_gives(const struct fit_survey *survey, const struct fit_question *question,
                          const struct node *node)
{
    const struct demand *demand = question->demand;
    int32_t gpus = 0, most = 0, served = demand_served(demand, node->cpu_milli, node->memory_mb);
    for (uint32_t g = node->first_group; g < node->first_group + node->gpu_group_count; g++) {
        const struct gpu_group *group = &survey->cluster->gpu_groups[g];
        int64_t draw = survey->power_budget == INT64_MAX ? 0 : group_draw(group);
        int32_t room =
            room_in(question, &(struct group_likeness){node->cpu_milli, node->memory_mb,
                                                       group->type, group->gpus, .draw = draw});
        gpus += room;
        most = room > most ? room : most;
    }
    return demand->nodes ? most >= demand->gpus_per_node : gpus < served ? gpus : served;
}

/* GPU groups of one node share its CPUs and memory, and count as one node of a shape. */
static bool mixed_nodes_suffice(const struct fit_survey *survey,
                                const struct fit_question *question)
{
    const struct demand *demand = question->demand;
    int64_t needed = demand->nodes ? demand->nodes : demand->gpus;
    for (size_t n = 0; needed > 0 && n < survey->cluster->node_count; n++)
        if (node_in_partition(&survey->cluster->nodes[n], demand->partition))
            needed -= node_gives(survey, question, &survey->cluster->nodes[n]);
    return needed <= 0;
}

int32_t fit_together(const struct fit_survey *survey, const struct demand *demand, type_set types)
{
    struct fit_question question = question_of(survey, demand, types);
    int32_t groups = fewest_groups(&question);
    return groups && survey->mixed_nodes && !mixed_nodes_suffice(survey, &question) ? 0 : groups;
}

enum reject_reason why_not_fit(const struct fit_survey *survey, const struct demand *demand,
                               type_set types)
{
    struct fit_question question = question_of(survey, demand, types);
    if (fewest_groups(&question)) /* by GPU groups, but not by nodes or by speeds */
        return demand->nodes                            ? REJECT_SHAPE
               : demand->cpu_milli || demand->memory_mb ? REJECT_HOST
                                                        : REJECT_SIZE;
    return first_obstacle(question);
}

struct fit_survey *workload_survey_without(const struct workload *workload, const bool *left_out,
                                           struct arena *arena)
{
    struct fit_survey *survey = arena_array(arena, struct fit_survey, 1);
    return survey && fit_survey_make(survey, workload, left_out, arena) ? survey : NULL;
}

bool profile_fits_in(const struct fit_survey *survey, const struct job_profile *profile)
{
    struct demand demand = profile->demand;
    int32_t fewest_nodes[MAX_TYPES];
    if (demand.span_types && fit_together(survey, &demand, demand.span_types))
        return true;
    if (fit_demand(survey, &demand, fewest_nodes) != REJECT_NONE)
        return false;
    for (type_set rest = demand.types & demand.packed_only; rest; rest &= rest - 1)
        if (fewest_nodes[lowest_bit(rest)] > profile->fewest_nodes[lowest_bit(rest)])
            demand.types &= ~type_bit(lowest_bit(rest));
    return demand.types || !demand.gpus;
}
