/* gs_sim: a simulation behind checked calls. sim.c makes and runs it, sim_submit.c takes jobs,
 * sim_results.c reads it, and sim_snapshot.c copies it. */
#ifndef API_SIM_H
#define API_SIM_H

#include "api/config.h"
#include "api/plugin.h"

enum request_kind {
    REQUEST_STEP,
    REQUEST_SUBMIT,
    REQUEST_CANCEL,
    REQUEST_NODE_STATE,
    REQUEST_FINISH,
    REQUEST_ACTION,
};

/* A call that changed a simulation, as the log keeps it for forks. */
struct logged_call {
    enum request_kind kind;
    union {
        struct {
            usec until;
            size_t count; /* of steps in a row with that limit */
        } step;
        struct {
            struct table_source jobs;
            const uint32_t *gpus; /* on which its one job is running, or NULL */
            size_t gpu_count;
        } submit;
        struct {
            uint32_t id; /* of the job or the node */
            enum node_status status;
        } target;
        struct action action;
    };
};

/* All that a run changes. It is in the simulation's region, at an address that never changes. */
struct sim_state {
    struct sim *engine;                   /* NULL if it could not be made */
    gs_scheduler view;                    /* see gs_sim_scheduler */
    struct diag diag;                     /* the engine's; a failure in it has ended the run */
    struct plugin_link link;              /* the context of plug-ins */
    struct writer *streams[STREAM_COUNT]; /* NULL for those that are not wanted */
    uint64_t seed;
    bool deciding;   /* the engine has stopped before a decision */
    bool unreported; /* no step has told the caller so yet */
    bool finished;
    struct logged_call *log; /* only if the simulation has a region */
    size_t log_count, log_capacity;
    struct arena arena; /* what the log points to, and the view's lists */
};

struct gs_sim {
    struct handle handle;
    gs_config *config;          /* its own copy, with the inputs loaded */
    struct run_options options; /* from the config */
    struct arena arena;         /* holds what the options point to */
    struct mem_region *region;  /* NULL if the option snapshots is off */
    struct sim_state *state;
    bool busy;  /* one of its calls is running, so a hook or callback is the caller */
    bool quiet; /* it is repeating a log, and calls no callback */
    atomic_bool interrupted;
};

/* What a call needs of its simulation. */
enum sim_need {
    NEED_HANDLE, /* only that it is not busy */
    NEED_STATE,  /* also that the run has not failed */
    NEED_OPEN,   /* also that it is not finished */
};

/* Begins a call inside the simulation's region. If the result is not GS_OK, return it without
 * sim_leave. */
gs_status sim_enter(struct call *call, gs_sim *sim, enum sim_need need);
/* Ends the call, as call_leave does. It passes on the timeline, and a failure of the run. */
gs_status sim_leave(struct call *call, bool succeeded);

/* A simulation of the config, which must be loaded, with no run yet; NULL on failure. */
gs_sim *sim_handle_new(gs_config *config);
/* Ends the current run, if any, and starts one with this seed. */
MUST_USE bool sim_start(gs_sim *sim, uint64_t seed);
/* Adds a call to the log, with a copy of whatever it points to. False when out of memory. */
MUST_USE bool sim_log(gs_sim *sim, struct logged_call logged);
/* The `log` hook of the simulation's view. */
bool sim_log_action(void *sim, const struct action *action);

/* The bodies of the calls that are logged, for their checked arguments. Each logs itself. */
MUST_USE bool sim_take_step(gs_sim *sim, usec until, enum sim_stop *stop);
MUST_USE bool sim_take_jobs(gs_sim *sim, struct table_source jobs, const uint32_t *gpus,
                            size_t gpu_count);
MUST_USE bool sim_take_cancel(gs_sim *sim, uint32_t job);
MUST_USE bool sim_take_node_state(gs_sim *sim, uint32_t node, enum node_status status);
MUST_USE bool sim_take_finish(gs_sim *sim);

/* Moves a failure that left the run usable from the engine's diag to the handle's. Returns
 * false. */
bool sim_refused(gs_sim *sim);

#endif
