/* An allocation for its own sake: its rows, its objective, and what each type is worth. */
#include "policy/share/share.h"

struct emitter {
    void (*emit)(void *context, const struct allocation_row *row);
    void *context;
};

static enum pending_result emit_cpu_job(void *context, struct job *job)
{
    const struct emitter *emitter = context;
    emitter->emit(emitter->context, &(struct allocation_row){job, NULL, NO_TYPE, 1, NAN});
    return PENDING_TAKEN;
}

static void emit_rows(const struct share *share, struct emitter emitter)
{
    const struct credit_table *credits = &share->credits;
    for (size_t i = 0; i < credits->active_count; i++) {
        const struct job_group *group = credits->active_jobs[i]->group;
        struct allocation_row row = {job_of_state(credits->active_jobs[i]),
                                     .level = share_level(share, group->position)};
        const double *alone =
            share->solution->alone + (size_t)group->position * (size_t)credits->type_count;
        for (row.type = 0; row.type < credits->type_count; row.type++)
            if ((row.fraction = alone[row.type]) > 0)
                emitter.emit(emitter.context, &row);
    }
    for (size_t i = 0; i < 2 * credits->pair_count; i++) {
        const struct job_pair *pair = &credits->pairs[i / 2];
        const struct share_job *member = pair->members[i % 2];
        struct allocation_row row = {job_of_state(member), job_of_state(pair->members[!(i % 2)]),
                                     pair->type, pair->fraction,
                                     share_level(share, member->group->position)};
        emitter.emit(emitter.context, &row);
    }
}

bool share_allocate(void *self, void (*emit)(void *context, const struct allocation_row *row),
                    void *context)
{
    struct share *share = self;
    struct emitter emitter = {emit, context};
    share->program.wants_prices = true;
    /* No time passes, so accounts serve only to form pairs. */
    bool pairs = share->credits.with_pairs;
    if (!pairs)
        share->credits.slot_count = 0;
    if (!share_admit(share, SIZE_MAX) || !share_plan(share) || (pairs && !share_adopt(share, 0)))
        return false;
    emit_rows(share, emitter);
    pending_offer(&share->cpu_jobs, emit_cpu_job, &emitter);
    return true;
}

double share_spread_part(const struct share *share, const struct job *job, int type)
{
    return class_speeds_spread_part(&share->class_speeds, job->profile, type);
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
