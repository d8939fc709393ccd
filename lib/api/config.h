/* gs_config: options as text, callbacks, and the inputs once they are loaded. */
#ifndef API_CONFIG_H
#define API_CONFIG_H

#include "api/inputs.h"
#include "api/table.h"

/* Loaded inputs. They are constant, so configs and simulations on any threads share them. */
struct shared_inputs {
    atomic_size_t users;
    struct inputs inputs;
    gs_config *options; /* owns the texts and tables that `inputs` borrows */
};

/* The tables that are written while a run goes on. */
enum run_stream { STREAM_TIMELINE, STREAM_REASONS, STREAM_COUNT };

struct stream_callback {
    gs_write_fn *write; /* NULL if the table is not wanted */
    void *context;
    bool header; /* the table begins with its header line */
};

/* The caller's callbacks, each with its context. A NULL function is not called. */
struct callbacks {
    gs_warning_fn *warn;
    gs_progress_fn *progress;
    void *warn_context, *progress_context;
    struct stream_callback streams[STREAM_COUNT];
};

struct gs_config {
    struct handle handle;
    struct flags flags;
    gs_table *tables[MAX_FLAGS]; /* by flag: the holder of its table in memory, or NULL */
    struct callbacks callbacks;
    gs_policy policy; /* the caller's own, if its size is not 0 */
    gs_placer placer; /* the caller's own, if its size is not 0 */
    void *policy_context, *placer_context;
    struct shared_inputs *loaded; /* NULL until they are */
    struct arena arena;           /* the options' values */
};

/* A config's options, parsed. It points into itself and into the config. */
struct run_options {
    struct policy_choice policy;
    struct placer_choice placer;
    struct sim_config sim; /* all but the workload, the timeline and the progress hook */
    bool snapshots;        /* the option of that name */
};

/* Parses the options. The result lives in `arena`; errors go to the config's handle. */
MUST_USE bool config_parse(const gs_config *config, struct run_options *options,
                           struct arena *arena);
/* Loads the inputs, unless they are loaded. Errors go to the config's handle. */
MUST_USE bool config_load(gs_config *config);

/* For the commands: sets every option of the library that was given among `flags`, but for those
 * in the NULL-terminated list `skipped`. */
gs_status config_set_given(gs_config *config, const struct flags *flags,
                           const char *const *skipped);
/* For the commands: gs_config_load with parts that are in memory already. They must outlive the
 * config, its copies and their simulations. It does not warn of the load on the cluster. */
gs_status config_load_parts(gs_config *config, struct input_parts parts);

#endif
