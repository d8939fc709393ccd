#include "place/target_workload.h"

#include <stdlib.h>
#include <string.h>

struct shape {
    int64_t cpu_milli, size;
    type_set types;
};

struct tally {
    struct shape shape;
    uint32_t jobs, order;
};

/* Numbers the shapes in order of first arrival, and returns how many there are, or -1. Jobs that
 * can never run are left out. */
static int64_t count_shapes(const struct workload *workload, struct tally *tallies)
{
    struct tally **by_profile = mem_calloc(workload->profile_count + 1, sizeof(struct tally *));
    struct intern_table seen = {0};
    bool ok = by_profile;
    for (size_t j = 0; ok && j < workload->jobs->count; j++) {
        const struct job_profile *profile =
            workload_profile(workload, &workload->jobs->specs[workload->by_submit[j]]);
        if (profile->reject_reason != REJECT_NONE)
            continue;
        if (!by_profile[profile->id]) {
            const struct demand *demand = &profile->demand;
            struct shape shape = {demand->cpu_milli, demand_share(demand), demand->types};
            uint32_t id = intern(&seen, &shape, sizeof shape);
            ok = id != NO_NAME;
            if (!ok)
                break;
            tallies[id] = (struct tally){shape, tallies[id].jobs, id};
            by_profile[profile->id] = &tallies[id];
        }
        by_profile[profile->id]->jobs++;
    }
    int64_t count = ok ? (int64_t)seen.count : -1;
    intern_table_free(&seen);
    mem_free(by_profile);
    return count;
}

static int commonest_first(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->jobs != b->jobs)
        return a->jobs > b->jobs ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void add_value(struct sorted_values *sorted, int64_t value)
{
    size_t level = count_at_most(sorted, value);
    if (level && sorted->values[level - 1] == value)
        return;
    int64_t *slot = &sorted->values[level];
    memmove(slot + 1, slot, (sorted->count++ - level) * sizeof *slot);
    *slot = value;
}

static uint32_t *tabulate(const struct target_workload *target, const struct tally *tallies,
                          size_t count, int type, struct arena *arena)
{
    size_t rows = target->cpus.count + 1, columns = target->sizes.count + 1;
    uint32_t *table = arena_array(arena, uint32_t, rows * columns);
    if (!table)
        return NULL;
    for (const struct tally *at = tallies; at < tallies + count; at++)
        if (at->shape.types & type_bit(type))
            table[count_at_most(&target->cpus, at->shape.cpu_milli) * columns +
                  count_at_most(&target->sizes, at->shape.size)] += at->jobs;
    for (size_t row = 1; row < rows; row++)
        for (size_t at = row * columns + 1; at < (row + 1) * columns; at++)
            table[at] += table[at - 1] + table[at - columns] - table[at - columns - 1];
    return table;
}

bool target_workload_find(struct target_workload *target, const struct workload *workload,
                          double cover, struct arena *arena)
{
    *target = (struct target_workload){0};
    struct tally *tallies = mem_calloc(workload->profile_count + 1, sizeof *tallies);
    int64_t shapes = tallies ? count_shapes(workload, tallies) : -1;
    if (shapes < 0) {
        mem_free(tallies);
        return false;
    }
    qsort(tallies, (size_t)shapes, sizeof *tallies, commonest_first);
    double all = 0;
    for (int64_t i = 0; i < shapes; i++)
        all += tallies[i].jobs;
    size_t count = 0;
    for (; count < MAX_TARGET_SHAPES && target->jobs < cover * all; count++) {
        target->jobs += tallies[count].jobs;
        if (tallies[count].shape.size) {
            add_value(&target->cpus, tallies[count].shape.cpu_milli);
            add_value(&target->sizes, tallies[count].shape.size);
        }
    }
    for (int type = 0; type < workload->cluster->type_count; type++)
        target->fitting[type] = tabulate(target, tallies, count, type, arena);
    mem_free(tallies);
    return !arena->failed;
}
