/* The auditor's rules about advance reservations. */
#include "audit_internal.h"

/* The job's `reservation` cell, which lasts until the next call. */
static const char *named_reservation(const struct auditor *a, uint32_t job)
{
    static char cell[4096];
    int column = jobs_column(a->jobs, "reservation");
    const struct job_spec *spec = &a->jobs->specs[job];
    return column == NO_COLUMN || job_cell_bytes(spec) > sizeof cell
               ? ""
               : job_cell(a->jobs, spec, column, cell);
}

bool audit_names_reservation(const struct auditor *a, uint32_t job)
{
    return *named_reservation(a, job);
}

static bool has_node(const struct reservations *all, const struct reservation *row, uint32_t node)
{
    for (size_t i = 0; i < row->nodes.count; i++)
        if (all->ids[row->nodes.first + i] == node)
            return true;
    return false;
}

bool audit_is_reserved_from(const struct auditor *a, uint32_t node, usec time)
{
    const struct reservations *all = &a->in->workload->reservations;
    for (size_t r = 0; r < all->count; r++)
        if (all->rows[r].end > time && has_node(all, &all->rows[r], node))
            return true;
    return false;
}

/* Whether the row lists the job's user, its entity or one above that. */
static bool permits(const struct auditor *a, const struct reservation *row, uint32_t job)
{
    const struct reservations *all = &a->in->workload->reservations;
    const struct job_spec *spec = &a->jobs->specs[job];
    for (size_t i = 0; i < row->users.count; i++)
        if (!strcmp(interned_text(&all->users, all->ids[row->users.first + i]),
                    interned_text(&a->jobs->users, spec->user)))
            return true;
    for (size_t i = 0; i < row->entities.count; i++)
        if (audit_is_inside(interned_text(&a->jobs->entities, spec->entity),
                            interned_text(&all->entities, all->ids[row->entities.first + i])))
            return true;
    return false;
}

/* The run is known to have been expected to last at least until then. Without an estimate, the
 * scheduler expects the job's true duration, which only other jobs and their outputs prolong. */
static usec surely_expected_until(const struct auditor *a, const struct audit_run *run)
{
    bool exact = a->jobs->specs[run->job].estimate == TIME_NONE && run->rows->partner == NO_NAME &&
                 !audit_has_contention(a) && !a->in->workload->after_delay;
    return exact ? usec_max(run->start, run->end - 2) : run->start; /* ends are rounded */
}

static const char *fault_on_node(const struct auditor *a, const struct audit_run *run,
                                 uint32_t node)
{
    const struct reservations *all = &a->in->workload->reservations;
    const char *name = named_reservation(a, run->job);
    bool confined = false, inside = false;
    for (const struct reservation *row = all->rows; row < all->rows + all->count; row++) {
        if (row->end <= run->start)
            continue;
        bool named = !strcmp(name, interned_text(&all->names, row->name));
        bool usable = (named || row->magnetic) && permits(a, row, run->job);
        bool here = has_node(all, row, node);
        if (here && !usable && row->start <= surely_expected_until(a, run))
            return "it starts into a reservation that it may not use";
        confined |= named && usable;
        inside |= named && here && row->start <= run->start;
    }
    return confined && !inside ? "it starts outside the reservation that it names" : NULL;
}

bool audit_reservations(struct auditor *a, const struct audit_run *run)
{
    for (int i = 0; a->in->workload->reservations.count && !run->continues && i < run->size; i++) {
        const char *fault = fault_on_node(a, run, run->rows[i].node);
        if (fault)
            return AUDIT_FAULT(a, run->job, run->start, fault);
    }
    return true;
}
