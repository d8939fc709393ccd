/* A sweep: the cross product of clusters, rates or loads, policies, placers and seeds. It is
 * constant once set up, and any thread or process may compute any of its points. */
#ifndef SWEEP_SWEEP_H
#define SWEEP_SWEEP_H

#include "api/gpusched.h"
#include "report/metrics.h"
#include "sim/sim.h"
#include "trace/generate.h"

#define MAX_POINTS 100000

struct sweep_cluster {
    struct table_source source; /* its path is as typed; a shorthand has no text */
    struct cluster cluster;
    struct generator *generator; /* NULL when the sweep runs a jobs table as it is */
};

/* One comparison of --find, such as p95_jct<2h. */
struct condition {
    enum metric metric;
    bool below, or_equal;
    double bound;
};

enum varied { VARY_NOTHING, VARY_GPUS, VARY_RATE };

struct sweep {
    struct sweep_cluster *clusters;
    double *levels; /* rates, loads or scales; a single 0 if there are none */
    struct policy_choice *policies;
    struct placer_choice *placers;
    int64_t *seeds;
    size_t cluster_count, level_count, policy_count, placer_count, seed_count;
    bool levels_are_loads, levels_are_scales;

    const struct jobs *jobs; /* run as they are or scaled, or NULL */
    size_t job_count;        /* to generate otherwise */
    const struct throughputs *throughputs;
    gs_config *config;   /* the options that all runs share */
    bool with_failures;  /* nodes fail in them */
    bool with_conflicts; /* they have several schedulers */
    bool extras;         /* measure the metrics for which metric_is_extra holds */
    struct window window;

    enum varied varied;
    struct condition *conditions;
    size_t condition_count;
};

struct point {
    const struct sweep_cluster *cluster;
    double level;
    const struct policy_choice *policy;
    const struct placer_choice *placer;
    int64_t seed;
};

/* A record's figures: the metrics, and these. */
enum { FIGURE_RATE = METRIC_COUNT, FIGURE_LOAD, FIGURE_GPUS, FIGURE_SIZE, RECORD_FIGURES };

/* What a point came to. It has no pointers, so that it can be sent as it is. */
struct record {
    double figures[RECORD_FIGURES]; /* FIGURE_SIZE is what VARY_GPUS found, for cluster_resize */
    char error[512];                /* empty on success */
    char warnings[1024];            /* as many whole lines as fit */
};

size_t sweep_point_count(const struct sweep *sweep);
/* Seeds change fastest, then placers, policies, levels and clusters. */
struct point sweep_point(const struct sweep *sweep, size_t index);
void sweep_compute(const struct sweep *sweep, size_t index, struct record *record);

#endif
