#include "solve/knapsack_steps.h"

#include <stdbool.h>
#include <string.h>

/* Merges the sorted runs before and from `middle` on. */
static void merge(struct knapsack_step *steps, size_t middle, size_t count,
                  struct knapsack_step *spare)
{
    memcpy(spare, steps, middle * sizeof *steps);
    size_t left = 0, right = middle;
    while (left < middle && right < count) {
        bool overtakes = steps[right].key > spare[left].key;
        steps[left + right - middle] = *(overtakes ? &steps[right] : &spare[left]);
        right += overtakes;
        left += !overtakes;
    }
    memcpy(steps + left + right - middle, spare + left, (middle - left) * sizeof *steps);
}

static void sort_by_insertion(struct knapsack_step *steps, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct knapsack_step step = steps[sorted];
        size_t at = sorted;
        for (; at && step.key > steps[at - 1].key; at--)
            steps[at] = steps[at - 1];
        steps[at] = step;
    }
}

void steps_sort(struct knapsack_step *steps, size_t count)
{
    enum { FIRST_RUN = 8 };
    for (size_t at = 0; at < count; at += FIRST_RUN)
        sort_by_insertion(steps + at, count - at < FIRST_RUN ? count - at : FIRST_RUN);
    for (size_t run = FIRST_RUN; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            merge(steps + at, run, count - at < 2 * run ? count - at : 2 * run, steps + count);
}
