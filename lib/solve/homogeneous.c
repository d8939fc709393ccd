/* Iterative proportional fitting. It converges quickly only if each fraction that it may raise can
 * really be above 0, so the others are found first, from the solution in hand. */
#include "solve/homogeneous.h"

#define TOLERANCE 1e-9

enum { MOST_GROUPS = 2 * MAX_TYPES };

/* Classes that may be given time on the same types are split alike. */
struct group {
    type_set open;
    double gpus;
};

struct fitting {
    const struct program *program;
    double *alone;
    double room[MAX_TYPES];    /* the GPUs that pairs leave */
    double size[MAX_TYPES];    /* what the split is in proportion to */
    type_set spare;            /* types with idle GPUs */
    type_set reach[MAX_TYPES]; /* where a chain of moves can pass on a type's load */
    struct group groups[MOST_GROUPS];
    int group_count;
    size_t grouped; /* the classes before this one are in the groups */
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

/* The class as a group of its own. Sets *time to the sum of its fractions. */
static struct group group_of(const struct fitting *fitting, size_t c, double *time)
{
    const struct job_class *class = &fitting->program->classes[c];
    const double *alone = fitting->alone + c * fitting->program->type_count;
    type_set outlets = fitting->spare, open = 0;
    *time = 0;
    for_each_type (k, class->types) {
        *time += alone[k];
        outlets |= alone[k] > 0 ? type_bit((int)k) : 0;
    }
    for_each_type (k, class->types)
        open |= fitting->reach[k] & outlets ? type_bit((int)k) : 0;
    return (struct group){open, class->count * class->gpus * *time};
}

static void find_groups(struct fitting *fitting)
{
    for (double time;
         fitting->grouped < fitting->program->class_count && fitting->group_count < MOST_GROUPS;
         fitting->grouped++) {
        struct group own = group_of(fitting, fitting->grouped, &time);
        int g = 0;
        while (g < fitting->group_count && fitting->groups[g].open != own.open)
            g++;
        fitting->group_count += g == fitting->group_count;
        fitting->groups[g].open = own.open;
        fitting->groups[g].gpus += own.gpus;
    }
}

static double size_of(const struct fitting *fitting, type_set types)
{
    double size = 0;
    for_each_type (k, types)
        size += fitting->size[k];
    return size;
}

static void add_use(const struct fitting *fitting, struct group group, double *use)
{
    double gpus_per_size = group.gpus / size_of(fitting, group.open);
    for_each_type (k, group.open)
        use[k] += gpus_per_size * fitting->size[k];
}

static void split(const struct fitting *fitting, size_t c)
{
    double time, *alone = fitting->alone + c * fitting->program->type_count;
    type_set open = group_of(fitting, c, &time).open;
    double time_per_size = time / size_of(fitting, open);
    for_each_type (k, open)
        alone[k] = time_per_size * fitting->size[k];
}

/* One step. True if the sizes were right already. */
static bool refit(struct fitting *fitting)
{
    const struct program *program = fitting->program;
    double use[MAX_TYPES] = {0}, time;
    for (int g = 0; g < fitting->group_count; g++)
        add_use(fitting, fitting->groups[g], use);
    for (size_t c = fitting->grouped; c < program->class_count; c++)
        add_use(fitting, group_of(fitting, c, &time), use);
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
    find_groups(&fitting);
    /* Should it not settle, the solution in hand is as good by the objective. */
    for (int step = 0; step < 500; step++) {
        if (refit(&fitting)) {
            for (size_t c = 0; c < program->class_count; c++)
                split(&fitting, c);
            return;
        }
    }
}
