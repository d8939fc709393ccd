/* Water filling: raises the level of all classes until the GPUs give out, fixes the classes that
 * can go no further, and goes on with the rest. Each such rise is a stage. */
#ifndef SOLVE_WATER_FILLING_H
#define SOLVE_WATER_FILLING_H

#include "solve/program.h"

/* Whether some allocation gives every class its rate. RATES_UNKNOWN means that the method failed.
 */
enum fit_result { RATES_FIT, RATES_EXCEED, RATES_UNKNOWN };

/* What water filling asks of a method. A cut is a set of prices at which some rates cost more
 * than the whole cluster does, which proves that they do not fit. */
struct fit_method {
    void *self;          /* the first argument of each function */
    const double *price; /* the cut's, by type, in the unit of `excess` */
    /* Starts a stage. True if it has a cut from an earlier solve to try. May be NULL. */
    bool (*recall)(void *self, size_t stage);
    /* Tests a rate for each class. If they exceed the cluster, it also finds a new cut. */
    enum fit_result (*fit)(void *self, const double *rate);
    /* How far the rates break the cut, relative to the cluster; negative if they keep it. */
    double (*excess)(void *self, const double *rate);
    /* Ends a stage whose rates fit and meet the cut exactly. It lowers the caps of the classes that
     * the cut binds. */
    void (*bind)(void *self, const double *rate, double *cap);
    /* Whether rates that fitted before still do, but for rounding. NULL if a failure is final. */
    bool (*settle)(void *self, const double *rate);
    /* A fit costs more the further it is from the last, so later stages start near the one before.
     */
    bool climbs;
    /* The shortest first step toward a cut, as a part of the level. Up to LONGEST_FIRST_STEP. */
    double least_step;
};

#define LONGEST_FIRST_STEP 0.02

/* The stages that keep a warm start of their own. Later ones share the last. */
enum { REMEMBERED_STAGES = 8 };

/* The state that lasts from one solve to the next. */
struct water_filling {
    double *cap;                    /* by class; the caller sets each to the best rate it has */
    double last[REMEMBERED_STAGES]; /* where the stages of the last solve ended */
};

/* Sets the solution's rates and prices. The method's last fit was of these rates. */
enum solve_status water_filling_solve(struct water_filling *water_filling,
                                      const struct program *program,
                                      const struct fit_method *method, struct solution *solution);

#endif
