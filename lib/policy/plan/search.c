/* search: simulated annealing, a genetic algorithm, tabu search or a particle swarm, over one
 * decoder. A candidate gives each job a key and perhaps a type; jobs are placed by key, each in its
 * first gap. All start from five simple rules, and see the whole trace in advance. */
#include "policy/plan/search.h"

#include "base/random.h"

#include <string.h>

enum { MOST_JOBS = 500, POPULATION = 24, NEIGHBORS = 16, PATIENCE = 40, SEARCH_STREAM = 0x5ea7c4 };

struct candidate {
    struct gene *genes;
    double cost;
};

struct search {
    struct plan *plan;
    struct rng rng;
    uint32_t count;
    int64_t left, evaluations;
    struct gene *scratch;
    struct candidate population[POPULATION], spare[POPULATION];
    double *memory; /* by member of the population and task */
};

static void evaluate(struct search *search, struct candidate *candidate)
{
    candidate->cost = plan_decode(search->plan, candidate->genes, search->scratch);
    search->left--;
}

static void copy(const struct search *search, struct candidate *to, const struct candidate *from)
{
    memcpy(to->genes, from->genes, search->count * sizeof *to->genes);
    to->cost = from->cost;
}

static void draw_type(struct search *search, struct gene *gene)
{
    const struct job_profile *profile = task_profile(search->plan, gene->job);
    int position = (int)rng_below(&search->rng, (uint32_t)profile->type_count + 1);
    gene->type = position < profile->type_count ? profile->fastest_first[position] : NO_TYPE;
}

/* Moves one job, near or far, swaps it with another, or changes its type. Returns which. */
static uint32_t mutate(struct search *search, struct gene *genes)
{
    uint32_t task = rng_below(&search->rng, search->count), move = rng_below(&search->rng, 5);
    struct gene *gene = &genes[task], *other = &genes[rng_below(&search->rng, search->count)];
    double key = gene->key;
    if (move >= 3)
        draw_type(search, gene);
    if (move == 0) {
        gene->key = other->key;
        other->key = key;
    } else if (move == 1) {
        gene->key += 3 * rng_normal(&search->rng) / search->count;
    } else if (move < 4 || task_profile(search->plan, gene->job)->type_count < 2) {
        gene->key = rng_uniform(&search->rng);
    }
    return task;
}

static void randomize(struct search *search, struct candidate *candidate)
{
    plan_rule(search->plan, (int)rng_below(&search->rng, PLAN_RULES), candidate->genes,
              search->scratch);
    for (uint32_t moves = 1 + rng_below(&search->rng, 2 * search->count); moves; moves--)
        mutate(search, candidate->genes);
    evaluate(search, candidate);
}

static struct candidate *fittest(struct candidate *population)
{
    struct candidate *best = population;
    for (struct candidate *one = population; one < population + POPULATION; one++)
        best = one->cost < best->cost ? one : best;
    return best;
}

/* The temperature falls a thousandfold, from a fraction of one job's part in the cost. */
static void anneal(struct search *search)
{
    struct candidate *now = fittest(search->population), *next = search->spare;
    double hottest = 0.3 * fmax(now->cost, 1) / search->count / sqrt(search->count);
    while (search->left > 0) {
        double temperature =
            hottest * pow(1e-3, 1 - (double)search->left / (double)search->evaluations);
        copy(search, next, now);
        do
            mutate(search, next->genes);
        while (!rng_below(&search->rng, 3));
        evaluate(search, next);
        if (next->cost - now->cost <= rng_exponential(&search->rng, temperature))
            copy(search, now, next);
    }
}

static const struct candidate *tournament(struct search *search)
{
    const struct candidate *a = &search->population[rng_below(&search->rng, POPULATION)];
    const struct candidate *b = &search->population[rng_below(&search->rng, POPULATION)];
    return a->cost <= b->cost ? a : b;
}

/* Uniform crossover. The fittest survives, and each generation has one newcomer. */
static void evolve(struct search *search)
{
    while (search->left > 0) {
        copy(search, search->spare, fittest(search->population));
        randomize(search, search->spare + 1);
        for (struct candidate *child = search->spare + 2; child < search->spare + POPULATION;
             child++) {
            const struct candidate *mother = tournament(search), *father = tournament(search);
            for (uint32_t t = 0; t < search->count; t++)
                child->genes[t] = (rng_next(&search->rng) & 1 ? mother : father)->genes[t];
            do
                mutate(search, child->genes);
            while (!rng_below(&search->rng, 3));
            evaluate(search, child);
        }
        for (int i = 0; i < POPULATION; i++)
            copy(search, &search->population[i], &search->spare[i]);
    }
}

/* Takes the best of some neighbours, even if worse. A job that was moved stays for some steps,
 * unless moving it gives the best schedule yet. After long without one, it starts afresh. */
static void tabu(struct search *search)
{
    struct candidate *now = fittest(search->population), *next = search->spare, *best = next + 1;
    for (int64_t step = 1, stale = 0; search->left > 0; step++) {
        double record = search->plan->best_cost;
        uint32_t moved = 0;
        best->cost = INFINITY;
        for (int i = 0; i < NEIGHBORS; i++) {
            copy(search, next, now);
            uint32_t task = mutate(search, next->genes);
            evaluate(search, next);
            if (next->cost < best->cost &&
                (search->memory[task] < (double)step || next->cost < record)) {
                copy(search, best, next);
                moved = task;
            }
        }
        if (best->cost < INFINITY)
            copy(search, now, best);
        search->memory[moved] = (double)step + floor(sqrt(search->count));
        stale = search->plan->best_cost < record ? 0 : stale + 1;
        if (stale > PATIENCE + search->count) {
            randomize(search, now);
            stale = 0;
        }
    }
}

/* Keys fly towards the particle's own best and that of its neighbours in a ring, with Clerc's
 * constants. Types are copied from those. A mutation keeps the swarm from freezing. */
static void move_particle(struct search *search, int i)
{
    struct candidate *particle = &search->spare[i], *own = &search->population[i], *leader = own;
    for (int side = -1; side <= 1; side += 2)
        if (search->population[(i + side + POPULATION) % POPULATION].cost < leader->cost)
            leader = &search->population[(i + side + POPULATION) % POPULATION];
    for (uint32_t t = 0; t < search->count; t++) {
        struct gene *gene = &particle->genes[t];
        double *velocity = &search->memory[(size_t)i * search->count + t];
        *velocity = 0.7298 * *velocity +
                    1.496 * rng_uniform(&search->rng) * (own->genes[t].key - gene->key);
        *velocity += 1.496 * rng_uniform(&search->rng) * (leader->genes[t].key - gene->key);
        gene->key += *velocity;
        gene->type = (rng_next(&search->rng) & 1 ? own : leader)->genes[t].type;
    }
    mutate(search, particle->genes);
    evaluate(search, particle);
    if (particle->cost <= own->cost)
        copy(search, own, particle);
}

static void swarm(struct search *search)
{
    for (int i = 0; i < POPULATION; i++)
        copy(search, &search->spare[i], &search->population[i]);
    for (int i = 0; search->left > 0; i = (i + 1) % POPULATION)
        move_particle(search, i);
}

bool plan_search(struct plan *plan, enum search_method method, int64_t evaluations)
{
    static void (*const methods[])(struct search *) = {anneal, evolve, tabu, swarm};
    struct arena arena = {0};
    size_t count = plan->task_count;
    struct search search = {plan,
                            rng_seeded(plan->setup.seed, SEARCH_STREAM),
                            (uint32_t)count,
                            evaluations,
                            evaluations,
                            arena_array(&arena, struct gene, count),
                            .memory = arena_array(&arena, double, POPULATION *count)};
    for (int i = 0; i < POPULATION; i++) {
        search.population[i].genes = arena_array(&arena, struct gene, count);
        search.spare[i].genes = arena_array(&arena, struct gene, count);
    }
    bool ready = !arena.failed;
    for (int i = 0; ready && count && i < POPULATION; i++) {
        if (i < PLAN_RULES) {
            plan_rule(plan, i, search.population[i].genes, search.scratch);
            evaluate(&search, &search.population[i]);
        } else {
            randomize(&search, &search.population[i]);
        }
    }
    if (ready && count)
        methods[method](&search);
    arena_free(&arena);
    return (ready && !plan->profile.failed) || fail_memory(plan->setup.diag);
}

static bool create(void *self, const struct policy_setup *setup)
{
    return plan_create(self, setup, MOST_JOBS, true) &&
           plan_search(self, (enum search_method)spec_value(setup->spec, "method")->word,
                       (int64_t)fmin(spec_value(setup->spec, "evaluations")->number, 1e15));
}

static const struct option_spec options[] = {
    {"method", OPTION_CHOICE, "anneal", "how to search", .words = "anneal|genetic|tabu|swarm"},
    {.type = OPTION_GROUP, .group = plan_objective_options},
    {"evaluations", OPTION_COUNT, "20000", .help = "how many schedules to try"},
    {0},
};

const struct policy search_policy = {
    .name = "search",
    .summary = "a good schedule of up to 500 jobs, by a local search that knows the future",
    .options = options,
    .state_bytes = sizeof(struct plan),
    .create = create,
    .destroy = plan_destroy,
    PLANNED_POLICY,
};
