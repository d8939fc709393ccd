/* A rate is cheapest on the edge of the lower hull that spans it. That edge is found without a
 * branch on any one class: from the slower end, the tangent to the faster points, then from the
 * point so found the tangent back to the slower ones, until neither end moves. */
#include "solve/pricing_simd.h"

#include <stdlib.h>
#include <string.h>

enum { LANES = 4, VECTORS = 4, BLOCK = LANES * VECTORS };
enum { GPUS, TOP, FIRST_SPEED };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `v` is the name of a new variable */
#define for_each_vector(v) for (int v = 0; v < VECTORS; v++)

typedef double numbers __attribute__((vector_size(LANES * sizeof(double)), aligned(8)));
typedef int64_t truths __attribute__((vector_size(LANES * sizeof(int64_t)), aligned(8)));

#if defined __x86_64__ && defined __GLIBC__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif
#define INLINED static inline __attribute__((always_inline))

/* Macros, as a function that returns a vector would have a convention for each processor. */
#define ALL(number) ((numbers){0} + (number))
#define CHOOSE(test, yes, no) ((numbers)(((test) & (truths)(yes)) | (~(test) & (truths)(no))))

struct end {
    numbers speed, cost, type; /* the last is NO_TYPE at the origin */
};

struct purchases {
    struct end slow, fast;
    numbers fast_time;
};

typedef numbers row[VECTORS];

INLINED const row *block_at(const struct pricing_simd *simd, size_t first)
{
    return (const row *)&simd->cells[first * (size_t)(FIRST_SPEED + simd->program->type_count)];
}

INLINED void move_end(struct end *end, const truths *test, const numbers *speed, double cost,
                      int type)
{
    end->speed = CHOOSE(*test, *speed, end->speed);
    end->cost = CHOOSE(*test, ALL(cost), end->cost);
    end->type = CHOOSE(*test, ALL((double)type), end->type);
}

/* Sets `below` where the point lies below the line through the two ends. */
INLINED void test_point(const struct purchases *at, const numbers *speed, double cost,
                        truths *below)
{
    *below = (cost - at->slow.cost) * (at->fast.speed - at->slow.speed) <
             (at->fast.cost - at->slow.cost) * (*speed - at->slow.speed);
}

/* Each step waits for the last, so several vectors go side by side. */
INLINED void buy(const struct pricing_simd *simd, size_t first, const double *price,
                 const double *rates, struct purchases *at)
{
    int types = simd->program->type_count;
    const row *block = block_at(simd, first), *speeds = block + FIRST_SPEED;
    numbers rate[VECTORS] = {{0}};
    if (first + BLOCK <= simd->program->class_count)
        memcpy(rate, rates + first, sizeof rate);
    else
        memcpy(rate, rates + first, (simd->program->class_count - first) * sizeof(double));
    /* The fast end starts straight above the origin, so that any point is below the line. */
    for_each_vector (v) {
        rate[v] = CHOOSE(rate[v] > block[TOP][v], block[TOP][v], rate[v]);
        at[v] = (struct purchases){
            {ALL(0), ALL(0), ALL(NO_TYPE)}, {ALL(0), ALL(1), ALL(NO_TYPE)}, ALL(0)};
    }
    truths moved = ~(truths){0}, below;
    for (int turn = 0; turn <= types && (moved[0] | moved[1] | moved[2] | moved[3]); turn++) {
        for (int k = 0; k < types; k++)
            for_each_vector (v) {
                test_point(&at[v], &speeds[k][v], price[k], &below);
                below &= (speeds[k][v] >= rate[v]) & (speeds[k][v] > 0);
                move_end(&at[v].fast, &below, &speeds[k][v], price[k], k);
            }
        moved = (truths){0};
        for (int k = 0; k < types; k++)
            for_each_vector (v) {
                test_point(&at[v], &speeds[k][v], price[k], &below);
                moved |= below &= (speeds[k][v] < rate[v]) & (speeds[k][v] > 0);
                move_end(&at[v].slow, &below, &speeds[k][v], price[k], k);
            }
    }
    for_each_vector (v)
        at[v].fast_time = (rate[v] - at[v].slow.speed) / (at[v].fast.speed - at[v].slow.speed);
}

FOR_EACH_PROCESSOR static void sum_use(const struct pricing_simd *simd, const double *price,
                                       const double *rate, double *use)
{
    int types = simd->program->type_count;
    numbers sums[MAX_TYPES];
    memset(sums, 0, (size_t)types * sizeof *sums);
    for (size_t first = 0; first < simd->program->class_count; first += BLOCK) {
        struct purchases at[VECTORS];
        buy(simd, first, price, rate, at);
        for_each_vector (v) {
            numbers gpus = block_at(simd, first)[GPUS][v];
            truths fast = (truths)(gpus * at[v].fast_time);
            truths slow = (truths)(gpus * (1 - at[v].fast_time));
            for (int k = 0; k < types; k++)
                sums[k] += (numbers)(((at[v].fast.type == ALL((double)k)) & fast) |
                                     ((at[v].slow.type == ALL((double)k)) & slow));
        }
    }
    for (int k = 0; k < types; k++)
        use[k] = (sums[k][0] + sums[k][1]) + (sums[k][2] + sums[k][3]);
}

FOR_EACH_PROCESSOR static void add_times(const struct pricing_simd *simd, const double *price,
                                         const double *rate, double weight, double *alone)
{
    size_t count = simd->program->class_count;
    for (size_t first = 0; first < count; first += BLOCK) {
        struct purchases all[VECTORS];
        buy(simd, first, price, rate, all);
        for (size_t i = 0; i < BLOCK && first + i < count; i++) {
            const struct purchases *at = &all[i / LANES];
            double *own = alone + (first + i) * (size_t)simd->program->type_count;
            size_t lane = i % LANES;
            if (at->slow.type[lane] != NO_TYPE)
                own[(int)at->slow.type[lane]] += weight * (1 - at->fast_time[lane]);
            if (at->fast.type[lane] != NO_TYPE)
                own[(int)at->fast.type[lane]] += weight * at->fast_time[lane];
        }
    }
}

void pricing_simd_use(const struct pricing_simd *simd, const double *price, const double *rate,
                      double *use)
{
    sum_use(simd, price, rate, use);
}

void pricing_simd_add(const struct pricing_simd *simd, const double *price, const double *rate,
                      double weight, double *alone)
{
    add_times(simd, price, rate, weight, alone);
}

bool pricing_simd_prepare(struct pricing_simd *simd, const struct program *program)
{
    size_t rows = FIRST_SPEED + (size_t)program->type_count;
    size_t cells = (program->class_count + BLOCK - 1) / BLOCK * BLOCK * rows;
    if (!array_reserve(simd->cells, simd->capacity, cells))
        return false;
    simd->program = program;
    memset(simd->cells, 0, cells * sizeof(double));
    for (size_t c = 0; c < program->class_count; c++) {
        const struct job_class *class = &program->classes[c];
        double *own = simd->cells + c / BLOCK * BLOCK * rows + c % BLOCK;
        own[(size_t)GPUS * BLOCK] = class->count * class->gpus;
        for_each_type (k, class->types) {
            own[(FIRST_SPEED + k) * BLOCK] = class->speed[k];
            own[(size_t)TOP * BLOCK] = fmax(own[(size_t)TOP * BLOCK], class->speed[k]);
        }
    }
    return true;
}

void pricing_simd_free(struct pricing_simd *simd)
{
    mem_free(simd->cells);
}
