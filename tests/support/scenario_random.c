/* Random scenarios. With SHOW_SCENARIO set in the environment, their tables go to stderr. */
#include "scenario.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

enum { MODELS = 3, JOBS = 40, BUSY_WATTS = 250, IDLE_WATTS = 50 };
static const char *const type_names[] = {"v100", "a100", "k80"};
static const int gang_sizes[] = {1, 2, 3, 4, 8};

struct maker {
    struct rng rng;
    unsigned features;
    int types, nodes;
    FILE *out;
};

static int pick(struct maker *maker, int least, int most)
{
    return least + (int)rng_below(&maker->rng, (uint32_t)(most - least + 1));
}

static bool sometimes(struct maker *maker, unsigned feature, int one_in)
{
    return maker->features & feature && pick(maker, 1, one_in) == 1;
}

static const char *partitions_of_node(const struct maker *maker, int node)
{
    static const char *const overlapping[] = {"p0", "p1", "p0|p1"}, *const nested[] = {
                                                                        "p0|q0", "p1|q1", "p0|q2",
                                                                        "p1|q3"};
    if (maker->features & WITH_NESTED_PARTITIONS)
        return nested[node % 4];
    return maker->features & WITH_PARTITIONS ? overlapping[node % 3] : "";
}

static void write_node(struct maker *maker, int node, int type, int gpus, int cpus)
{
    maker->nodes = node + 1;
    fprintf(maker->out, "n%d,%s,%d,r%d,%d,%g,%s,%s,", node, type_names[type], gpus, node / 3,
            type + 1, (sometimes(maker, WITH_NODES, 5) ? 0.5 : 1) * (1 + (type + 1) % 3),
            type == 1 && sometimes(maker, WITH_FRACTIONS, 2) ? "yes" : "",
            partitions_of_node(maker, node));
    if (maker->features & WITH_POWER_CAP)
        fprintf(maker->out, "%d,%d,", BUSY_WATTS + 100 * type, IDLE_WATTS);
    else
        fputs(",,", maker->out);
    if (maker->features & WITH_HOSTS)
        fprintf(maker->out, "%d,%d\n", cpus, 4 * cpus);
    else
        fputs(",\n", maker->out);
}

static void write_cluster(struct maker *maker)
{
    fputs("node,gpu_type,num_gpus,rack,price_per_hour,speed,mig,partition,watts,idle_watts,"
          "cpus,memory_gb\n",
          maker->out);
    for (int type = 0, node = 0; type < maker->types; type++) {
        if (!(maker->features & WITH_NODES)) {
            write_node(maker, node++, type, pick(maker, 8, 12), 64);
            continue;
        }
        for (int gpus = 0; gpus < 9; node++) {
            int size = 1 << pick(maker, 0, 3), cpus = 6 * size;
            write_node(maker, node, type, size, cpus);
            if (type + 1 < maker->types && sometimes(maker, WITH_TYPES, 6))
                write_node(maker, node, type + 1, 2, cpus);
            gpus += size;
        }
    }
}

static void write_rates(struct maker *maker, int model, int type, int gpus, double rate)
{
    const char *name = type_names[type];
    double spread = gpus == 1 ? rate : sometimes(maker, WITH_MODELS, 8) ? 0 : rate * 0.6;
    fprintf(maker->out, "m%d,%s,%d,packed,,%g\n", model, name, gpus, rate);
    fprintf(maker->out, "m%d,%s,%d,spread,,%g\n", model, name, gpus, spread);
    for (int partner = 0; partner < MODELS; partner++)
        if (!sometimes(maker, WITH_MODELS, 4))
            fprintf(maker->out, "m%d,%s,%d,packed,m%d,%g\n", model, name, gpus, partner,
                    rate * pick(maker, 30, 95) / 100);
}

static void write_throughputs(struct maker *maker)
{
    fputs("model,gpu_type,num_gpus,placement,partner,steps_per_sec\n", maker->out);
    for (int model = 0; model < MODELS; model++)
        for (int type = 0; type < maker->types; type++) {
            /* Never equal on two types, and never 0 on the first, which is every job's ran_on. */
            double rate =
                type && sometimes(maker, WITH_MODELS, 6) ? 0 : pick(maker, 2, 8) + type / 4.0;
            for (size_t size = 0; size < COUNT_OF(gang_sizes); size++)
                write_rates(maker, model, type, gang_sizes[size],
                            rate * (1 + 0.8 * (gang_sizes[size] - 1)) / 4);
        }
}

static double pick_gpus(struct maker *maker)
{
    if (sometimes(maker, WITH_OVERSIZED, 15))
        return 100;
    if (!(maker->features & WITH_PLAIN_JOBS) && sometimes(maker, WITH_HOSTS, 10))
        return 0;
    if (sometimes(maker, WITH_SPANNING, 8))
        return pick(maker, 9, 16);
    if (sometimes(maker, WITH_FRACTIONS, 3))
        return pick(maker, 1, 9) / 10.0;
    return gang_sizes[pick(maker, 0, 1) ? 0 : pick(maker, 0, COUNT_OF(gang_sizes) - 1)];
}

/* The nodes, gpus_per_node and span_types cells. `gpus` is -1 for a fraction. */
static void write_shape(struct maker *maker, int gpus)
{
    int nodes = pick(maker, 1, gpus > 0 && gpus < 3 ? gpus : 3);
    if (gpus < 0 || !sometimes(maker, WITH_SHAPES, 2))
        fputs(",,", maker->out);
    else if (gpus && gpus % nodes == 0 && pick(maker, 0, 1))
        fprintf(maker->out, ",,%d", gpus / nodes);
    else
        fprintf(maker->out, ",%d,", nodes);
    fputs(sometimes(maker, WITH_SPANNING, 4) || !(maker->features & WITH_SPANNING) ? "," : ",yes",
          maker->out);
}

/* A job that names no partition unites them all, so it is rare where they are to stay apart. */
static const char *pick_partition(struct maker *maker, int user)
{
    static const char *const inner[] = {"q0", "q1", "q2", "q3"};
    bool nested = maker->features & WITH_NESTED_PARTITIONS;
    if (maker->features & WITH_PLAIN_JOBS ||
        sometimes(maker, WITH_PARTITIONS | WITH_NESTED_PARTITIONS, nested ? 2 * JOBS : 8))
        return "";
    return sometimes(maker, WITH_NESTED_PARTITIONS, 3) ? inner[user] : user % 2 ? "p1" : "p0";
}

static void write_job(struct maker *maker, int job, int submit)
{
    FILE *out = maker->out;
    double gpus = pick_gpus(maker);
    int duration = 10 * pick(maker, 1, pick(maker, 0, 3) ? 30 : 300), user = pick(maker, 0, 3);
    fprintf(out, "j%d,%d,%g,%d,", job, submit, gpus, duration);
    if (gpus <= 0 || !(maker->features & WITH_MODELS) || !pick(maker, 0, 4))
        fputs(",,,", out);
    else if (pick(maker, 0, 2))
        fprintf(out, "m%d,%d,,", pick(maker, 0, MODELS - 1), duration);
    else
        fprintf(out, "m%d,,%s,", pick(maker, 0, MODELS - 1), type_names[0]);
    fprintf(out, "u%d,org%d/team%d,", user, user / 2, user);
    fprintf(out, "%d,", pick(maker, 1, 3));
    fprintf(out, "%d,", pick(maker, 0, 2));
    fprintf(out, "%s,", pick(maker, 0, 2) ? "guaranteed" : "opportunistic");
    if (!sometimes(maker, WITH_RESERVATIONS, 2))
        fprintf(out, "%d", duration * pick(maker, 5, 30) / 10);
    fputc(',', out);
    fprintf(out, "%d,", submit + duration * pick(maker, 1, 8));
    bool plain = maker->features & WITH_PLAIN_JOBS;
    fprintf(out, "%g,", plain ? 0 : fmax(1, ceil(gpus)) * pick(maker, 1, 8));
    fprintf(out, "%g,", plain ? 0 : fmax(1, ceil(gpus)) * pick(maker, 4, 28));
    fprintf(out, "%s,",
            sometimes(maker, WITH_TYPES, 6) ? type_names[pick(maker, 0, maker->types - 1)] : "");
    fprintf(out, "%s,", pick_partition(maker, user));
    if (job && sometimes(maker, WITH_AFTER, 6))
        fprintf(out, "j%d", pick(maker, 0, job - 1));
    fputc(',', out);
    if (sometimes(maker, WITH_DELAYS, 1))
        fprintf(out, "%d", pick(maker, 1, 50));
    if (gpus >= 1 && maker->features & WITH_ELASTIC && pick(maker, 0, 3))
        fprintf(out, ",%d,%d", pick(maker, 1, (int)fmin(gpus, 2)), (int)gpus + pick(maker, 0, 6));
    else
        fputs(",,", out);
    if (maker->features & WITH_CONTENTION)
        fprintf(out, ",%d", gpus > 0 ? pick(maker, 0, 2) : 0);
    if (maker->features & WITH_RESERVATIONS)
        fputs(user == 1 && !pick(maker, 0, 2) ? ",course" : ",", out);
    if (maker->features & WITH_EXCLUSIVE)
        fputs(pick(maker, 0, 3) ? "," : ",yes", out);
    if (maker->features & (WITH_SHAPES | WITH_SPANNING))
        write_shape(maker, gpus > 0 && gpus < 1 ? -1 : (int)gpus);
    fputc('\n', out);
}

static void write_jobs(struct maker *maker)
{
    fputs("job_id,submit_time,num_gpus,duration,model,steps,ran_on,user,entity,weight,priority,"
          "class,estimate,deadline,cpus,memory_gb,gpu_types,partition,after,after_delay,min_gpus,"
          "max_gpus",
          maker->out);
    fputs(maker->features & WITH_CONTENTION ? ",num_ps" : "", maker->out);
    fputs(maker->features & WITH_RESERVATIONS ? ",reservation" : "", maker->out);
    fputs(maker->features & WITH_EXCLUSIVE ? ",exclusive" : "", maker->out);
    fputs(maker->features & (WITH_SHAPES | WITH_SPANNING) ? ",nodes,gpus_per_node,span_types\n"
                                                          : "\n",
          maker->out);
    int span = pick(maker, 0, 7) ? pick(maker, 10, 400) : 0;
    int least_gap = maker->features & WITH_DISTINCT_SUBMITS ? 1 : 0;
    for (int job = 0, tick = 0; job < JOBS; job++) {
        tick = maker->features & IN_SUBMIT_ORDER ? tick + pick(maker, least_gap, 1 + span / JOBS)
                                                 : pick(maker, 0, span);
        write_job(maker, job, 10 * tick);
    }
}

static void write_outages(struct maker *maker)
{
    fputs("node,start_time,end_time,state\n", maker->out);
    for (int i = maker->features & WITH_OUTAGES ? 0 : 12;
         i < (maker->features & WITH_DRAINS ? 24 : 12); i++) {
        int node = pick(maker, 0, maker->nodes - 1), start = 10 * pick(maker, 0, 500);
        fprintf(maker->out, "n%d,%d,%d,%s\n", node, start, start + 10 * pick(maker, 1, 40),
                i < 12 ? "down" : "drain");
    }
}

static void write_reservations(struct maker *maker)
{
    static const char *const kinds[] = {"repair,,,", "course,u1,,no", "paper,u0,org1,yes"};
    fputs("reservation,users,entities,magnetic,start_time,end_time,nodes\n", maker->out);
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        int start = 10 * pick(maker, 0, 400), node = pick(maker, 0, maker->nodes - 1);
        fprintf(maker->out, "%s,%d,%d,n%d", kinds[i % COUNT_OF(kinds)], start,
                start + 10 * pick(maker, 5, 80), node);
        if (node)
            fprintf(maker->out, "|n%d", node - 1);
        fputc('\n', maker->out);
    }
}

static void write_models(struct maker *maker)
{
    fputs("model,cpu_pressure,pcie_pressure,network_pressure\n", maker->out);
    for (int model = 0; model < MODELS; model++) {
        fprintf(maker->out, "m%d", model);
        for (int resource = 0; resource < 3; resource++)
            fprintf(maker->out, ",%g", pick(maker, 0, 9) / 10.0);
        fputc('\n', maker->out);
    }
}

/* Six rows, each with the next kind of limit and a random scope. */
static void write_limits(struct maker *maker)
{
    static const char *const scopes[] = {"*,,,", "*,,,",          "u1,,,",
                                         ",*,,", ",org0,,",       ",org1/team3,,",
                                         ",,*,", ",,guaranteed,", "*,,opportunistic,",
                                         ",,,*", ",,,p1",         ",,,"};
    /* The least and the most of each kind. */
    static const int ranges[][2] = {{3, 12}, {16, 70}, {60, 250}, {1, 5}, {600, 4000}};
    fputs("user,entity,class,partition,gpu_type,gpus,cpus,memory_gb,running_jobs,wall_time\n",
          maker->out);
    for (size_t row = 0; row <= COUNT_OF(ranges); row++) {
        size_t kind = row % COUNT_OF(ranges);
        fprintf(maker->out, "%s,", scopes[pick(maker, 0, COUNT_OF(scopes) - 1)]);
        if (sometimes(maker, WITH_TYPES, row == COUNT_OF(ranges) ? 1 : 6))
            fputs(type_names[pick(maker, 0, maker->types - 1)], maker->out);
        for (size_t column = 0; column < COUNT_OF(ranges); column++)
            if (column == kind)
                fprintf(maker->out, ",%d", pick(maker, ranges[kind][0], ranges[kind][1]));
            else
                fputc(',', maker->out);
        fputc('\n', maker->out);
    }
    fprintf(maker->out, "u%d,,,,,10,,,6,\n", 2 + pick(maker, 0, 1));
}

static void write_node_limits(struct maker *maker)
{
    static const char *const scopes[] = {"*,,", "*,,", ",*,", ",org0,", ",,*", ",,"};
    fputs("user,entity,class,nodes\n", maker->out);
    for (int rows = pick(maker, 1, 2); rows--;) {
        const char *scope = scopes[pick(maker, 0, COUNT_OF(scopes) - 1)];
        fprintf(maker->out, "%s,%d\n", scope, pick(maker, 1, 3));
    }
}

static void write_entities(struct maker *maker)
{
    static const char *const paths[] = {"org0", "org0/team0", "org0/team1", "org1/team2"};
    fputs("entity,quota_gpus,borrow_gpus,lend_gpus\n", maker->out);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        int quota = i ? pick(maker, 2, 5) : pick(maker, 6, 9);
        fprintf(maker->out, "%s,%d,", paths[i], quota);
        if (pick(maker, 0, 1))
            fprintf(maker->out, "%d", pick(maker, 0, 5));
        fputc(',', maker->out);
        if (pick(maker, 0, 1))
            fprintf(maker->out, "%d", quota - pick(maker, 0, 2));
        fputc('\n', maker->out);
    }
}

static char *text_from(struct maker *maker, void (*write)(struct maker *maker))
{
    char *text = NULL;
    size_t size;
    maker->out = open_memstream(&text, &size);
    CHECK(maker->out);
    write(maker);
    CHECK(fclose(maker->out) == 0);
    if (getenv("SHOW_SCENARIO"))
        fprintf(stderr, "%s\n", text);
    return text;
}

/* The table, if the scenario has any of the features that need it. */
static struct table_source side_table(struct scenario *scenario, struct maker *maker,
                                      unsigned features, const char *name,
                                      void (*write)(struct maker *maker))
{
    if (!(maker->features & features))
        return (struct table_source){0};
    char *text = text_from(maker, write);
    struct table_source table = {name, scenario_text(scenario, "%s", text), strlen(text)};
    free(text);
    return table;
}

static void add_side_tables(struct scenario *s, struct maker *maker)
{
    struct workload_options options = {0};
    options.outages = side_table(s, maker, WITH_OUTAGES | WITH_DRAINS, "outages", write_outages);
    if (maker->features & WITH_OUTAGES)
        s->options.checkpoint = pick(maker, 0, 2) ? pick(maker, 0, 90) * SECOND : TIME_NEVER;
    options.models = side_table(s, maker, WITH_CONTENTION, "models", write_models);
    options.limits = side_table(s, maker, WITH_LIMITS, "limits", write_limits);
    if (!options.limits.path)
        options.limits = side_table(s, maker, WITH_NODE_LIMITS, "limits", write_node_limits);
    options.entities = side_table(s, maker, WITH_QUOTAS, "entities", write_entities);
    options.reservations =
        side_table(s, maker, WITH_RESERVATIONS, "reservations", write_reservations);
    if (maker->features & WITH_POWER_CAP)
        options.power_cap = s->cluster.gpus * (IDLE_WATTS + 20 * pick(maker, 5, 9));
    if (maker->features & WITH_RESTARTS) {
        /* Shorter than any turn, so that jobs that take turns make progress. */
        s->options.checkpoint = pick(maker, 3, 9) * SECOND;
        s->options.preempted = PREEMPTED_RESTART;
    }
    scenario_rebind(s, options);
}

void scenario_random(struct scenario *scenario, uint64_t seed, unsigned features)
{
    struct maker maker = {.rng = rng_seeded(seed, 0), .features = features};
    maker.types = features & WITH_TYPES ? pick(&maker, 2, 3) : 1;
    char *cluster = text_from(&maker, write_cluster);
    char *throughputs = text_from(&maker, write_throughputs);
    char *jobs = text_from(&maker, write_jobs);
    scenario_of(scenario, cluster, jobs, throughputs);
    free(cluster);
    free(throughputs);
    free(jobs);
    scenario->config.seed = seed;
    scenario->config.round = 60 * SECOND;
    scenario->config.overhead = features & WITH_OVERHEAD ? pick(&maker, 1, 20) * SECOND : 0;
    add_side_tables(scenario, &maker);
    snprintf(scenario->label, sizeof scenario->label, "seed %llu, features %#x, overhead %g,",
             (unsigned long long)seed, features, to_seconds(scenario->config.overhead));
}

uint64_t scenario_seeds(uint64_t usual)
{
    const char *text = getenv("SEEDS");
    return text ? strtoull(text, NULL, 10) : usual;
}
