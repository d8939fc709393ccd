/* The flags that describe a generated trace, which trace-gen and sweep have in common. */
#ifndef CLI_TRACES_H
#define CLI_TRACES_H

#include "cli.h"

#include "trace/generate.h"

extern const struct flag trace_flags[];

/* From trace_flags and workload_flags. `log` is the table to resample, or NULL; the cluster is left
 * for the caller. */
struct trace_options cli_trace_options(struct cli *cli, const struct throughputs *throughputs,
                                       const struct jobs *log);
/* --jobs; by default as many as the log has, or 1,000. */
size_t cli_job_count(struct cli *cli, const struct jobs *log);
/* Exits if a flag is given that would change the jobs of a log that --scale only repeats. */
void cli_refuse_beside_scale(struct cli *cli);
/* For --help, and for completion. */
void print_presets(void);
const char *trace_words(const char *flag, size_t position);

#endif
