/* What a caller may ask of a simulation between steps. */
#include "sim/internal.h"

#include "base/format.h"

#include <string.h>

static bool check_submission(const struct sim *sim, const struct jobs *more)
{
    const struct sched_config *config = &sim->config.sched;
    if (policy_needs_trace(config->policy) || placer_needs_trace(config->placer))
        return fail(sim->diag, "%s needs the whole trace, so no job can be added to its run",
                    escaped(policy_needs_trace(config->policy) ? config->policy->spec.typed
                                                               : config->placer->spec.typed)
                        .text);
    for (const struct job_spec *spec = more->specs; spec < more->specs + more->count; spec++) {
        if (spec->submit_time >= sim->clock)
            continue;
        char now[FORMAT_BYTES + 1];
        *format_time(now, sim->clock) = '\0';
        return fail(sim->diag, "%s:%u: submit_time: it is before the simulation's time, %s",
                    more->source, spec->line, now);
    }
    return sched_check_columns(config->policy->policy, more, sim->diag);
}

bool sim_submit(struct sim *sim, struct table_source source)
{
    struct jobs_sequel sequel = {open_workload_ids(&sim->open, sim->diag), "",
                                 sim->open.jobs.count + 1, .now = sim->clock};
    if (!sequel.earlier)
        return false;
    struct jobs more;
    bool ok = jobs_read_sequel(&more, source, &sequel, sim->diag) && check_submission(sim, &more) &&
              open_workload_add(&sim->open, &more, sim->diag) && take_new_jobs(sim);
    jobs_free(&more);
    return ok;
}

bool sim_cancel(struct sim *sim, uint32_t index)
{
    return index < sim->open.jobs.count ? request_withdrawal(sim, index, STATUS_CANCELLED)
                                        : fail(sim->diag, "there is no job number %u", index);
}

bool sim_set_node_state(struct sim *sim, uint32_t node, enum node_status status)
{
    if (node >= sim->open.workload.cluster->node_count)
        return fail(sim->diag, "there is no node number %u", node);
    return failures_request(&sim->failures, node, status, &sim->arena) || fail_memory(sim->diag);
}
