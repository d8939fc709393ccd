/* What a run reads besides its jobs: side tables, step reports, a journal's records, and results.
 */
#include "fuzz.h"

#include "dispatch/job_store.h"
#include "model/efficiency.h"
#include "model/outages.h"
#include "proc/steps.h"
#include "report/result_reader.h"
#include "report/timeline.h"

#include <stdlib.h>

static void fuzz_side_tables(struct table_source input)
{
    struct diag diag = {0}, other = {0};
    struct efficiency efficiency;
    struct cluster cluster;
    struct outages outages;
    REQUIRE(cluster_load(&cluster, "2x2", &diag), diag.error);
    require_account(efficiency_read(&efficiency, input, &cluster.arena, &diag), &diag);
    require_account(outages_read(&outages, input, &cluster, &other), &other);
    outages_free(&outages);
    intern_table_free(&efficiency.models);
    cluster_free(&cluster);
}

static void fuzz_steps(struct table_source input)
{
    struct step_reader *reader = step_reader_open(NULL, &(struct diag){0});
    size_t half = input.text_bytes / 2;
    step_reader_feed(reader, input.text, half);
    double steps = step_reader_feed(reader, input.text + half, input.text_bytes - half).steps;
    REQUIRE(steps >= 0, input.text);
    step_reader_close(reader);
}

/* Past the checksums, which would turn nearly every input away. */
static void fuzz_records(struct table_source input)
{
    struct job_store store = {.intervals_end = &store.intervals};
    char *text = arena_text(&store.arena, input.text, input.text_bytes);
    const char **fields = arena_array(&store.arena, const char *, input.text_bytes + 2);
    bool applied = !store.arena.failed;
    for (char *line; applied && (line = strsep(&text, "\n"));) {
        size_t count = 0;
        while ((fields[count] = strsep(&line, ",")))
            count++;
        applied = job_store_apply(&store, fields, count);
    }
    REQUIRE(store.ended_count <= store.count, input.text);
    job_store_close(&store);
}

static void fuzz_outputs(struct table_source input)
{
    struct diag diag = {0}, other = {0};
    struct timeline timeline;
    struct result_reader reader;
    struct job_result result;
    require_account(timeline_read(&timeline, input, &diag), &diag);
    timeline_free(&timeline);
    if (result_reader_open(&reader, input, &other))
        while (result_reader_next(&reader, &result))
            ;
    result_reader_close(&reader);
}

const struct fuzz_target run_targets[] = {{"side-tables", fuzz_side_tables},
                                          {"steps", fuzz_steps},
                                          {"records", fuzz_records},
                                          {"outputs", fuzz_outputs},
                                          {0}};
