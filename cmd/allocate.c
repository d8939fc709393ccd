/* allocate: a jobs table in, an allocation table out. */
#include "cli/catalogue.h"
#include "cli/inputs.h"

#include "model/fields.h"
#include "policy/share/share.h"

#include <stdlib.h>
#include <string.h>

static const struct flag flags[] = {
    CLUSTER_FLAG,
    {"policy", "P", "the policy: NAME[:KEY=VALUE]...", .fallback = "max-min"},
    {.group = workload_flags},
    {"solver", "auto|glpk", "by prices, or GLPK on the whole program", .fallback = "auto"},
    {"objective", "FILE", .output = true, .help = "also write the value of the policy's objective"},
    {"prices", "FILE", .output = true,
     .help = "also write what one more GPU of each type is worth"},
    {0},
};

static const struct command command = {
    .name = "allocate",
    .usage = "--cluster C [OPTION]... [JOBS]",
    .summary = "Write the fraction of its time that each job gets on each GPU type.",
    .example = "trace-gen --jobs 100 --rate 5 | allocate --cluster v100:16,k80:16 --policy max-min",
    .flags = flags,
    .max_operands = 1,
    .more_help = help_policies,
};

struct allocator {
    struct cli *cli;
    const struct workload *workload;
    struct sched *sched;
    struct share *share; /* NULL for a policy of another shape */
    struct row {
        struct allocation_row allocation_row;
        double steps_per_sec;
    } * rows;
    size_t row_count, row_capacity;
};

/* At its present size, and by the true speeds, which aware=no hides from the policy. */
static double speed_of(const struct workload *workload, const struct allocation_row *row,
                       bool spread)
{
    const struct job_profile *profile = workload_same_profile(workload, row->job->profile);
    if (!row->partner)
        return profile_speed(profile, row->type, spread, row->job->phase);
    return workload_paired_speed(workload, profile, workload_profile(workload, row->partner->spec),
                                 row->type, spread);
}

static void add_row(void *context, const struct allocation_row *allocation_row)
{
    struct allocator *self = context;
    struct row row = {*allocation_row, NAN};
    if (allocation_row->type != NO_TYPE) {
        double spread =
            self->share ? share_spread_part(self->share, allocation_row->job, allocation_row->type)
                        : allocation_row->job->running && sched_is_spread(allocation_row->job);
        row.steps_per_sec =
            workload_profile(self->workload, allocation_row->job->spec)->steps_per_sec *
            ((1 - spread) * speed_of(self->workload, allocation_row, false) +
             spread * speed_of(self->workload, allocation_row, true));
    }
    cli_check(self->cli, array_reserve(self->rows, self->row_capacity, self->row_count + 1));
    self->rows[self->row_count++] = row;
}

static int in_input_order(const void *left, const void *right)
{
    const struct allocation_row *a = left, *b = right;
    if (a->job != b->job)
        return a->job->index < b->job->index ? -1 : 1;
    if (a->type != b->type)
        return a->type - b->type;
    int64_t first = a->partner ? (int64_t)a->partner->index : -1;
    int64_t second = b->partner ? (int64_t)b->partner->index : -1;
    return first < second ? -1 : first > second;
}

/* All jobs are present at the time of the first. */
static void find_rows(struct allocator *self, const struct policy *policy)
{
    const struct workload *workload = self->workload;
    const struct job_spec *specs = workload->jobs->specs;
    sched_advance(self->sched, specs[workload->by_submit[0]].submit_time);
    for (uint32_t rank = 0; rank < workload->jobs->count; rank++)
        if (sched_accepts(self->sched, &specs[workload->by_submit[rank]]))
            cli_check(self->cli, sched_submit(self->sched, rank));
    if (policy->allocate) {
        cli_check(self->cli, policy->allocate(sched_policy_state(self->sched), add_row, self));
    } else {
        cli_check(self->cli, sched_decide(self->sched));
        for (struct job *job = NULL; (job = sched_next_running(self->sched, job));)
            add_row(self, &(struct allocation_row){job, job->partner, job->type, 1, NAN});
    }
    sched_finish(self->sched);
    size_t sorted = 1;
    while (sorted < self->row_count &&
           in_input_order(&self->rows[sorted - 1], &self->rows[sorted]) <= 0)
        sorted++;
    if (sorted < self->row_count)
        qsort(self->rows, self->row_count, sizeof *self->rows, in_input_order);
}

/* The job's other columns. An elastic job's CPUs, memory and nodes go with its number of GPUs. */
static void write_job_cells(const struct allocator *self, const struct job *job, struct writer *out)
{
    const struct jobs *jobs = self->workload->jobs;
    const struct job_request *own = &jobs->requests[job->spec->request];
    int32_t gpus = job->profile->demand.gpus;
    if (gpus == own->gpus) {
        job_write_other_cells(jobs, job->spec, out);
        return;
    }
    double part = (double)gpus / own->gpus;
    const char **cells = arena_array(&self->cli->arena, const char *, jobs->column_count);
    cli_check(self->cli, cells && job_cells(jobs, job->spec, &self->cli->arena, cells));
    for (int i = 0; i < jobs->column_count; i++) {
        const char *name = jobs->columns[i];
        if (own->cpu_milli && !strcmp(name, "cpus"))
            write_number(out, floor((double)own->cpu_milli * part) / MILLI_PER_CPU);
        else if (own->memory_mb && !strcmp(name, "memory_gb"))
            write_number(out, floor((double)own->memory_mb * part) / MB_PER_GB);
        else if (own->nodes && own->gpus_per_node && !strcmp(name, "nodes"))
            write_integer(out, (gpus + own->gpus_per_node - 1) / own->gpus_per_node);
        else if (job_column_passes_through(name))
            write_text(out, cells[i]);
    }
}

static void write_rows(const struct allocator *self)
{
    static const char *const columns[] = {"job_id",   "gpu_type",    "fraction",
                                          "num_gpus", "partner",     "steps_per_sec",
                                          "level",    "submit_time", NULL};
    const struct jobs *jobs = self->workload->jobs;
    struct writer *out = writer_open(NULL, &self->cli->diag);
    cli_check(self->cli, out);
    for (const char *const *column = columns; *column; column++)
        write_text(out, *column);
    jobs_write_other_names(jobs, columns, out);
    write_end_row(out);
    for (size_t i = 0; i < self->row_count; i++) {
        const struct allocation_row *row = &self->rows[i].allocation_row;
        write_text(out, job_id(row->job->spec));
        write_text(out, row->type == NO_TYPE ? "" : self->workload->cluster->types[row->type].name);
        write_number(out, row->fraction);
        write_number(out, row->job->profile->gpus);
        write_text(out, row->partner ? job_id(row->partner->spec) : "");
        write_number(out, self->rows[i].steps_per_sec);
        write_number(out, row->level);
        write_time(out, row->job->spec->submit_time);
        write_job_cells(self, row->job, out);
        write_end_row(out);
    }
    cli_check(self->cli, writer_close(out));
}

static void write_reports(struct cli *cli, struct share *share)
{
    double value = share->objective->value(share);
    struct type_value values[MAX_TYPES];
    if (cli_given(cli, "prices")) {
        cli_check(cli, share_type_values(share, values));
        const struct cluster *cluster = share->setup.workload->cluster;
        struct writer *out =
            cli_start_table(cli, cli_text(cli, "prices"), "gpu_type,num_gpus,price,gain");
        for (int k = 0; k < cluster->type_count; k++) {
            write_text(out, cluster->types[k].name);
            write_integer(out, cluster->types[k].gpus);
            write_number(out, values[k].price);
            write_number(out, values[k].gain);
            write_end_row(out);
        }
        cli_check(cli, writer_close(out));
    }
    if (cli_given(cli, "objective")) {
        struct writer *out =
            cli_start_table(cli, cli_text(cli, "objective"), "policy,objective,value");
        write_text(out, share->setup.spec->typed);
        write_text(out, share->objective->name);
        write_number(out, value);
        write_end_row(out);
        cli_check(cli, writer_close(out));
    }
}

static void check_report_flag(struct cli *cli, const char *flag, const struct policy *policy)
{
    if (cli_given(cli, flag) && policy->allocate != share_allocate)
        cli_usage_error(cli, "--%s: policy %s has no objective; it needs a share policy", flag,
                        policy->name);
    if (cli_given(cli, flag) && !strcmp(cli_text(cli, flag), "-"))
        cli_usage_error(cli, "--%s needs a file: the allocation goes to standard output", flag);
}

int main(int argc, char **argv)
{
    static const char *const solvers[] = {[SOLVER_AUTO] = "auto", [SOLVER_GLPK] = "glpk", NULL};
    struct cli cli;
    cli_start(&cli, &command, argc, argv);
    struct policy_choice policy;
    struct placer_choice placer;
    cli_check(&cli, policy_choose(&policy, cli_text(&cli, "policy"), &cli.arena, &cli.diag) &&
                        placer_choose(&placer, "pack", &cli.arena, &cli.diag));
    check_report_flag(&cli, "objective", policy.policy);
    check_report_flag(&cli, "prices", policy.policy);
    struct inputs inputs;
    struct sched_config config = {&inputs.workload, &policy, &placer, 360 * SECOND,
                                  .solver =
                                      (enum solver_choice)cli_choice(&cli, "solver", solvers)};
    cli_load_inputs(&cli, &inputs, policy.policy->needs & NEEDS_RUN_TIME ? 0 : JOBS_WITHOUT_WORK);
    workload_warn_rejected(&inputs.workload, &cli.diag);

    struct allocator self = {&cli, &inputs.workload,
                             .sched = sched_create(&config, &(struct sched_driver){0}, &cli.diag)};
    cli_check(&cli, self.sched);
    if (policy.policy->allocate == share_allocate) {
        self.share = sched_policy_state(self.sched);
        self.share->allocating = true;
        /* The profiles hold all the speeds but those of pairs. */
        if (!self.share->credits.with_pairs)
            throughputs_free_rates(&inputs.throughputs);
    }
    find_rows(&self, policy.policy);
    if (self.share)
        write_reports(&cli, self.share);
    write_rows(&self);

    free(self.rows);
    sched_free(self.sched);
    inputs_free(&inputs);
    return cli_end(&cli);
}
