/* Helpers for tests that use libgpusched as a caller does. Any failure fails the running test. */
#ifndef SUPPORT_LIBRARY_H
#define SUPPORT_LIBRARY_H

#include "scenario.h"

#include "api/gpusched.h"

/* Checks that a call on `handle` succeeds. */
#define CHECK_GS(call, handle) ((call) == GS_OK ? (void)0 : FAIL("%s: %s", #call, gs_error(handle)))
/* Checks that a call gives this status, and a message that has `part` in it. */
#define CHECK_REFUSED(call, handle, status, part)                                                  \
    do {                                                                                           \
        CHECK_EQUAL(call, status);                                                                 \
        if (!strstr(gs_error(handle), part))                                                       \
            FAIL("%s: the message is \"%s\"", #call, gs_error(handle));                            \
    } while (0)

/* A text that grows. All zero is empty; free `bytes` with mem_free. */
struct collected {
    char *bytes; /* NUL-terminated */
    size_t length, capacity;
};

/* A gs_write_fn that appends to a struct collected. */
int collect(void *text, const char *bytes, size_t length);

/* A config with this cluster, policy and jobs. The cluster is a shorthand or the text of a table,
 * and `jobs` is the text of a table or NULL. */
gs_config *config_of(const char *cluster, const char *policy, const char *jobs);
/* Sets an option to the text of a table. */
void set_table_text(gs_config *config, const char *name, const char *text);
/* A config that shares a scenario's tables, with failures of nodes if `mtbf` is not NULL. */
gs_config *config_of_scenario(const struct scenario *scenario, const char *policy,
                              const char *placer, const char *mtbf);
/* A simulation of the config, which it frees. */
gs_sim *sim_of(gs_config *config);
/* Runs to the end, and returns the results table without its policy column. Free it with mem_free.
 */
char *results_of(gs_sim *sim);
/* One job's result so far. */
gs_result result_of_job(gs_sim *sim, uint32_t job);

#endif
