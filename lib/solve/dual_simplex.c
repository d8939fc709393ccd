/* A class's points are idle time, numbered 0, and its types, numbered from 1. It divides its time
 * between the two ends of an edge (pricing.h), in parts that follow from its rate. What remains
 * unknown is the level and the GPUs of the splits, of which there is one fewer than types. So the
 * basis comes down to a matrix with a row for each type, whatever the number of classes.
 *
 * The edges of the last program are only a guess, as its classes may since have changed places. */
#include "solve/dual_simplex.h"

#include "base/mask_tree.h"
#include "solve/pricing.h"

#include <string.h>

#define MARGIN 1e-9 /* as a part of a price; a point that is closer to an edge ties with it */
#define TOLERANCE 1e-10

enum { IDLE, POINTS = 1 + SIMPLEX_TYPES, MOST_STEPS = 24 };

struct edge {
    int slow, fast;    /* the same for a class at its cap */
    type_set points;   /* those two, and the class's splits */
    double slow_speed; /* this and the next are set by sum_use */
    double per_speed;  /* the time that moves to `fast` for a unit of rate; 0 at the cap */
};

/* The basis's equations, solved. Unknown 0 is the level, and the others are the splits' GPUs. */
struct system {
    double inverse[SIMPLEX_TYPES][POINTS]; /* by unknown and point; 0 for idle time */
    double unknowns[SIMPLEX_TYPES];
};

static inline type_set points_of(const struct job_class *class)
{
    return class->types << 1 | 1;
}

static inline double speed_at(const struct job_class *class, size_t point)
{
    return point == IDLE ? 0 : class->speed[point - 1];
}

static inline double fast_time(const struct edge *edge, double rate)
{
    return (rate - edge->slow_speed) * edge->per_speed;
}

/* The line through the ends of an edge, at some prices. */
struct line {
    double at_rest, per_speed;
};

static inline struct line line_of(const struct edge *edge, const double *price)
{
    double per_speed = (price[edge->fast] - price[edge->slow]) * edge->per_speed;
    return (struct line){price[edge->slow] - per_speed * edge->slow_speed, per_speed};
}

/* How much dearer a point is than the same speed on the line. */
static inline double height(const struct job_class *class, struct line line, size_t point,
                            const double *price)
{
    return price[point] - line.at_rest - line.per_speed * speed_at(class, point);
}

static struct edge edge_between(int slow, int fast)
{
    return (struct edge){slow, fast, .points = type_bit(slow) | type_bit(fast)};
}

static struct edge cheapest_edge(const struct dual_simplex *simplex, const struct job_class *class)
{
    struct purchase bought = pricing_buy(class, simplex->price + 1, class->slope * simplex->level);
    return edge_between(1 + (bought.fast_time < 1 ? bought.slow : bought.fast), 1 + bought.fast);
}

static inline bool is_split(const struct edge *edge)
{
    type_set others = edge->points & (edge->points - 1);
    return others & (others - 1);
}

/* The GPUs that the edges take, by point: `fixed` plus the level times `rising`. */
static void sum_use(struct dual_simplex *simplex, const struct program *program, double *fixed,
                    double *rising)
{
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        struct edge *edge = &simplex->edges[c];
        edge->slow_speed = speed_at(class, edge->slow);
        edge->per_speed =
            edge->slow == edge->fast ? 0 : 1 / (speed_at(class, edge->fast) - edge->slow_speed);
        double gpus = class->count * class->gpus, per_rate = gpus * edge->per_speed;
        fixed[edge->slow] += gpus + per_rate * edge->slow_speed;
        fixed[edge->fast] -= per_rate * edge->slow_speed;
        rising[edge->slow] -= per_rate * class->slope;
        rising[edge->fast] += per_rate * class->slope;
    }
}

/* Gauss-Jordan elimination on columns, by point. It leaves the rows of the inverse. */
static void invert(int n, double (*columns)[POINTS], double (*inverse)[POINTS])
{
    double parts[SIMPLEX_TYPES][SIMPLEX_TYPES] = {{0}};
    int pivots[SIMPLEX_TYPES];
    type_set unused = (type_bit(n) - 1) << 1;
    for (int i = 0; i < n; i++)
        parts[i][i] = 1;
    for (int i = n - 1; i >= 0; i--) {
        int best = lowest_bit(unused);
        for_each_type (point, unused)
            best = fabs(columns[i][point]) > fabs(columns[i][best]) ? (int)point : best;
        unused &= ~type_bit(pivots[i] = best);
        double scale = 1 / columns[i][best];
        for (int k = 0; k < n; k++) {
            columns[i][1 + k] *= scale;
            parts[i][k] *= scale;
        }
        for (int j = 0; j < n; j++) {
            double multiple = columns[j][best];
            for (int k = 0; j != i && k < n; k++) {
                columns[j][1 + k] -= multiple * columns[i][1 + k];
                parts[j][k] -= multiple * parts[i][k];
            }
        }
    }
    for (int unknown = 0; unknown < n; unknown++) {
        inverse[unknown][IDLE] = 0;
        for (int i = 0; i < n; i++)
            inverse[unknown][pivots[i]] = parts[i][unknown];
    }
}

/* Finds the level and the splits that fill every type, and the prices at which the splits tie with
 * their edges. False unless the level and all prices are above 0. */
static bool solve_system(struct dual_simplex *simplex, const struct program *program,
                         struct system *system)
{
    int n = program->type_count;
    double fixed[POINTS] = {0}, columns[SIMPLEX_TYPES][POINTS];
    memset(columns, 0, (size_t)n * sizeof *columns);
    sum_use(simplex, program, fixed, columns[0]);
    for (int i = 1; i < n; i++) {
        struct split split = simplex->splits[i];
        const struct edge *edge = &simplex->edges[split.class];
        double part = fast_time(edge, speed_at(&program->classes[split.class], split.point));
        columns[i][split.point] = 1;
        columns[i][edge->fast] = -part;
        columns[i][edge->slow] = part - 1;
    }
    invert(n, columns, system->inverse);
    double total = 0;
    memset(system->unknowns, 0, sizeof system->unknowns);
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < n; k++)
            system->unknowns[i] +=
                system->inverse[i][1 + k] * (program->capacity[k] - fixed[1 + k]);
        total += fabs(simplex->price[1 + i] = system->inverse[0][1 + i]);
    }
    simplex->level = system->unknowns[0];
    bool positive = simplex->level > 0 && simplex->level < INFINITY;
    for (int k = 0; k < n; k++)
        positive &= simplex->price[1 + k] > MARGIN * total;
    return positive;
}

/* Whether the class's points are the only cheapest way to its rate, but for a split that is out of
 * its range. */
static inline bool is_cheapest(const struct dual_simplex *simplex, const struct job_class *class,
                               const struct edge *edge)
{
    double rate = class->slope * simplex->level, time = fast_time(edge, rate);
    type_set others = points_of(class) & ~edge->points;
    if (edge->slow == edge->fast) {
        for_each_type (point, others)
            if (speed_at(class, point) >= edge->slow_speed)
                return false;
        return rate >= edge->slow_speed;
    }
    struct line line = line_of(edge, simplex->price);
    for_each_type (point, others)
        if (!(height(class, line, point, simplex->price) > MARGIN * simplex->price[edge->fast]))
            return false;
    return (time >= 0 && time <= 1) || is_split(edge);
}

enum review { ALL_CHEAPEST, SOME_MOVED, STUCK };

static enum review review_edges(struct dual_simplex *simplex, const struct program *program)
{
    enum review result = ALL_CHEAPEST;
    for (size_t c = 0; c < program->class_count; c++) {
        struct edge *edge = &simplex->edges[c];
        if (is_cheapest(simplex, &program->classes[c], edge))
            continue;
        struct edge better = cheapest_edge(simplex, &program->classes[c]);
        if (is_split(edge) || better.points == edge->points)
            return STUCK;
        *edge = better;
        result = SOME_MOVED;
    }
    return result;
}

/* The time of each of a split class's jobs, by point. */
static void split_times(const struct dual_simplex *simplex, const struct program *program,
                        const struct system *system, uint32_t c, double *times)
{
    const struct job_class *class = &program->classes[c];
    const struct edge *edge = &simplex->edges[c];
    times[edge->fast] = fast_time(edge, class->slope * simplex->level);
    times[edge->slow] = 1 - times[edge->fast];
    for (int i = 1; i < program->type_count; i++) {
        int point = simplex->splits[i].point;
        if (simplex->splits[i].class != c)
            continue;
        double part = fast_time(edge, speed_at(class, point));
        times[point] = system->unknowns[i] / (class->count * class->gpus);
        times[edge->fast] -= part * times[point];
        times[edge->slow] -= (1 - part) * times[point];
    }
}

/* The split whose class has the most negative time, or 0 if none has any. That time is on *point.
 */
static int leaving_split(const struct dual_simplex *simplex, const struct program *program,
                         const struct system *system, int *point)
{
    int leaving = 0;
    double least = 0, times[POINTS];
    for (int i = 1; i < program->type_count; i++) {
        struct split split = simplex->splits[i];
        const struct edge *edge = &simplex->edges[split.class];
        split_times(simplex, program, system, split.class, times);
        int own[] = {split.point, edge->slow, edge->fast};
        for (size_t j = 0; j < COUNT_OF(own); j++) {
            if (times[own[j]] < least) {
                least = times[ *point = own[j]];
                leaving = i;
            }
        }
    }
    return leaving;
}

/* Moves the prices in the direction that raises a split's GPUs, until another point ties with its
 * edge and takes the split's place. False if none ever does. */
static bool pivot(struct dual_simplex *simplex, const struct program *program,
                  const double *direction, struct split *split)
{
    struct split entering = {.point = -1};
    double least_rise = 1, its_fall = 0;
    for (uint32_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        const struct edge *edge = &simplex->edges[c];
        for_each_type (point, edge->slow == edge->fast ? 0 : points_of(class) & ~edge->points) {
            double rise = height(class, line_of(edge, simplex->price), point, simplex->price);
            double fall = -height(class, line_of(edge, direction), point, direction);
            if (rise * its_fall < least_rise * fall) {
                entering = (struct split){c, (int)point};
                least_rise = rise;
                its_fall = fall;
            }
        }
    }
    if (entering.point < 0)
        return false;
    simplex->edges[split->class].points &= ~type_bit(split->point);
    simplex->edges[entering.class].points |= type_bit(entering.point);
    *split = entering;
    return true;
}

/* False if rounding has spoilt the result: a type is not just full, or a split does not tie. */
static bool write_solution(const struct dual_simplex *simplex, const struct program *program,
                           const struct system *system, struct solution *solution)
{
    size_t n = (size_t)program->type_count;
    double use[SIMPLEX_TYPES] = {0}, times[POINTS];
    memset(solution->alone, 0, program->class_count * n * sizeof *solution->alone);
    for (uint32_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        const struct edge *edge = &simplex->edges[c];
        double rate = edge->slow == edge->fast ? edge->slow_speed : class->slope * simplex->level;
        solution->rate[c] = rate;
        times[edge->fast] = fast_time(edge, rate);
        times[edge->slow] = 1 - times[edge->fast];
        if (is_split(edge))
            split_times(simplex, program, system, c, times);
        for_each_type (k, edge->points >> 1) {
            use[k] += class->count * class->gpus * times[1 + k];
            solution->alone[c * n + k] = without_rounding(times[1 + k], class->speed[k], rate);
        }
    }
    bool exact = true;
    for (size_t k = 0; k < n; k++)
        exact &= fabs(use[k] - program->capacity[k]) <= TOLERANCE * program->capacity[k];
    for (size_t i = 1; i < n; i++) {
        struct split split = simplex->splits[i];
        const struct edge *edge = &simplex->edges[split.class];
        struct line line = line_of(edge, simplex->price);
        exact &= fabs(height(&program->classes[split.class], line, split.point, simplex->price)) <=
                 TOLERANCE * simplex->price[edge->fast];
    }
    return exact;
}

static bool takes(struct dual_simplex *simplex, const struct program *program)
{
    return program->goal == GOAL_LEVELS && !program->demands && !program->beside &&
           !program->wants_prices && program->type_count <= SIMPLEX_TYPES &&
           program->class_count <= SIMPLEX_CLASSES &&
           array_reserve(simplex->edges, simplex->edge_capacity, program->class_count);
}

static inline bool is_proportional(const struct job_class *class)
{
    return class->floor == 0 && class->bend == 0 && class->slope < INFINITY;
}

/* Gives an edge to each class that is new, or cannot use that of its place. False if a split is
 * lost. */
static bool fit_edges(struct dual_simplex *simplex, const struct program *program)
{
    for (int i = 1; i < program->type_count; i++) {
        uint32_t c = simplex->splits[i].class;
        if (c >= program->class_count ||
            simplex->edges[c].points & ~points_of(&program->classes[c]))
            return false;
    }
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        if (!is_proportional(class))
            return false;
        if (c >= simplex->edge_count || simplex->edges[c].points & ~points_of(class))
            simplex->edges[c] = cheapest_edge(simplex, class);
    }
    simplex->edge_count = program->class_count;
    return true;
}

static bool optimise(struct dual_simplex *simplex, const struct program *program,
                     struct solution *solution)
{
    struct system system;
    for (int step = 0; step < MOST_STEPS && solve_system(simplex, program, &system); step++) {
        enum review review = review_edges(simplex, program);
        if (review == STUCK)
            return false;
        if (review == SOME_MOVED)
            continue;
        int point, leaving = leaving_split(simplex, program, &system, &point);
        if (!leaving)
            return write_solution(simplex, program, &system, solution);
        /* Only a split can leave, so an end of the edge first changes places with it. */
        struct split *split = &simplex->splits[leaving];
        struct edge *edge = &simplex->edges[split->class];
        if (point != split->point) {
            *(point == edge->slow ? &edge->slow : &edge->fast) = split->point;
            split->point = point;
            if (!solve_system(simplex, program, &system))
                return false;
        }
        if (!pivot(simplex, program, system.inverse[leaving], split))
            return false;
    }
    return false;
}

bool dual_simplex_solve(struct dual_simplex *simplex, const struct program *program,
                        struct solution *solution)
{
    bool solved = simplex->type_count == program->type_count && takes(simplex, program) &&
                  fit_edges(simplex, program) && optimise(simplex, program, solution);
    simplex->type_count = solved ? program->type_count : 0;
    return solved;
}

void dual_simplex_start(struct dual_simplex *simplex, const struct program *program,
                        const struct solution *solution, double level, const double *price)
{
    int n = program->type_count, splits = 1;
    if (!takes(simplex, program))
        return;
    simplex->level = level;
    memcpy(simplex->price + 1, price, (size_t)n * sizeof *price);
    for (uint32_t c = 0; c < program->class_count; c++) {
        const double *alone = solution->alone + (size_t)c * (size_t)n;
        type_set points = 0;
        double idle = 1;
        for (int k = 0; k < n; k++) {
            points |= (type_set)(alone[k] > 0) << (1 + k);
            idle -= alone[k];
        }
        points |= idle > MARGIN;
        if (!is_proportional(&program->classes[c]))
            return;
        simplex->edges[c] = edge_between(lowest_bit(points), 63 - __builtin_clzll(points));
        for_each_type (point, points & ~simplex->edges[c].points) {
            if (splits == n)
                return;
            simplex->splits[splits++] = (struct split){c, (int)point};
        }
        simplex->edges[c].points = points;
    }
    simplex->edge_count = program->class_count;
    simplex->type_count = splits == n ? n : 0;
}

void dual_simplex_free(struct dual_simplex *simplex)
{
    mem_free(simplex->edges);
}
