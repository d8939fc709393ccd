/* The placer interface: given a job's demand and a GPU type, choose the GPUs. */
#ifndef PLACE_PLACER_H
#define PLACE_PLACER_H

#include "base/spec.h"
#include "model/speed.h"
#include "resource/capacity.h"

/* What create is given. What it points to stays valid for the placer's whole life. */
struct placer_setup {
    const struct spec *spec;         /* the placer's options */
    const struct workload *workload; /* with the true speeds */
    struct capacity *capacity;       /* only create may change it, by capacity_add_racks */
    uint64_t seed;
    const usec *now; /* the scheduler's clock */
    void *context;   /* of the placer_choice */
    struct arena *arena;
    struct diag *diag;
    /* Set by create if the placer may refuse a job although enough GPUs are idle. */
    bool may_refuse;
    /* Set by create if its placements' costs should choose between equally fast types. */
    bool compares_types;
};

/* A pool node, and how many of a job's GPUs it could hold. */
struct node_room {
    const struct pool_node *pool_node;
    int32_t room;
};

/* One job to place on one GPU type. */
struct place_request {
    const struct capacity *capacity;
    struct node_room *scratch; /* room for an entry per node */
    const struct job_spec *spec;
    const struct job_profile *profile;
    const struct pool *pool; /* the GPU groups of the type that are in the job's partition */
    struct ranker *ranker;   /* from ranker_new; one for each capacity */
};

struct placer {
    const char *name, *summary;
    const struct option_spec *options;
    size_t state_bytes; /* `self`, zeroed before create */
    /* `place` honours demand.nodes. Otherwise it is asked for one node of such a job at a time. */
    bool places_shapes;
    /* `place` depends only on the nodes that have room for some of the job. */
    bool ignores_full_nodes;
    bool needs_trace; /* create reads jobs that have not arrived; see placer_needs_trace */

    /* Reads the options and sets up `self`. May be NULL. */
    bool (*create)(void *self, struct placer_setup *setup);
    /* Fills the empty placement, or returns false. It takes nothing: the scheduler may only be
     * asking. It must place on an empty cluster every job that could run there. */
    bool (*place)(void *self, const struct place_request *request, struct placement *placement);

    /* The rest may be NULL. */
    /* Called when a job arrives, after capacity_admit and before any other hook sees the job. Its
     * limits never let it be on more than `most_nodes`. On failure it has set the setup's diag. */
    bool (*admit)(void *self, const struct job_spec *spec, const struct job_profile *profile,
                  int64_t most_nodes);
    /* For a placer that needs the trace only with some options: whether it does with these. */
    bool (*options_need_trace)(const struct spec *spec);
    /* For a placer that makes only some jobs wait although enough GPUs are idle: whether this
     * admitted profile is one of them. placer_setup.may_refuse says so of all jobs. */
    bool (*may_refuse)(void *self, const struct job_profile *profile);
    /* A quick test for a placer that often refuses. False if `place` is sure to refuse the request,
     * and any of its class that differs only in a larger fraction, more CPUs or more memory. */
    bool (*may_place)(void *self, const struct place_request *request);
    /* For a placer that tells jobs of one demand apart: equal for those that it treats alike. */
    uint32_t (*class_of)(void *self, const struct job_spec *spec,
                         const struct job_profile *profile);
    /* For a placer with rules of its own: whether the job may have these free GPUs. */
    bool (*allows)(void *self, const struct job_spec *spec, const struct placement *placement);
    /* Called when a job takes (sign 1) or leaves (-1) its GPUs. */
    void (*booked)(void *self, const struct job_spec *spec, const struct placement *placement,
                   int sign);
    void (*destroy)(void *self); /* called even if create failed */
};

/* Makes what a place_request needs for ranking nodes (ranking.h). NULL when the arena fails. */
struct ranker *ranker_new(struct arena *arena);

/* The registry: lib/place/registry.def has one line per placer. NULL-terminated. */
extern const struct placer *const placers[];

/* A placer with its options. */
struct placer_choice {
    const struct placer *placer;
    struct spec spec;
    void *context; /* NULL, or what a driver that knows the placer hands to it */
};

/* Whether the placer's create reads the whole trace, which placer_setup.workload must then hold. */
static inline bool placer_needs_trace(const struct placer_choice *choice)
{
    const struct placer *placer = choice->placer;
    return placer->needs_trace &&
           (!placer->options_need_trace || placer->options_need_trace(&choice->spec));
}

/* Looks up and checks NAME[:KEY=VALUE]...; the result lives in `arena`. */
MUST_USE bool placer_choose(struct placer_choice *choice, const char *typed, struct arena *arena,
                            struct diag *diag);

#endif
