/* fair-share with backfill=yes: the first jobs that do not fit get reservations, and later ones
 * start in the gaps. As in Slurm, a pass ends after `scan` jobs of a partition that do not start.
 */
#include "policy/queue/fair_share.h"

/* How far a decision has got in one partition. */
struct scan {
    uint64_t decision;
    size_t set_aside; /* jobs that were given their turn for a reservation */
    bool over;        /* no later job may start */
};

bool fair_share_read_backfill(struct fair_share *self, const struct policy_setup *setup)
{
    static const char *const needs_backfill[] = {"depth", "scan", "estimate", "noise"};
    const struct spec *spec = setup->spec;
    self->skip = spec_flag(spec, "skip");
    if (!spec_flag(spec, "backfill")) {
        for (size_t i = 0; i < COUNT_OF(needs_backfill); i++)
            if (spec_value(spec, needs_backfill[i])->given)
                return fail_usage(setup->diag, "fair-share: %s needs backfill=yes",
                                  needs_backfill[i]);
        return true;
    }
    const struct option_value *depth = spec_value(spec, "depth");
    self->scan_limit = (size_t)spec_value(spec, "scan")->number;
    self->depth = depth->word >= 0 ? SIZE_MAX : (size_t)depth->number;
    if (self->skip)
        return fail_usage(setup->diag, "fair-share: choose either skip=yes or backfill=yes");
    if (!self->depth || !self->scan_limit)
        return fail_usage(setup->diag, "fair-share: %s: expected at least 1",
                          self->depth ? "scan" : "depth");
    self->scans =
        arena_array(setup->arena, struct scan, setup->workload->cluster->partitions.count + 1);
    return self->scans ? backfill_init(&self->pass, setup) : fail_memory(setup->diag);
}

static struct scan *scan_of(const struct fair_share *self, const struct job *job)
{
    struct scan *scan = &self->scans[(uint32_t)(job->profile->demand.partition + 1)];
    if (scan->decision != self->decision)
        *scan = (struct scan){.decision = self->decision};
    return scan;
}

/* Gives the first job without a reservation its turn for one. */
static void reserve_next(struct fair_share *self, struct pending_entry *ahead)
{
    struct scan *scan = scan_of(self, ahead->job);
    if (scan->set_aside >= self->scan_limit ||
        backfill_reservations(&self->pass, ahead->job) >= self->depth) {
        pending_pass_over(&self->waiting, ahead);
        return;
    }
    backfill_reserve(&self->pass, &((struct fair_job *)job_state(ahead->job))->backfill);
    pending_set_aside(&self->waiting, ahead);
    scan->set_aside++;
}

/* Reserves for the jobs that are ahead of the candidate, none of which can start. */
static void reserve_ahead(struct fair_share *self, const struct pending_entry *candidate)
{
    for (struct pending_entry *ahead; (ahead = pending_next(&self->waiting)) &&
                                      pending_precedes(&self->waiting, ahead, candidate);)
        reserve_next(self, ahead);
}

/* Starts jobs from the head of the queue, and reserves for the first that does not start. That
 * keeps most jobs out of the search. */
static void serve_head(struct fair_share *self)
{
    for (struct pending_entry *head; (head = pending_next(&self->waiting));) {
        struct fair_job *state = job_state(head->job);
        if (!pending_entry_may_fit(self->setup.sched, &state->by_size) ||
            backfill_start(&self->pass, &state->backfill) != BACKFILL_STARTED) {
            reserve_next(self, head);
            return;
        }
        fair_share_started(self, head->job);
    }
}

/* Whether so many jobs that did not start are ahead of this one that the scan ends before it. */
static bool is_beyond_scan(struct fair_share *self, const struct fair_job *state)
{
    size_t set_aside = scan_of(self, state->entry.job)->set_aside;
    size_t left = self->scan_limit > set_aside ? self->scan_limit - set_aside : 0;
    return !left || (self->waiting.count > left &&
                     pending_count_ahead(&self->waiting, &state->entry, left) == left);
}

static bool may_be_scanned(void *state, const struct pending_entry *first, type_set types,
                           const double *least)
{
    struct fair_share *self = state;
    return !scan_of(self, first->job)->over && backfill_may_start(&self->pass, first, types, least);
}

/* Reservations cost more than a fit test, so they are made only for a job that has room. */
static enum backfill_result try_candidate(struct fair_share *self, struct fair_job *state)
{
    struct job *job = state->entry.job;
    const struct pending_entry *ahead = pending_next(&self->waiting);
    if (ahead && pending_precedes(&self->waiting, ahead, &state->entry)) {
        if (!backfill_has_room(&self->pass, job))
            return BACKFILL_NO_ROOM;
        reserve_ahead(self, &state->entry);
    }
    if (scan_of(self, job)->set_aside &&
        state->backfill.work > backfill_most_work(&self->pass, job))
        return BACKFILL_IN_THE_WAY;
    if ((scan_of(self, job)->over = is_beyond_scan(self, state)))
        return BACKFILL_NO_ROOM;
    return backfill_start(&self->pass, &state->backfill);
}

/* Gives the result of trying all jobs in order, but visits only those that may fit a gap. */
void fair_share_backfill(struct fair_share *self)
{
    self->decision++;
    pending_begin_pass(&self->waiting, NULL, NULL);
    serve_head(self);
    pending_begin_pass(&self->by_size, may_be_scanned, self);
    /* With partitions, the filter also refuses the jobs of one whose scan is over. */
    if (!self->setup.workload->cluster->partitions.count)
        pending_set_filter_version(&self->by_size, backfill_filter_version(&self->pass));
    for (struct pending_entry *entry; (entry = pending_next(&self->by_size));) {
        struct fair_job *state = job_state(entry->job);
        enum backfill_result result = try_candidate(self, state);
        if (result == BACKFILL_STARTED)
            fair_share_started(self, entry->job);
        else if (scan_of(self, entry->job)->over &&
                 !self->setup.workload->cluster->partitions.count)
            break;
        else if (result == BACKFILL_NO_ROOM)
            pending_rule_out(&self->by_size, entry);
        else
            pending_rule_out_longer(&self->by_size, entry,
                                    fmin(backfill_most_work(&self->pass, entry->job),
                                         nextafter(state->backfill.work, -1)));
    }
    pending_restore(&self->waiting);
}
