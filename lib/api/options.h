/* The options of a simulation, under the names that the commands and gs_config_set share. A new
 * option is a row of one of these tables in options.c, and a line of the function that reads it. */
#ifndef API_OPTIONS_H
#define API_OPTIONS_H

#include "api/flags.h"
#include "sim/sim.h"

/* How fast jobs run, and where they may: --throughputs, --speed, --models and the like. */
extern const struct flag workload_flags[];
/* What every scheduler takes, simulated or real: --round, --overhead and the like. */
extern const struct flag engine_flags[];
/* What only a simulation has: failures, a power cap, contention, slow or split schedulers. */
extern const struct flag world_flags[];

/* Entries for a table of flags. */
#define CLUSTER_FLAG                                                                               \
    {                                                                                              \
        "cluster", "C", .help = "a cluster table, or 64, v100:36,k80:24, v100:9x4, v100:36@2.48"   \
    }
#define PLACER_FLAG                                                                                \
    {                                                                                              \
        "placer", "P", "how GPUs are chosen: NAME[:KEY=VALUE]...", .fallback = "pack"              \
    }
#define SEED_FLAG                                                                                  \
    {                                                                                              \
        "seed", "S", "the seed of all random choices", .fallback = "0"                             \
    }

/* Each of these three leaves any error in the flags' diag. Texts are borrowed from the flags. */

/* Reads workload_flags, and those of world_flags that bear on the workload if they are accepted. */
struct workload_options read_workload_options(const struct flags *flags);
/* Reads engine_flags. The workload, policy, placer and seed are left for the caller. */
struct sched_config read_engine_options(const struct flags *flags);
/* Reads world_flags. */
struct sim_options read_world_options(const struct flags *flags);

#endif
