/* The program behind every share policy, and its solver.
 *
 * A job spends a fraction x[k] of its time on GPU type k, and so works at the rate
 * sum speed[k] x[k]. Its fractions add up to at most 1, and no type lends more GPUs than it has.
 * Jobs that are alike form a class and get the same fractions. */
#ifndef SOLVE_PROGRAM_H
#define SOLVE_PROGRAM_H

#include "model/cluster.h"

#define NO_FAMILY UINT32_MAX

/* Runs the next statement with `type` as each member of a type_set, the lowest first. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is the name of a new variable */
#define for_each_type(type, set)                                                                   \
    for (type_set type##_left = (set), type = 0;                                                   \
         type##_left && (type = (type_set)__builtin_ctzll(type##_left), true);                     \
         type##_left &= type##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Jobs that are alike. */
struct job_class {
    const double *speed; /* by type; above 0 on each of `types` */
    type_set types;      /* each has a capacity above 0 */
    double count;        /* of jobs */
    double gpus;         /* of each job */
    double floor;        /* the rate that each job must have */
    /* GOAL_LEVELS: at level t each job asks for the rate slope t / (1 - bend t). */
    double slope, bend;
    const double *worth; /* GOAL_SUM: of a unit of work, by type */
    uint32_t family;     /* in program.beside, or NO_FAMILY */
};

/* What a program maximises. */
enum goal {
    GOAL_LEVELS, /* the highest lowest level, then the highest next lowest, and so on */
    GOAL_SUM,    /* the greatest total worth */
};

/* The input of a solve. The solver only reads it. */
struct program {
    enum goal goal;
    int type_count;
    double capacity[MAX_TYPES]; /* the GPUs of each type */
    struct job_class *classes;  /* a class without types gets nothing */
    size_t class_count;

    /* If set, it gives the rate that each class asks for at a level, in place of floor, slope and
     * bend. Each rate must rise without jumps, from 0 at level 0 to its cap at INFINITY, and not
     * depend on caps that are not reached. */
    void (*demands)(void *context, double level, const double *cap, double *rate);
    void *context; /* passed to `demands` */

    /* If set, two jobs may share their GPUs. beside[(a * family_count + b) * type_count + k] is
     * the part of its speed that a job of family a keeps beside one of b; 0 forbids the pair. */
    const double *beside;
    size_t family_count;

    bool wants_prices;  /* fill in solution.price */
    size_t most_stages; /* 0, or how many of the lowest levels to raise as far as they go */
};

/* Time that two classes, or two jobs of one class, spend on the same GPUs. */
struct pairing {
    uint32_t first, second; /* the classes */
    int type;               /* of the GPUs */
    double time;            /* summed over all such pairs of jobs */
};

/* The result of a solve. It lives in the solver, until the next solve. */
struct solution {
    double *alone; /* [class * type_count + type]: each job's fraction without a partner */
    double *rate;  /* by class */
    struct pairing *pairings; /* the time spent in pairs */
    size_t pairing_count;
    /* With wants_prices: what one more GPU adds, at the margin, to the sum or to the first level
     * at which its type binds. */
    double price[MAX_TYPES];
    /* Rounding ended the water filling early. The lowest level is right, but others may be low. */
    bool cut_short;
    bool by_prices;  /* GLPK was not given the whole program */
    bool by_simplex; /* it came from the last solution, by dual_simplex.h */
};

/* How a solve ended. */
enum solve_status { SOLVED, SOLVE_INFEASIBLE /* the floors do not fit */, SOLVE_FAILED };

/* A solver keeps its memory and its last prices, so a series of like programs is cheap. */
struct solver;

/* A new solver, or NULL when out of memory. With `whole`, GLPK gets every program; otherwise only
 * those with pairs, and those on which column generation fails. */
struct solver *solver_create(bool whole);
/* Frees the solver and its solution. NULL is allowed. */
void solver_free(struct solver *solver);

/* Solves a program. Only SOLVE_FAILED leaves a message in `diag`. */
MUST_USE enum solve_status solve(struct solver *solver, const struct program *program,
                                 struct solution **solution, struct diag *diag);

/* A fraction, or 1 if it is nearly that, or 0 if at this speed it adds next to nothing to the rate.
 */
static inline double without_rounding(double fraction, double speed, double rate)
{
    const double negligible = 1e-9;
    return fraction * speed < negligible * rate ? 0 : fraction > 1 - negligible ? 1 : fraction;
}

/* An entry of program.beside. */
static inline double kept_beside(const struct program *program, uint32_t family, uint32_t partner,
                                 size_t type)
{
    return program->beside[(family * program->family_count + partner) * program->type_count + type];
}

#endif
