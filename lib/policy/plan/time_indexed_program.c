#include "policy/plan/time_indexed_program.h"

#include "base/divisor.h"
#include "solve/milp.h"

const struct option_spec time_indexed_options[] = {
    {"variables", OPTION_COUNT, "3000",
     .help = "the program's size, which sets the length of a slot"},
    {0},
};

/* The variables of one task on one type: a start in each slot from `first`. */
struct starts {
    int type, column;
    int64_t first, count, length;
};

struct program {
    struct plan *plan;
    struct milp milp;
    struct arena arena;
    double slack; /* the most that one task can lose against its best */
    usec slot, end;
    int64_t slot_count;
    struct starts *starts; /* by job and position of the type */
    int first_row[MAX_TYPES];
    struct gene *genes, *scratch;
};

static usec shortest(const struct plan *plan, uint32_t job)
{
    return task_length(plan, job, task_type(task_profile(plan, job), 0));
}

/* In a schedule no worse than the ceiling; for FEWEST_LATE, if the job is to be on time. */
static usec latest_end(const struct program *program, uint32_t job)
{
    const struct plan *plan = program->plan;
    const struct job_spec *spec = &plan->jobs->specs[job];
    if (plan->objective == FEWEST_LATE)
        return spec->deadline == TIME_NONE ? plan->origin : usec_min(spec->deadline, plan->horizon);
    usec from =
        plan->objective == LEAST_JCT ? spec->submit_time + shortest(plan, job) : plan->origin;
    return usec_min(from + usec_round(ceil(program->slack)), plan->horizon);
}

static void choose_slot(struct program *program, double variables)
{
    const struct plan *plan = program->plan;
    double windows = 0;
    usec grid = 0;
    program->end = plan->origin;
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        const struct job_profile *profile = task_profile(plan, job);
        usec submit = plan->jobs->specs[job].submit_time, end = latest_end(program, job);
        grid = common_divisor(submit - plan->origin, grid);
        program->end = usec_max(program->end, end);
        for (int i = 0; i < task_type_count(profile); i++) {
            usec length = task_length(plan, job, task_type(profile, i));
            grid = common_divisor(length, grid);
            windows += (double)usec_max(0, end - length - submit);
        }
    }
    windows =
        fmax(windows, (double)(program->end - plan->origin) * plan->trace->cluster->type_count);
    grid = usec_max(1, grid);
    program->slot = grid * usec_max(1, usec_round(ceil(windows / variables / (double)grid)));
    program->slot_count = (program->end - plan->origin) / program->slot + 2;
}

/* The GPUs in use in a slot are those of the slot before, plus what starts, less what ends. */
static void add_capacity(struct program *program)
{
    const struct cluster *cluster = program->plan->trace->cluster;
    struct milp *milp = &program->milp;
    for (int type = 0; type < cluster->type_count; type++) {
        program->first_row[type] = (int)milp->row_count;
        for (int64_t slot = 0, before = -1; slot < program->slot_count; slot++) {
            int row = milp_row(milp, 0, 0),
                used = milp_column(milp, 0, cluster->types[type].gpus, false);
            milp_entry(milp, row, used, -1);
            if (slot)
                milp_entry(milp, row, (int)before, 1);
            before = used;
        }
    }
}

static struct starts *starts_of(const struct program *program, uint32_t job, int position)
{
    return &program->starts[job * (size_t)(program->plan->trace->cluster->type_count + 1) +
                            (size_t)position];
}

/* In slots from the origin, at the earliest. */
static double end_of(const struct program *program, uint32_t job, const struct starts *starts,
                     int64_t slot)
{
    const struct plan *plan = program->plan;
    usec start = usec_max(slot * program->slot, plan->jobs->specs[job].submit_time - plan->origin);
    return (double)(start + task_length(plan, job, starts->type)) / (double)program->slot;
}

static void add_task(struct program *program, uint32_t job, int makespan)
{
    const struct plan *plan = program->plan;
    const struct job_profile *profile = task_profile(plan, job);
    struct milp *milp = &program->milp;
    usec submit = plan->jobs->specs[job].submit_time - plan->origin;
    int once = milp_row(milp, 1, 1), ends = makespan < 0 ? -1 : milp_row(milp, -INFINITY, 0);
    if (makespan >= 0)
        milp_entry(milp, ends, makespan, -1);
    if (plan->objective == FEWEST_LATE)
        milp_entry(milp, once,
                   milp_column(milp, plan->jobs->specs[job].deadline != TIME_NONE, 1, true), 1);
    for (int i = 0; i < task_type_count(profile); i++) {
        int type = task_type(profile, i);
        usec length = task_length(plan, job, type),
             last = latest_end(program, job) - plan->origin - length;
        struct starts *starts = starts_of(program, job, i);
        *starts = (struct starts){type, (int)milp->column_count, submit / program->slot, 0,
                                  length / program->slot};
        starts->count = last < submit ? 0 : last / program->slot - starts->first + 1;
        for (int64_t slot = starts->first; slot < starts->first + starts->count; slot++) {
            double end = end_of(program, job, starts, slot);
            double jct = end - (double)submit / (double)program->slot;
            int column = milp_column(milp, plan->objective == LEAST_JCT ? jct : 0, 1, true);
            milp_entry(milp, once, column, 1);
            if (makespan >= 0)
                milp_entry(milp, ends, column, end);
            if (type == NO_TYPE || !starts->length)
                continue;
            milp_entry(milp, program->first_row[type] + (int)slot, column, profile->gpus);
            milp_entry(milp, program->first_row[type] + (int)(slot + starts->length), column,
                       -profile->gpus);
        }
    }
}

static void add_times(struct program *program, int row, uint32_t job, bool ends)
{
    for (int i = 0; i < task_type_count(task_profile(program->plan, job)); i++) {
        const struct starts *starts = starts_of(program, job, i);
        for (int64_t s = 0; s < starts->count; s++)
            milp_entry(&program->milp, row, starts->column + (int)s,
                       (double)(ends ? -(starts->first + s + starts->length) : starts->first + s));
    }
}

static void build(struct program *program)
{
    const struct plan *plan = program->plan;
    int makespan =
        plan->objective == LEAST_MAKESPAN ? milp_column(&program->milp, 1, INFINITY, false) : -1;
    add_capacity(program);
    for (size_t t = 0; t < plan->task_count; t++) {
        uint32_t job = plan->tasks[t];
        add_task(program, job, makespan);
        /* A late job has no start here, so that objective does without the order. */
        for (uint32_t link = first_link(plan, job);
             plan->objective != FEWEST_LATE && link < first_link(plan, job + 1); link++) {
            int row = milp_row(&program->milp, 0, INFINITY);
            add_times(program, row, job, false);
            add_times(program, row, plan->jobs->after[link], true);
        }
    }
}

/* The slot by which the part `alpha` of the job has started, and the type that has most of it. */
static struct gene gene_of(const struct program *program, uint32_t job, double alpha)
{
    int types = task_type_count(task_profile(program->plan, job));
    struct gene gene = {INFINITY, job, NO_TYPE};
    double started = 0, parts[MAX_TYPES] = {0}, most = 0;
    for (int64_t slot = 0; slot < program->slot_count; slot++)
        for (int i = 0; i < types; i++) {
            const struct starts *starts = starts_of(program, job, i);
            if (slot < starts->first || slot >= starts->first + starts->count)
                continue;
            double part = program->milp.columns[starts->column + slot - starts->first].value;
            if ((parts[i] += part) > most) {
                most = parts[i];
                gene.type = starts->type;
            }
            if ((started += part) >= alpha && isinf(gene.key))
                gene.key = (double)slot +
                           0.5 * end_of(program, job, starts, slot) / (double)program->slot_count;
        }
    return gene;
}

static void round_solution(struct program *program)
{
    struct plan *plan = program->plan;
    for (int tenths = 1; tenths < 10; tenths++) {
        for (size_t t = 0; t < plan->task_count; t++)
            program->genes[t] = gene_of(program, plan->tasks[t], tenths / 10.0);
        plan_decode(plan, program->genes, program->scratch);
        for (size_t t = 0; t < plan->task_count; t++)
            program->genes[t].type = NO_TYPE;
        plan_decode(plan, program->genes, program->scratch);
    }
}

bool time_indexed_solve(struct plan *plan, double ceiling, int nodes)
{
    struct program program = {plan, .slack = ceiling};
    struct diag *diag = plan->setup.diag;
    double variables = spec_value(plan->setup.spec, "variables")->number;
    if (variables < 10 || variables > 1e6)
        return fail_usage(diag, "%s: variables: expected 10 to 1,000,000", plan->setup.spec->name);
    if (!plan->task_count || plan->spans_types)
        return true;
    for (size_t t = 0; plan->objective == LEAST_JCT && t < plan->task_count; t++)
        program.slack -= (double)shortest(plan, plan->tasks[t]);
    program.starts =
        arena_array(&program.arena, struct starts,
                    plan->jobs->count * (size_t)(plan->trace->cluster->type_count + 1));
    program.genes = arena_array(&program.arena, struct gene, plan->task_count);
    program.scratch = arena_array(&program.arena, struct gene, plan->task_count);
    bool ok = !program.arena.failed || fail_memory(diag);
    if (ok) {
        choose_slot(&program, variables);
        build(&program);
        ok = milp_solve(&program.milp, nodes, diag);
    }
    if (ok && program.milp.found)
        round_solution(&program);
    if (ok && isfinite(program.milp.bound))
        plan->bound = plan->objective == FEWEST_LATE ? floor(program.milp.bound + 1 - 1e-6)
                                                     : program.milp.bound * (double)program.slot;
    milp_free(&program.milp);
    arena_free(&program.arena);
    return ok && (!plan->profile.failed || fail_memory(diag));
}
