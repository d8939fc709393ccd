/* The fast ways to price a program against the plain one of solve/pricing.h. */
#include "../support/check.h"

#include "base/random.h"
#include "solve/pricing.h"
#include "solve/sifting.h"
#include "solve/worth_pricing.h"

#include <stdlib.h>

enum { MOST_TYPES = 8, MOST_CLASSES = 12000 };

struct market {
    struct program program;
    struct job_class classes[MOST_CLASSES];
    double speed[MOST_CLASSES][MOST_TYPES], rate[MOST_CLASSES], price[MOST_TYPES];
};

static struct market market;
static double got[MOST_CLASSES * MOST_TYPES], expected[MOST_CLASSES * MOST_TYPES];

/* Later types are faster and dearer on the whole. Some classes have no type, and some rates are 0,
 * the top speed, or out of reach. With `ties`, many classes have several cheapest purchases. */
static void draw(struct rng *rng, int types, size_t count, bool ties)
{
    market.program =
        (struct program){.type_count = types, .classes = market.classes, .class_count = count};
    for (int k = 0; k < types; k++) {
        market.program.capacity[k] = ceil(0.6 * (double)count / types);
        market.price[k] = ties ? (double)rng_below(rng, 3) : k + 0.1 + rng_uniform(rng);
    }
    for (size_t c = 0; c < count; c++) {
        struct job_class *class = &market.classes[c];
        *class = (struct job_class){market.speed[c], .count = 1 + rng_below(rng, 2),
                                    .gpus = 1 + rng_below(rng, 2), .slope = 0.5 + rng_uniform(rng),
                                    .family = NO_FAMILY};
        for (int k = 0; k < types; k++) {
            market.speed[c][k] = ties ? (1 + rng_below(rng, 4)) / 4.0
                                      : (1 + 4 * k * rng_uniform(rng)) / (1 + 4 * types);
            class->types |= rng_below(rng, 6) ? type_bit(k) : 0;
        }
        double top = 0;
        for_each_type (k, class->types)
            top = fmax(top, class->speed[k]);
        market.rate[c] = top * (rng_below(rng, 20) ? rng_uniform(rng) : rng_below(rng, 3));
    }
}

static double cost_of(const double *price, const double *use)
{
    double cost = 0;
    for (int k = 0; k < market.program.type_count; k++)
        cost += price[k] * use[k];
    return cost;
}

static size_t clear_fractions(void)
{
    size_t cells = market.program.class_count * (size_t)market.program.type_count;
    for (size_t i = 0; i < cells; i++)
        got[i] = expected[i] = 0;
    return cells;
}

TEST(vectors_buy_what_each_class_buys_alone)
{
    struct pricing_simd simd = {0};
    for (uint64_t seed = 0; seed < 300; seed++) {
        check_context("seed %d", (int)seed);
        struct rng rng = rng_seeded(seed, 0);
        bool ties = seed % 3 == 0;
        int types = 1 + (int)rng_below(&rng, MOST_TYPES);
        draw(&rng, types, 1 + rng_below(&rng, 40), ties);
        CHECK(pricing_simd_prepare(&simd, &market.program));
        double use[MOST_TYPES], plain_use[MOST_TYPES];
        pricing_simd_use(&simd, market.price, market.rate, use);
        pricing_use(&market.program, market.price, market.rate, plain_use);
        CHECK_NEAR(cost_of(market.price, use), cost_of(market.price, plain_use), 1e-10);

        size_t cells = clear_fractions();
        pricing_simd_add(&simd, &(struct weighted_prices){market.price, 0.5}, 1, market.rate, got);
        pricing_add(&market.program, market.price, market.rate, 0.5, expected);
        for (size_t i = 0; i < cells; i++) {
            const struct job_class *class = &market.classes[i / (size_t)types];
            use[i % (size_t)types] -= 2 * got[i] * class->count * class->gpus;
            CHECK(ties || fabs(got[i] - expected[i]) < 1e-12);
        }
        for (int k = 0; k < types; k++)
            CHECK_NEAR(use[k], 0, 1e-10);
    }
    pricing_simd_free(&simd);
}

TEST(vectors_buy_worth_to_the_last_bit_as_each_class_does_alone)
{
    enum { CLASSES = 40 };
    static double worth[CLASSES][MOST_TYPES];
    struct worth_pricing pricing = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        check_context("seed %d", (int)seed);
        struct rng rng = rng_seeded(seed, 0);
        bool ties = seed % 2;
        int types = 1 + (int)rng_below(&rng, MOST_TYPES);
        draw(&rng, types, 1 + rng_below(&rng, CLASSES), ties);
        for (size_t c = 0; c < market.program.class_count; c++) {
            market.classes[c].worth = worth[c];
            for (int k = 0; k < types; k++)
                worth[c][k] = ties ? 4.0 * rng_below(&rng, 3) : 10 * types * rng_uniform(&rng) - 1;
        }
        CHECK(worth_pricing_prepare(&pricing, &market.program));
        double use[MOST_TYPES], plain_use[MOST_TYPES];
        CHECK(worth_pricing_use(&pricing, market.price, use) ==
              pricing_use(&market.program, market.price, NULL, plain_use));
        for (int k = 0; k < types; k++)
            CHECK(use[k] == plain_use[k]);
    }
    market.classes[0].floor = 0.01;
    CHECK(!worth_pricing_prepare(&pricing, &market.program));
    worth_pricing_free(&pricing);
}

/* The prices go to the corners of the box, where a class that was wrongly taken as firm shows. */
TEST(sifted_classes_buy_the_same_anywhere_in_the_box)
{
    struct pricing_simd simd = {0};
    struct sifting sifting = {0};
    const double radius = 0.03;
    for (uint64_t seed = 0; seed < 30; seed++) {
        check_context("seed %d", (int)seed);
        struct rng rng = rng_seeded(seed, 0);
        int types = 2 + (int)rng_below(&rng, MOST_TYPES - 1);
        size_t count = seed ? 300 : 1500;
        draw(&rng, types, count, false);
        CHECK(pricing_simd_prepare(&simd, &market.program));
        sifting_start(&sifting, &simd, market.price, radius, market.rate);
        CHECK(sifting.loose.count < count / 2);
        for (int step = 0; step < 4; step++) {
            double prices[2][MOST_TYPES], use[MOST_TYPES], plain_use[MOST_TYPES];
            size_t cells = clear_fractions();
            for (size_t c = 0; c < count; c++)
                market.rate[c] *= 0.98 + 0.04 * rng_uniform(&rng);
            sifting_set_rates(&sifting, market.rate);
            struct weighted_prices mix[] = {{prices[0], 0.25}, {prices[1], 0.5}};
            for (int i = 0; i < 2; i++) {
                for (int k = 0; k < types; k++)
                    prices[i][k] =
                        7 * market.price[k] * (1 + (rng_below(&rng, 2) ? 0.999 : -0.999) * radius);
                CHECK(sifting_covers(&sifting, prices[i]));
                sifting_use(&sifting, prices[i], use);
                pricing_use(&market.program, prices[i], market.rate, plain_use);
                for (int k = 0; k < types; k++)
                    CHECK_NEAR(use[k], plain_use[k], 1e-9);
                pricing_add(&market.program, prices[i], market.rate, mix[i].weight, expected);
            }
            CHECK(sifting_add(&sifting, mix, 2, market.rate, got));
            for (size_t i = 0; i < cells; i++)
                CHECK_NEAR(got[i], expected[i], 1e-12);
        }
        market.price[0] *= 1 + 2.2 * radius;
        CHECK(!sifting_covers(&sifting, market.price));
    }
    sifting_free(&sifting);
    pricing_simd_free(&simd);
}

/* The fractions fit and give the rates. At the solution's prices those rates cost the whole
 * cluster, so none can rise without another falling. */
TEST(a_sifted_program_is_solved_exactly)
{
    enum { TYPES = 4 };
    struct rng rng = rng_seeded(1, 0);
    draw(&rng, TYPES, MOST_CLASSES, false);
    for (size_t c = 0; c < MOST_CLASSES; c++)
        market.classes[c].types |= type_bit((int)(c % TYPES));
    market.program.wants_prices = true;
    struct solver *solver = solver_create(false);
    struct solution *solution;
    struct diag diag = {0};
    CHECK_OK(solve(solver, &market.program, &solution, &diag) == SOLVED, &diag);
    CHECK(solution->by_prices);
    double use[TYPES] = {0}, level = 0;
    for (size_t c = 0; c < MOST_CLASSES; c++)
        level = fmax(level, solution->rate[c] / market.classes[c].slope);
    for (size_t c = 0; c < MOST_CLASSES; c++) {
        const struct job_class *class = &market.classes[c];
        double rate = 0, time = 0, top = 0;
        for_each_type (k, class->types) {
            double fraction = solution->alone[c * TYPES + k];
            use[k] += class->count * class->gpus * fraction;
            rate += fraction * class->speed[k];
            time += fraction;
            top = fmax(top, class->speed[k]);
        }
        CHECK(time <= 1 + 1e-8);
        CHECK_NEAR(rate, fmin(top, class->slope * level), 1e-8);
    }
    for (int k = 0; k < TYPES; k++)
        CHECK(use[k] <= market.program.capacity[k] * (1 + 1e-8));
    pricing_use(&market.program, solution->price, solution->rate, use);
    CHECK_NEAR(cost_of(solution->price, use) / cost_of(solution->price, market.program.capacity), 1,
               1e-8);
    solver_free(solver);
}
