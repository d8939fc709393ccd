/* What a generated trace is to be like. */
#ifndef TRACE_OPTIONS_H
#define TRACE_OPTIONS_H

#include "model/workload.h"

/* Texts are as typed after the flags of trace-gen(1), and NULL if not given. */
struct trace_options {
    const char *preset;      /* --preset */
    const char *gpus;        /* --gpus: the mix of sizes */
    const char *durations;   /* --durations: the distribution of run times */
    const struct jobs *like; /* a log to resample, in place of the three texts above */
    const char *arrivals;    /* --arrivals: the pattern of submits */
    const char *weights, *deadlines, *estimates, *elastic; /* each adds its columns */
    uint32_t graph_size;                                   /* 0: no job follows another */
    usec after_delay;                                      /* TIME_NONE: no such column */
    uint32_t users, teams;                                 /* 0: no such column */
    const struct throughputs *throughputs;                 /* turn run times into steps */
    bool built_in_table;              /* a preset then picks among the models */
    const struct cluster *cluster;    /* needed only to turn a load into a rate */
    struct workload_options workload; /* for binding jobs to that cluster */
};

/* Binds jobs as a simulation will, but leaves the warnings for it to give. */
static inline bool trace_bind(struct workload *workload, const struct jobs *jobs,
                              const struct trace_options *options, struct diag *diag)
{
    void (*warn)(void *, const char *) = diag->warn;
    diag->warn = NULL;
    struct workload_options plain = options->workload;
    plain.outages.path = plain.reservations.path = plain.estimated.path = NULL;
    plain.power_cap = 0;
    bool bound =
        workload_bind(workload, jobs, options->cluster, options->throughputs, &plain, diag);
    diag->warn = warn;
    return bound;
}

#endif
