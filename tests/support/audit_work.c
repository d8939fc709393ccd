/* The auditor's rules about speed and progress, after gpusched-tables(5) and
 * docs/throughput-model.md. */
#include "audit_internal.h"

#define NETWORK_COST 0.57 /* of leaving the fewest nodes, per unit of network intensity */
#define SERVER_CPU 0.5    /* a parameter server's CPU intensity, per unit of network intensity */
enum { CPU, PCIE, NETWORK, RESOURCES };

static struct rate_query query_for(const struct auditor *a, uint32_t job, const char *type,
                                   bool spread)
{
    const struct job_request *request = audit_request(a, job);
    const struct throughputs *table = a->in->workload->throughputs;
    return (struct rate_query){
        throughputs_model(table, interned_text(&a->jobs->models, request->model)),
        throughputs_type(table, type), request_gpus(request), request->batch_size, spread};
}

static double alone(const struct auditor *a, struct rate_query query)
{
    double rate;
    return throughputs_rate(a->in->workload->throughputs, query, &rate) == RATE_MISSING ? NAN
                                                                                        : rate;
}

double audit_table_rate(const struct auditor *a, uint32_t job, int type, bool spread)
{
    return alone(a, query_for(a, job, a->cluster->types[type].name, spread));
}

/* The query for the run's own size on a type. */
static struct rate_query query_of_run(const struct auditor *a, const struct audit_run *run,
                                      int type, bool spread)
{
    struct rate_query query = query_for(a, run->job, a->cluster->types[type].name, spread);
    query.gpus *= run->size / audit_units(a, audit_request(a, run->job));
    return query;
}

/* By the table, or else by the speed of the type's best node. */
static double rate_of_type(const struct auditor *a, const struct audit_run *run, int type)
{
    double rate = alone(a, query_of_run(a, run, type, false));
    return isnan(rate) ? a->cluster->types[type].speed : rate;
}

static int slowest_type(const struct auditor *a, const struct audit_run *run)
{
    int slowest = run->rows->gpu_group->type;
    for (int i = 1; i < run->size; i++) {
        int type = run->rows[i].gpu_group->type;
        if (type != slowest && rate_of_type(a, run, type) < rate_of_type(a, run, slowest))
            slowest = type;
    }
    return slowest;
}

/* How many of the roomiest nodes of those types it takes to hold the run; 0 if they cannot. */
static int fewest_of_types(const struct auditor *a, const struct audit_run *run, type_set types)
{
    const struct cluster *cluster = a->cluster;
    const struct job_request *request = audit_request(a, run->job);
    int nodes = 0, held = 0;
    for (int room = run->size; room > 0; room--)
        for (size_t g = 0; g < cluster->gpu_group_count && held < run->size; g++) {
            const struct gpu_group *group = &cluster->gpu_groups[g];
            const struct node *node = &cluster->nodes[group->node];
            double here = fmin(group->gpus, run->size);
            here = fmin(here, (double)node->cpu_milli * request->gpus / (double)request->cpu_milli);
            here = fmin(here, (double)node->memory_mb * request->gpus / (double)request->memory_mb);
            if (types & type_bit(group->type) && (int)here == room &&
                audit_may_use_node(a, request, group->node) &&
                !audit_draws_too_much(a, group, run->size)) {
                held += room;
                nodes++;
            }
        }
    return held >= run->size ? nodes : 0;
}

/* The fewest nodes that could hold the run: of its slowest type, and if that is too small also of
 * the types that are as fast. */
static int fewest_nodes(const struct auditor *a, const struct audit_run *run)
{
    const struct job_request *request = audit_request(a, run->job);
    int slowest = slowest_type(a, run), nodes = audit_shape_nodes(a, request, run->size);
    if (nodes || (nodes = fewest_of_types(a, run, type_bit(slowest))))
        return nodes;
    type_set types = 0;
    for (int type = 0; type < a->cluster->type_count; type++)
        if (audit_may_use_type(a, request, type) &&
            alone(a, query_of_run(a, run, type, true)) != 0 &&
            rate_of_type(a, run, type) >= rate_of_type(a, run, slowest))
            types |= type_bit(type);
    return fewest_of_types(a, run, types);
}

static bool is_spread(const struct auditor *a, const struct audit_run *run)
{
    int nodes = audit_count_nodes(run->rows, run->size);
    return nodes > 1 && nodes > fewest_nodes(a, run);
}

/* The part of the job that a second of this run does, before contention. A job with a model and a
 * duration must name its ran_on. */
static double part_per_second(const struct auditor *a, const struct audit_run *run, bool spread)
{
    const struct throughputs *table = a->in->workload->throughputs;
    const struct audit_row *gang = run->rows;
    const struct job_spec *spec = &a->jobs->specs[run->job];
    const struct job_request *request = audit_request(a, run->job);
    const char *type = a->cluster->types[gang->gpu_group->type].name;
    struct rate_query query = query_of_run(a, run, gang->gpu_group->type, spread);
    double growth = (double)run->size / request->gpus, rate = alone(a, query);
    for (int i = 1; i < run->size; i++)
        if (gang[i].gpu_group->type != gang[i - 1].gpu_group->type)
            rate = fmin(rate, alone(a, query_of_run(a, run, gang[i].gpu_group->type, spread)));
    if (isnan(rate)) {
        for (int i = 0; i < run->size; i++)
            rate = fmin(rate, gang[i].gpu_group->speed);
        return gang->partner == NO_NAME ? growth * rate / to_seconds(spec->duration) : NAN;
    }
    if (gang->partner != NO_NAME && gang->share < 1) {
        struct rate_query other = query_for(a, gang->partner, type, spread);
        double own = throughputs_beside(table, query, other.model);
        double others = throughputs_beside(table, other, query.model);
        if (own <= 0 || others <= 0)
            return NAN;
        rate = gang->share > 0 ? own : fmax(0, own - rate * fmax(0, 1 - others / alone(a, other)));
    }
    if (request->has_steps)
        return rate / spec->steps;
    const char *ran_on = interned_text(&a->jobs->type_names, request->ran_on);
    return rate / alone(a, query_for(a, run->job, ran_on, false)) / to_seconds(spec->duration);
}

/* The cpu_pressure, pcie_pressure and network_pressure of the job's model. */
static const double *pressures_of(const struct auditor *a, uint32_t job)
{
    return workload_profile(a->in->workload, &a->jobs->specs[job])->facts.intensity;
}

static int all_nodes(const struct audit_run *run)
{
    return audit_count_nodes(run->rows - run->param_servers, run->param_servers + run->size);
}

/* Adds what the run's tasks on the node use. Returns the number of its workers there, or without
 * any that of its parameter servers. */
static int add_intensity(const struct auditor *a, const struct audit_run *run, uint32_t node,
                         double intensity[RESOURCES])
{
    int workers = 0, servers = 0;
    for (int i = -run->param_servers; i < run->size; i++)
        *(i < 0 ? &servers : &workers) += run->rows[i].node == node;
    const double *pressure = pressures_of(a, run->job);
    double gpus = workers * (double)audit_request(a, run->job)->share / WHOLE_GPU;
    intensity[CPU] += gpus * pressure[CPU] + servers * SERVER_CPU * pressure[NETWORK];
    intensity[PCIE] += gpus * pressure[PCIE];
    intensity[NETWORK] += all_nodes(run) > 1 ? (gpus + servers) * pressure[NETWORK] : 0;
    return workers ? workers : servers;
}

static double slowdown_on_node(const struct auditor *a, const struct audit_run *run, uint32_t node,
                               usec time)
{
    double own[RESOURCES] = {0}, others[RESOURCES] = {0}, sum = 0;
    int tasks = add_intensity(a, run, node, own), gpus = 0;
    for (const struct audit_run *other = a->runs; other < a->runs + a->run_count; other++)
        if (other->start <= time && time < other->end && other->rows->gpu_group &&
            other->job != run->job && other->job != run->rows->partner)
            add_intensity(a, other, node, others);
    for (int r = 0; r < RESOURCES; r++)
        sum += own[r] / tasks * others[r];
    for (size_t g = 0; g < a->cluster->gpu_group_count; g++)
        gpus += a->cluster->gpu_groups[g].node == node ? a->cluster->gpu_groups[g].gpus : 0;
    return 1 + sum / fmax(1, gpus - 1);
}

static double slowdown_at(const struct auditor *a, const struct audit_run *run, usec time)
{
    double worst = 1;
    for (int i = -run->param_servers; i < run->size; i++)
        worst = fmax(worst, slowdown_on_node(a, run, run->rows[i].node, time));
    int type = slowest_type(a, run);
    bool table_has_cost = islessgreater(alone(a, query_of_run(a, run, type, is_spread(a, run))),
                                        alone(a, query_of_run(a, run, type, false)));
    if (all_nodes(run) > fewest_nodes(a, run) && !table_has_cost)
        worst *= 1 + NETWORK_COST * pressures_of(a, run->job)[NETWORK];
    return worst;
}

/* The first time after `time` at which any run starts or ends. */
static usec next_change_of_neighbors(const struct auditor *a, usec time)
{
    usec next = TIME_NEVER;
    for (const struct audit_run *run = a->runs; run < a->runs + a->run_count; run++)
        if (run->end > time)
            next = usec_min(next, run->start > time ? run->start : run->end);
    return next;
}

/* A job's progress, in parts of its whole work. */
struct job_progress {
    double part;       /* done so far */
    double saved;      /* done at the last checkpoint */
    double tolerance;  /* what rounding its end to a microsecond may change */
    usec working_from; /* when its last restart was paid for */
};

static usec last_checkpoint(const struct auditor *a, const struct job_progress *progress, usec time)
{
    usec every = a->in->options.checkpoint;
    return time - (every ? (time - progress->working_from) % every : 0);
}

static void add_work(const struct auditor *a, struct job_progress *progress,
                     const struct audit_run *run)
{
    bool by_clock = !run->rows->gpu_group || audit_request(a, run->job)->required_rate > 0;
    bool contended = !by_clock && audit_has_contention(a);
    double usual_rate = by_clock ? 1 / to_seconds(a->jobs->specs[run->job].duration)
                                 : part_per_second(a, run, is_spread(a, run));
    for (usec from = usec_max(run->start, progress->working_from), to; from < run->end; from = to) {
        to = contended ? next_change_of_neighbors(a, from) : run->end;
        double rate = contended ? usual_rate / slowdown_at(a, run, from) : usual_rate;
        usec checkpoint = last_checkpoint(a, progress, to);
        if (checkpoint >= from)
            progress->saved = progress->part + rate * to_seconds(checkpoint - from);
        progress->part += rate * to_seconds(to - from);
        progress->tolerance = fmax(progress->tolerance, rate * 1e-6);
    }
}

static usec inputs_arrive(const struct auditor *a, const struct audit_run *run)
{
    const struct jobs *jobs = a->jobs;
    const usec *delays = a->in->workload->after_delay;
    usec time = 0;
    for (uint32_t e = delays ? jobs->after_start[run->job] : 0;
         delays && e < jobs->after_start[run->job + 1]; e++)
        if (a->audited[jobs->after[e]].last_node != run->rows->node)
            time = usec_max(time, a->audited[jobs->after[e]].end_time + delays[e]);
    return time;
}

/* Whether the job goes back to its last checkpoint when this run has ended. */
static bool loses_work(const struct auditor *a, const struct audit_run *run)
{
    for (int i = 0; i < run->size; i++)
        if (audit_is_out(a, run->rows[i].node, false, run->end))
            return true;
    return a->in->options.preempted == PREEMPTED_RESTART;
}

static void start_run(const struct auditor *a, struct job_progress *progress,
                      const struct audit_run *run, bool is_first)
{
    struct audited_job *audited = &a->audited[run->job];
    audited->restarts += !is_first;
    if (!is_first && loses_work(a, run - 1) && run[-1].end > progress->working_from) {
        progress->part = progress->saved;
        audited->lost += run[-1].end - last_checkpoint(a, progress, run[-1].end);
    }
    progress->working_from = usec_max(
        run->start + (is_first ? a->in->start_overhead : a->in->overhead), inputs_arrive(a, run));
    progress->saved = progress->part;
}

bool audit_work(struct auditor *a, const struct audit_run *runs, size_t count)
{
    uint32_t job = runs->job;
    struct audited_job *audited = &a->audited[job];
    struct job_progress progress = {.tolerance = 1e-12};
    usec stop_at = TIME_NEVER;
    audited->start_time = runs->start;
    for (const struct audit_run *run = runs; run < runs + count; run++) {
        if (!run->continues) {
            start_run(a, &progress, run, run == runs);
            stop_at = run->start + audit_wall_time(a, run, audited->held - audited->lost);
        }
        add_work(a, &progress, run);
        audited->held += run->end - run->start;
        audited->gpu_seconds += to_seconds(run->end - run->start) * run->size * run->rows->share;
        audited->end_time = run->end;
        audited->last_node = run->rows->node;
        if (run->end > run->start && run->end > stop_at)
            return AUDIT_FAULT(a, job, run->start, "it runs past its wall time");
    }
    audited->done = fabs(progress.part - 1) <= progress.tolerance + 1e-11;
    audited->timed_out = !audited->done && audited->end_time >= stop_at;
    bool cut_short = audited->timed_out || audit_cancel_time(a, job) != TIME_NEVER;
    return audited->done || (cut_short && progress.part < 1) ||
           fail(a->diag, "job %s did %.12f of its work", job_id(&a->jobs->specs[job]),
                progress.part);
}
