/* Random scenarios. With SHOW_SCENARIO set in the environment, their tables go to stderr. */
#include "scenario.h"

#include "base/random.h"

#include <stdio.h>
#include <stdlib.h>

enum { MODELS = 3, JOBS = 40 };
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

static void write_node(struct maker *maker, int node, int type, int gpus, int cpus)
{
    static const char *const partitions[] = {"p0", "p1", "p0|p1"};
    maker->nodes = node + 1;
    fprintf(maker->out, "n%d,%s,%d,r%d,%d,%g,%s,%s,", node, type_names[type], gpus, node / 3,
            type + 1, (sometimes(maker, WITH_NODES, 5) ? 0.5 : 1) * (1 + (type + 1) % 3),
            type == 1 && sometimes(maker, WITH_FRACTIONS, 2) ? "yes" : "",
            maker->features & WITH_PARTITIONS ? partitions[node % 3] : "");
    if (maker->features & WITH_HOSTS)
        fprintf(maker->out, "%d,%d\n", cpus, 4 * cpus);
    else
        fputs(",\n", maker->out);
}

static void write_cluster(struct maker *maker)
{
    fputs("node,gpu_type,num_gpus,rack,price_per_hour,speed,mig,partition,cpus,memory_gb\n",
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
    if (sometimes(maker, WITH_FRACTIONS, 3))
        return pick(maker, 1, 9) / 10.0;
    return gang_sizes[pick(maker, 0, 1) ? 0 : pick(maker, 0, COUNT_OF(gang_sizes) - 1)];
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
    fprintf(out, "%d,", duration * pick(maker, 5, 30) / 10);
    fprintf(out, "%d,", submit + duration * pick(maker, 1, 8));
    bool plain = maker->features & WITH_PLAIN_JOBS;
    fprintf(out, "%g,", plain ? 0 : fmax(1, ceil(gpus)) * pick(maker, 1, 8));
    fprintf(out, "%g,", plain ? 0 : fmax(1, ceil(gpus)) * pick(maker, 4, 28));
    fprintf(out, "%s,",
            sometimes(maker, WITH_TYPES, 6) ? type_names[pick(maker, 0, maker->types - 1)] : "");
    fprintf(out, "%s,",
            plain || sometimes(maker, WITH_PARTITIONS, 8) ? ""
            : user % 2                                    ? "p1"
                                                          : "p0");
    if (job && sometimes(maker, WITH_AFTER, 6))
        fprintf(out, "j%d", pick(maker, 0, job - 1));
    fputc(',', out);
    if (sometimes(maker, WITH_DELAYS, 1))
        fprintf(out, "%d", pick(maker, 1, 50));
    if (gpus >= 1 && maker->features & WITH_ELASTIC && pick(maker, 0, 3))
        fprintf(out, ",%d,%d\n", pick(maker, 1, (int)fmin(gpus, 2)), (int)gpus + pick(maker, 0, 6));
    else
        fputs(",,\n", out);
}

static void write_jobs(struct maker *maker)
{
    fputs("job_id,submit_time,num_gpus,duration,model,steps,ran_on,user,entity,weight,priority,"
          "class,estimate,deadline,cpus,memory_gb,gpu_types,partition,after,after_delay,min_gpus,"
          "max_gpus\n",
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
    fputs("node,start_time,end_time\n", maker->out);
    for (int i = 0; i < 12; i++) {
        int node = pick(maker, 0, maker->nodes - 1), start = 10 * pick(maker, 0, 500);
        fprintf(maker->out, "n%d,%d,%d\n", node, start, start + 10 * pick(maker, 1, 40));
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
    if (features & WITH_OUTAGES) {
        char *outages = text_from(&maker, write_outages);
        scenario_rebind(scenario, (struct workload_options){.outages.path = outages});
        free(outages);
        scenario->options.checkpoint =
            pick(&maker, 0, 2) ? pick(&maker, 0, 90) * SECOND : TIME_NEVER;
    }
    snprintf(scenario->label, sizeof scenario->label, "seed %llu, features %#x, overhead %g,",
             (unsigned long long)seed, features, to_seconds(scenario->config.overhead));
}

uint64_t scenario_seeds(uint64_t usual)
{
    const char *text = getenv("SEEDS");
    return text ? strtoull(text, NULL, 10) : usual;
}
