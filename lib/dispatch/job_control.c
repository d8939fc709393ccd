#include "dispatch/job_control.h"

#include "base/parse.h"
#include "base/texts.h"

#include <stdlib.h>

/* Returns how many jobs it adds to the chosen ones. */
static size_t choose_rejected_successors(const struct job_store *store, bool *chosen)
{
    size_t count = 0, before;
    do {
        before = count;
        for (size_t job = 0; job < store->count; job++) {
            const struct job_record *record = &store->jobs[job];
            if (record->outcome.status != STATUS_REJECTED)
                continue;
            for (size_t i = 0; i < record->after_count && !chosen[job]; i++)
                count += chosen[job] = chosen[record->after[i]];
        }
    } while (count > before);
    return count;
}

/* The jobs may have been submitted under another policy. */
static bool check_requeued(const struct job_store *store, const bool *chosen,
                           const struct bind_settings *settings, struct diag *diag)
{
    bool *omitted = calloc(store->count, sizeof *omitted);
    if (!omitted)
        return fail_memory(diag);
    for (size_t job = 0; job < store->count; job++)
        omitted[job] = !chosen[job];
    struct binding binding = {0};
    struct job_selection selection = {0, true, false, &store->ids, omitted};
    struct diag quiet = {0};
    bool ok = (read_stored_jobs(&binding.jobs, store, selection, &quiet) &&
               binding_check(&binding, store, settings, &quiet)) ||
              fail(diag, "%s", quiet.error);
    if (ok)
        workload_warn_rejected(&binding.workload, diag);
    binding_free(&binding);
    free(omitted);
    return ok;
}

static bool prepare_requeue(const struct job_store *store, bool *chosen,
                            const struct bind_settings *settings, struct diag *diag)
{
    size_t successors = choose_rejected_successors(store, chosen);
    if (settings && !check_requeued(store, chosen, settings, diag))
        return false;
    if (successors)
        diag_warn(diag, DIAG_NOTE "also requeued the %zu rejected jobs that come after",
                  successors);
    return true;
}

static bool check_priority(const struct job_store *store, const char *value,
                           const struct bind_settings *settings, struct diag *diag)
{
    if (!parse_number(value, &(double){0}))
        return fail(diag, "priority: expected a number, got \"%s\"", escaped(value).text);
    if (store->columns.count + 3 > MAX_COLUMNS)
        return fail(diag, "a state folder's limit is 4,096 columns");
    if (settings)
        warn_if_priority_is_unread(settings->policy, diag);
    return true;
}

static bool act_on(struct job_store *store, uint32_t job, const struct job_control *control,
                   struct diag *diag)
{
    const struct job_record *record = &store->jobs[job];
    enum job_action action = control->action;
    const char *state = action != ACTION_REQUEUE && record->ended ? "has ended already"
                        : action == ACTION_REQUEUE && job_record_waits(record)
                            ? "is waiting already"
                        : action == ACTION_HOLD && record->on_hold     ? "is held already"
                        : action == ACTION_RELEASE && !record->on_hold ? "is not held"
                                                                       : NULL;
    if (state) {
        diag_warn(diag, "job \"%s\" %s", escaped(record->id).text, state);
        return true;
    }
    switch (action) {
    case ACTION_CANCEL:
        return job_store_end(store, job_store_now(store), job, STATUS_UNFINISHED, -1);
    case ACTION_REQUEUE:
        return job_store_edit(store, job, "requeue", NULL);
    case ACTION_HOLD:
        if (record->interval)
            diag_warn(diag, DIAG_NOTE "job \"%s\" runs on, and is held if it stops; see --requeue",
                      escaped(record->id).text);
        return job_store_edit(store, job, "hold", NULL);
    case ACTION_RELEASE:
        return job_store_edit(store, job, "release", NULL);
    case ACTION_PRIORITY:
        return job_store_edit(store, job, "priority", control->value);
    }
    return fail(diag, "the running dispatcher does not know this request");
}

static bool choose_named(const struct job_store *store, const struct job_control *control,
                         bool *chosen, struct diag *diag)
{
    for (const char *id = control->ids; id < control->ids + control->id_bytes; id = next_text(id)) {
        uint32_t job = intern_find(&store->ids, id, strlen(id));
        if (job == NO_NAME)
            return fail(diag, "there is no job \"%s\"", escaped(id).text);
        chosen[job] = true;
    }
    return true;
}

bool job_control_apply(struct job_store *store, const struct job_control *control,
                       const struct bind_settings *settings, struct diag *diag)
{
    bool *chosen = calloc(store->count + 1, sizeof *chosen);
    if (!chosen)
        return fail_memory(diag);
    bool ok =
        choose_named(store, control, chosen, diag) &&
        (control->action != ACTION_REQUEUE || prepare_requeue(store, chosen, settings, diag)) &&
        (control->action != ACTION_PRIORITY ||
         check_priority(store, control->value, settings, diag));
    for (uint32_t job = 0; ok && job < store->count; job++)
        ok = !chosen[job] || act_on(store, job, control, diag);
    free(chosen);
    return ok;
}
