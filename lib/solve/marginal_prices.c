/* A job moves to the new GPU, another to the one that it left, and so on. A type's price is the
 * gain of the best such chain, which is a longest path. */
#include "solve/marginal_prices.h"

#define SLIVER 1e-6 /* of one job's time; less is rounding */

/* The best gains for each GPU that a job takes on a type. */
struct moves {
    double from_idle[MAX_TYPES];
    double from_type[MAX_TYPES][MAX_TYPES]; /* by the type that it leaves, and the one it takes */
};

static double worth_per_gpu(const struct job_class *class, size_t type)
{
    return class->worth[type] * class->speed[type] / class->gpus;
}

static void add_moves(const struct job_class *class, double lost, double *gain)
{
    for_each_type (k, class->types) {
        double net = worth_per_gpu(class, k) - lost;
        gain[k] = net > gain[k] ? net : gain[k];
    }
}

static void add_class(const struct job_class *class, const double *alone, struct moves *moves)
{
    double idle = 1;
    for_each_type (k, class->types) {
        idle -= alone[k];
        if (class->count * alone[k] > SLIVER)
            add_moves(class, worth_per_gpu(class, k), moves->from_type[k]);
    }
    if (class->count * idle > SLIVER)
        add_moves(class, 0, moves->from_idle);
}

void lower_to_marginal_prices(const struct program *program, struct solution *solution)
{
    size_t types = (size_t)program->type_count;
    if (program->beside)
        return;
    struct moves moves = {0};
    for (size_t from = 0; from < types; from++)
        for (size_t to = 0; to < types; to++)
            moves.from_type[from][to] = -INFINITY;
    for (size_t c = 0; c < program->class_count; c++) {
        if (program->classes[c].floor > 0)
            return;
        add_class(&program->classes[c], solution->alone + c * types, &moves);
    }
    double *least = moves.from_idle;
    for (size_t pass = 0; pass < types; pass++)
        for (size_t from = 0; from < types; from++)
            for (size_t to = 0; to < types; to++)
                least[to] = fmax(least[to], least[from] + moves.from_type[from][to]);
    for (size_t k = 0; k < types; k++)
        solution->price[k] = fmin(solution->price[k], least[k]);
}
