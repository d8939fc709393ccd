#include "library.h"

#include "api/config.h"

int collect(void *text, const char *bytes, size_t length)
{
    struct collected *own = text;
    if (!array_reserve(own->bytes, own->capacity, own->length + length + 1))
        return 1;
    *(char *)mempcpy(own->bytes + own->length, bytes, length) = '\0';
    own->length += length;
    return 0;
}

void set_table_text(gs_config *config, const char *name, const char *text)
{
    gs_table *table;
    CHECK_GS(gs_table_from_memory(name, text, strlen(text), &table), table);
    CHECK_GS(gs_config_set_table(config, name, table), config);
    gs_table_free(table);
}

gs_config *config_of(const char *cluster, const char *policy, const char *jobs)
{
    gs_config *config = gs_config_new();
    CHECK_GS(gs_config_set(config, "policy", policy), config);
    if (strchr(cluster, '\n'))
        set_table_text(config, "cluster", cluster);
    else
        CHECK_GS(gs_config_set(config, "cluster", cluster), config);
    if (jobs)
        set_table_text(config, "jobs", jobs);
    return config;
}

gs_config *config_of_scenario(const struct scenario *scenario, const char *policy,
                              const char *placer, const char *mtbf)
{
    check_context("%s --policy %s --placer %s", scenario->label, policy, placer);
    gs_config *config = gs_config_new();
    CHECK_GS(gs_config_set(config, "policy", policy), config);
    CHECK_GS(gs_config_set(config, "placer", placer), config);
    CHECK_GS(gs_config_set(config, "overhead", "5"), config);
    CHECK_GS(gs_config_set(config, "mtbf", mtbf), config);
    CHECK_GS(gs_config_set(config, "repair", mtbf ? "60" : NULL), config);
    CHECK_GS(gs_config_set(config, "checkpoint", mtbf ? "30" : NULL), config);
    struct input_parts parts = {.jobs = &scenario->jobs,
                                .cluster = &scenario->cluster,
                                .throughputs = &scenario->throughputs};
    CHECK_GS(config_load_parts(config, parts), config);
    return config;
}

gs_sim *sim_of(gs_config *config)
{
    gs_sim *sim;
    CHECK_GS(gs_sim_new(config, &sim), config);
    gs_config_free(config);
    return sim;
}

char *results_of(gs_sim *sim)
{
    struct collected text = {0};
    CHECK_GS(gs_sim_run(sim), sim);
    CHECK_GS(gs_sim_write_results(sim, 1, collect, &text), sim);
    char *out = text.bytes;
    for (const char *line = text.bytes; *line;) {
        const char *rest = strchr(line, ',') + 1;
        line = strchr(rest, '\n') + 1;
        memmove(out, rest, (size_t)(line - rest));
        out += line - rest;
    }
    *out = '\0';
    return text.bytes;
}

gs_result result_of_job(gs_sim *sim, uint32_t job)
{
    gs_result results[64];
    size_t count;
    CHECK_GS(gs_sim_results(sim, results, sizeof *results, COUNT_OF(results), &count), sim);
    CHECK(job < count && job < COUNT_OF(results));
    return results[job];
}
