#include "solve/pair_pricing.h"

#include <stdlib.h>
#include <string.h>

struct pair_gain {
    double gain;
    uint32_t class;
};

struct best_pair {
    double gain;
    uint32_t partner;
    int type;
};

bool pair_allowed(const struct program *program, size_t first, size_t second, size_t type)
{
    const struct job_class *a = &program->classes[first], *b = &program->classes[second];
    return a->family != NO_FAMILY && b->family != NO_FAMILY && (a != b || a->count >= 2) &&
           (a->types & b->types & type_bit((int)type)) &&
           kept_beside(program, a->family, b->family, type) > 0;
}

double pair_speed(const struct program *program, size_t first, size_t second, size_t type)
{
    const struct job_class *a = &program->classes[first], *b = &program->classes[second];
    return a->speed[type] * kept_beside(program, a->family, b->family, type);
}

bool pairs_prepare(struct pair_search *search, const struct program *program)
{
    size_t classes = program->class_count, families = program->family_count;
    if (!array_reserve(search->members, search->member_capacity, classes) ||
        !array_reserve(search->starts, search->start_capacity, families + 2) ||
        !array_reserve(search->best_pairs, search->best_pair_capacity, classes) ||
        !array_reserve(search->gains, search->gain_capacity, 2 * classes) ||
        !array_reserve(search->found, search->found_capacity, classes))
        return false;
    uint32_t *starts = search->starts;
    memset(starts, 0, (families + 2) * sizeof *starts);
    for (size_t c = 0; c < classes; c++)
        if (program->classes[c].family != NO_FAMILY)
            starts[program->classes[c].family + 2]++;
    for (size_t f = 0; f < families; f++)
        starts[f + 2] += starts[f + 1];
    for (size_t c = 0; c < classes; c++)
        if (program->classes[c].family != NO_FAMILY)
            search->members[starts[program->classes[c].family + 1]++] = (uint32_t)c;
    return true;
}

static int by_gain(const void *left, const void *right)
{
    const struct pair_gain *a = left, *b = right;
    if (a->gain != b->gain)
        return a->gain > b->gain ? -1 : 1;
    return a->class < b->class ? -1 : a->class > b->class;
}

/* One side of a pair of families on one type. Each side pays for half of the GPUs. */
struct side {
    struct pair_gain *gains;
    size_t count;
    double best;
};

static struct side collect(const struct pair_search *search, const struct program *program,
                           const struct pair_duals *duals, uint32_t family, double kept, int type,
                           struct pair_gain *gains)
{
    struct side side = {gains, 0, -INFINITY};
    for (uint32_t i = search->starts[family]; i < search->starts[family + 1]; i++) {
        uint32_t c = search->members[i];
        const struct job_class *class = &program->classes[c];
        if (!(class->types & type_bit(type)))
            continue;
        double pay = duals->work[c] + (duals->worth != 0 ? duals->worth * class->worth[type] : 0);
        double gain =
            pay * class->speed[type] * kept - duals->time[c] - duals->gpu[type] * class->gpus / 2;
        gains[side.count++] = (struct pair_gain){gain, c};
        if (gain > side.best)
            side.best = gain;
    }
    return side;
}

static void consider_pair(struct pair_search *search, struct pair_gain a, struct pair_gain b,
                          int type)
{
    double gain = a.gain + b.gain;
    if (gain > search->best_pairs[a.class].gain)
        search->best_pairs[a.class] = (struct best_pair){gain, b.class, type};
    if (gain > search->best_pairs[b.class].gain)
        search->best_pairs[b.class] = (struct best_pair){gain, a.class, type};
}

/* The best gain of one side with the best of the other, the second with the second, and so on, so
 * that the new columns do not all compete for one partner. */
static void match_families(struct pair_search *search, const struct program *program,
                           const struct pair_duals *duals, uint32_t first, uint32_t second,
                           int type, double least)
{
    double kept = kept_beside(program, first, second, type);
    if (kept <= 0)
        return;
    struct side a = collect(search, program, duals, first, kept, type, search->gains);
    struct side b = collect(search, program, duals, second,
                            kept_beside(program, second, first, type), type, a.gains + a.count);
    if (a.best + b.best <= least)
        return;
    qsort(a.gains, a.count, sizeof *a.gains, by_gain);
    qsort(b.gains, b.count, sizeof *b.gains, by_gain);
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        bool needs_another = first == second && program->classes[a.gains[i].class].count < 2;
        if (i + needs_another < b.count)
            consider_pair(search, a.gains[i], b.gains[i + needs_another], type);
    }
}

void pairs_find(struct pair_search *search, const struct program *program,
                const struct pair_duals *duals, double least)
{
    const uint32_t *starts = search->starts;
    for (size_t c = 0; c < program->class_count; c++)
        search->best_pairs[c] = (struct best_pair){least, 0, NO_TYPE};
    for (uint32_t a = 0; a < program->family_count; a++)
        for (uint32_t b = a; starts[a] < starts[a + 1] && b < program->family_count; b++)
            for (int k = 0; starts[b] < starts[b + 1] && k < program->type_count; k++)
                match_families(search, program, duals, a, b, k, least);
    search->found_count = 0;
    for (uint32_t c = 0; c < program->class_count; c++) {
        struct best_pair mine = search->best_pairs[c], theirs = search->best_pairs[mine.partner];
        bool listed = mine.partner < c && theirs.partner == c && theirs.type == mine.type;
        if (mine.type != NO_TYPE && !listed)
            search->found[search->found_count++] =
                (struct pairing){c, mine.partner, mine.type, mine.gain};
    }
}

void pairs_free(struct pair_search *search)
{
    mem_free(search->members);
    mem_free(search->starts);
    mem_free(search->best_pairs);
    mem_free(search->gains);
    mem_free(search->found);
}
