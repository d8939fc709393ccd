/* An allocation for its own sake: its rows, its objective, and what each type is worth. */
#include "policy/share/share.h"

struct emitter {
    void (*emit)(void *context, const struct allocation_row *row);
    void *context;
};

static enum offer_result emit_cpu_job(void *context, struct job *job)
{
    const struct emitter *emitter = context;
    emitter->emit(emitter->context, &(struct allocation_row){job, NULL, NO_TYPE, 1, NAN});
    return OFFER_TAKEN;
}

static void emit_rows(const struct share *share, struct emitter emitter)
{
    const struct roster *roster = &share->roster;
    for (size_t i = 0; i < roster->bench_count; i++) {
        const struct cohort *cohort = roster->bench[i]->cohort;
        struct allocation_row row = {job_of_state(roster->bench[i]),
                                     .level = share_level(share, cohort->position)};
        for_each_type (k, cohort->support) {
            row.type = (int)k;
            row.fraction = cohort->slots[k].fraction;
            emitter.emit(emitter.context, &row);
        }
    }
    for (size_t i = 0; i < 2 * roster->duo_count; i++) {
        const struct duo *duo = &roster->duos[i / 2];
        const struct seat *seat = duo->seats[i % 2];
        struct allocation_row row = {job_of_state(seat), job_of_state(duo->seats[!(i % 2)]),
                                     duo->type, duo->fraction,
                                     share_level(share, seat->cohort->position)};
        emitter.emit(emitter.context, &row);
    }
}

bool share_allocate(void *self, void (*emit)(void *context, const struct allocation_row *row),
                    void *context)
{
    struct share *share = self;
    struct emitter emitter = {emit, context};
    share->allocating = share->program.wants_prices = true;
    if (!share_admit(share, SIZE_MAX) || !share_plan(share))
        return false;
    if (!roster_adopt(&share->roster, share->solution))
        return fail_memory(share->setup.diag);
    emit_rows(share, emitter);
    backlog_offer(&share->cpu_jobs, emit_cpu_job, &emitter);
    return true;
}

double share_spread_part(const struct share *share, const struct job *job, int type)
{
    return packing_spread_part(&share->packing, job->profile, type);
}

/* Levels keep the unit that the real cluster gives them, or they could not be compared. */
bool share_type_values(struct share *share, struct type_value *values)
{
    struct program *program = &share->program;
    double sum = summed_levels(share);
    for (int k = 0; k < program->type_count; k++)
        values[k].price = share->solution->price[k];
    for (int k = 0; k < program->type_count; k++) {
        program->capacity[k]++;
        if (!share_plan(share))
            return false;
        program->capacity[k]--;
        double gain = summed_levels(share) - sum;
        values[k].gain = fabs(gain) > 1e-8 * fabs(sum) ? gain : 0;
    }
    return true;
}
