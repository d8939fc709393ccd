/* The policies and the placer whose decisions are made outside the library. */
#ifndef API_PLUGIN_H
#define API_PLUGIN_H

#include "api/scheduler.h"

/* The context that a simulation gives plugin_policy, plugin_placer and external_policy. A command
 * that is no user of gs_sim gives none. */
struct plugin_link {
    const gs_policy *policy; /* the caller's own, or NULL to load the option `path` */
    const gs_placer *placer; /* the caller's own, or NULL to load the option `path` */
    void *policy_context, *placer_context;
    const char *outside_state; /* set by create: the name of one that has some */
};

/* A gs_policy or gs_placer, from a shared object or from the caller. */
extern const struct policy plugin_policy;
extern const struct placer plugin_placer;
/* A program, over a line protocol. */
extern const struct policy external_policy;
/* Leaves every decision to the caller of gs_sim_step. Its context is the simulation's gs_scheduler,
 * which create fills. It is in no registry, since a command has no such caller. */
extern const struct policy manual_policy;

/* Each checks and copies a caller's struct. */
MUST_USE bool plugin_read_policy(gs_policy *own, const gs_policy *given, struct diag *diag);
MUST_USE bool plugin_read_placer(gs_placer *own, const gs_placer *given, struct diag *diag);

/* The options `path` and `args`. */
extern const struct option_spec plugin_options[];
/* Loads the shared object of the option `path`, and calls its entry point `symbol`. Returns what
 * that gives, or NULL on failure. The object stays loaded, since a snapshot may point into it. */
const void *plugin_load(const struct spec *spec, const char *symbol, struct arena *arena,
                        struct diag *diag);
/* The gs_setup for a plug-in with these options, but for its context and the engine's options. */
gs_setup plugin_setup(const struct spec *spec, uint64_t seed);

/* Lets a hook use the view with this access. */
static inline gs_scheduler *hook_begin(gs_scheduler *view, enum access access)
{
    view->access = access;
    view->handle.diag.error[0] = '\0';
    return view;
}

/* Takes the access away again. If the hook failed, fails the run with the view's last message. */
MUST_USE bool hook_end(gs_scheduler *view, const char *name, gs_status status);

#endif
