/* Iterative proportional fitting. It converges quickly only if each fraction that it may raise can
 * really be above 0, so the others are found first, from the solution in hand. */
#include "solve/homogeneous.h"

#define TOLERANCE 1e-9

struct fitting {
    const struct program *program;
    double *alone;
    double room[MAX_TYPES];    /* the GPUs that pairs leave */
    double size[MAX_TYPES];    /* what the split is in proportion to */
    type_set spare;            /* types with idle GPUs */
    type_set reach[MAX_TYPES]; /* where a chain of moves can pass on a type's load */
};

static void find_reach(struct fitting *fitting)
{
    const struct program *program = fitting->program;
    double use[MAX_TYPES] = {0};
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        for_each_type (k, class->types) {
            double fraction = fitting->alone[c * program->type_count + k];
            use[k] += class->count * class->gpus * fraction;
            fitting->reach[k] |= fraction > 0 ? class->types : type_bit((int)k);
        }
    }
    for (int via = 0; via < program->type_count; via++) {
        if (use[via] < fitting->room[via] * (1 - 100 * TOLERANCE))
            fitting->spare |= type_bit(via);
        for (int k = 0; k < program->type_count; k++)
            if (fitting->reach[k] & type_bit(via))
                fitting->reach[k] |= fitting->reach[via];
    }
}

/* Adds the class's even split to `use`, and with `keep` makes it its fractions. */
static void split(const struct fitting *fitting, size_t c, bool keep, double *use)
{
    const struct job_class *class = &fitting->program->classes[c];
    double *alone = fitting->alone + c * fitting->program->type_count, time = 0, size = 0;
    type_set outlets = fitting->spare, open = 0;
    for_each_type (k, class->types) {
        time += alone[k];
        outlets |= alone[k] > 0 ? type_bit((int)k) : 0;
    }
    for_each_type (k, class->types) {
        open |= fitting->reach[k] & outlets ? type_bit((int)k) : 0;
        size += fitting->reach[k] & outlets ? fitting->size[k] : 0;
    }
    double time_per_size = time / size;
    for_each_type (k, open) {
        use[k] += class->count * class->gpus * time_per_size * fitting->size[k];
        if (keep)
            alone[k] = time_per_size * fitting->size[k];
    }
}

/* One step. True if the sizes were right already. */
static bool refit(struct fitting *fitting)
{
    const struct program *program = fitting->program;
    double use[MAX_TYPES] = {0};
    for (size_t c = 0; c < program->class_count; c++)
        split(fitting, c, false, use);
    bool fits = true;
    for (int k = 0; k < program->type_count; k++)
        fits &= use[k] <= fitting->room[k] + TOLERANCE * program->capacity[k];
    for (int k = 0; !fits && k < program->type_count; k++)
        if (use[k] > 0)
            fitting->size[k] =
                fmin(program->capacity[k], fitting->size[k] * fitting->room[k] / use[k]);
    return fits;
}

void split_by_type_size(const struct program *program, struct solution *solution)
{
    struct fitting fitting = {.program = program, .alone = solution->alone};
    for (int k = 0; k < program->type_count; k++)
        fitting.room[k] = fitting.size[k] = program->capacity[k];
    for (size_t i = 0; i < solution->pairing_count; i++) {
        struct pairing pair = solution->pairings[i];
        fitting.room[pair.type] -= pair.time * program->classes[pair.first].gpus;
    }
    for (int k = 0; k < program->type_count; k++)
        fitting.room[k] = fmax(fitting.room[k], 1e-3 * TOLERANCE);
    find_reach(&fitting);
    /* Should it not settle, the solution in hand is as good by the objective. */
    for (int step = 0; step < 500; step++) {
        if (refit(&fitting)) {
            double use[MAX_TYPES] = {0};
            for (size_t c = 0; c < program->class_count; c++)
                split(&fitting, c, true, use);
            return;
        }
    }
}
