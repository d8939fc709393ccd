/* Generates a jobs table, row by row. Each property of a job has a random stream of its own, so one
 * seed gives the same jobs at every rate, and a longer trace begins with the shorter one. */
#ifndef TRACE_GENERATE_H
#define TRACE_GENERATE_H

#include "trace/options.h"

struct generator;

/* Makes a generator, or NULL on an error. What `options` points to must outlive it. */
struct generator *generator_create(const struct trace_options *options, struct diag *diag);
/* Frees the generator. */
void generator_free(struct generator *generator);

/* The jobs per hour that offer load 1 to the options' cluster. */
double generator_saturation(const struct generator *generator);

/* One trace to generate. */
struct trace_request {
    size_t jobs;          /* how many */
    double jobs_per_hour; /* 0: the log's own rate, or without a log all at once */
    uint64_t seed;        /* of all its random streams */
};

/* Writes the header and the jobs, or nothing if it refuses. Calls may be concurrent. */
MUST_USE bool generator_write(const struct generator *generator, struct trace_request request,
                              struct writer *writer, struct diag *diag);
/* Generates the trace, and reads it into `jobs`. */
MUST_USE bool generator_jobs(const struct generator *generator, struct trace_request request,
                             struct jobs *jobs, struct diag *diag);

#endif
