/* The knapsack and the flow, against trying everything. */
#include "../support/check.h"

#include "base/random.h"
#include "solve/flow.h"
#include "solve/knapsack_steps.h"
#include "solve/knapsack_table.h"

enum { ITEMS = 6, OPTIONS = 4, SOURCES = 7, SINKS = 3 };

static double best_knapsack(const struct knapsack_option *options, const int64_t *room)
{
    double best = 0;
    for (int code = 0; code < (int)pow(OPTIONS + 1, ITEMS); code++) {
        int64_t used[2] = {0};
        double sum = 0;
        for (int item = 0, rest = code; item < ITEMS; item++, rest /= OPTIONS + 1)
            if (rest % (OPTIONS + 1) < OPTIONS) {
                const struct knapsack_option *option =
                    &options[item * OPTIONS + rest % (OPTIONS + 1)];
                used[option->type] += option->need;
                sum += option->value;
            }
        best = used[0] <= room[0] && used[1] <= room[1] ? fmax(best, sum) : best;
    }
    return best;
}

/* By prices it is exact on one type, and close on two. */
TEST(a_knapsack_is_the_best_of_all_or_close_to_it)
{
    double found = 0, possible = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct knapsack_option options[ITEMS * OPTIONS];
        struct knapsack_item items[ITEMS];
        struct diag diag = {0};
        int types = 1 + (int)seed % 2;
        for (int i = 0; i < ITEMS * OPTIONS; i++) {
            int gpus = 1 << i % (OPTIONS / types);
            options[i] = (struct knapsack_option){i % OPTIONS * types / OPTIONS, gpus * 1000000LL,
                                                  sqrt(gpus) * (0.5 + rng_uniform(&rng))};
            items[i / OPTIONS] = (struct knapsack_item){i - i % OPTIONS, i + 1, NO_OPTION};
        }
        int64_t room[] = {(1 + rng_below(&rng, 12)) * 1000000LL, 3000000};
        double best = best_knapsack(options, room);
        struct knapsack knapsack = {items, options, ITEMS, types, .room = {room[0], room[1]}};
        check_context("seed %d", (int)seed);
        CHECK(knapsack_solve(&knapsack) && knapsack.room[0] >= 0 && knapsack.room[1] >= 0);
        CHECK_NEAR(knapsack_value(&knapsack), best, types == 1 ? 1e-9 : 0.02 * best);
        found += knapsack_value(&knapsack);
        possible += best;
        memcpy(knapsack.room, room, sizeof room);
        for (int i = 0; i < ITEMS; i++)
            items[i].chosen = NO_OPTION;
        CHECK_OK(knapsack_solve_by_glpk(&knapsack, &diag), &diag);
        CHECK_NEAR(knapsack_value(&knapsack), best, 1e-3 * best);
        knapsack_free(&knapsack);
    }
    CHECK(found > 0.99 * possible);
}

/* With `tenths`, no need has to be rounded. Otherwise each may lose a thousandth of a GPU. */
static void check_fractions(uint64_t seed, int types, bool tenths)
{
    struct rng rng = rng_seeded(seed, 0);
    struct knapsack_option options[ITEMS * OPTIONS];
    struct knapsack_item items[ITEMS];
    for (int i = 0; i < ITEMS * OPTIONS; i++) {
        int size = i % (OPTIONS / types);
        int64_t fraction = tenths ? 100000 * (1 + rng_below(&rng, 9)) : 1 + rng_below(&rng, 999999);
        options[i] = (struct knapsack_option){i % OPTIONS * types / OPTIONS,
                                              size ? size * 1000000LL : fraction,
                                              (1 + size) * rng_uniform(&rng)};
        items[i / OPTIONS] = (struct knapsack_item){i - i % OPTIONS, i + 1, NO_OPTION};
    }
    int64_t room[] = {(1 + rng_below(&rng, 8)) * 500000LL, 1000000};
    struct knapsack knapsack = {items, options, ITEMS, types, .room = {room[0], room[1]}};
    check_context("seed %d, %d types", (int)seed, types);
    CHECK(knapsack_solve(&knapsack) && knapsack.room[0] >= 0 && knapsack.room[1] >= 0);
    room[0] -= tenths ? 0 : ITEMS * 1000;
    CHECK(knapsack_value(&knapsack) >=
          best_knapsack(options, room) * (types == 1 ? 1 - 1e-9 : 0.98));
    knapsack_free(&knapsack);
}

TEST(a_knapsack_with_fractions_is_the_best_of_all_or_close_to_it)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        check_fractions(seed, 1, true);
        check_fractions(seed, 2, true);
        check_fractions(seed, 1, false);
    }
}

TEST(a_knapsack_counts_fine_fractions_on_the_largest_cluster)
{
    const struct knapsack_option options[] = {
        {0, 9500000000000, 2}, {0, 600000000000, 1}, {0, 333333, 1}};
    struct knapsack_item items[] = {{0, 1, NO_OPTION}, {1, 2, NO_OPTION}, {2, 3, NO_OPTION}};
    struct knapsack knapsack = {items, options, 3, 1, .room = {MAX_GPUS * 1000000LL}};
    CHECK(knapsack_solve(&knapsack) && knapsack.room[0] >= 0);
    CHECK(knapsack_value(&knapsack) >= 2);
    knapsack_free(&knapsack);
}

/* The gang is worth most on the first type, but the two small items gain more from it. */
TEST(items_of_a_knapsack_exchange_their_types)
{
    const struct knapsack_option options[] = {{0, 1000000, 0.45}, {1, 1000000, 0.1},
                                              {0, 1000000, 0.45}, {1, 1000000, 0.1},
                                              {0, 8000000, 0.9},  {1, 8000000, 0.75}};
    struct knapsack_item items[] = {{0, 2, NO_OPTION}, {2, 4, NO_OPTION}, {4, 6, NO_OPTION}};
    struct knapsack knapsack = {items, options, 3, 2, .room = {8000000, 8000000}};
    CHECK(knapsack_solve(&knapsack));
    CHECK_NEAR(knapsack_value(&knapsack), 0.45 + 0.45 + 0.75, 1e-9);
    knapsack_free(&knapsack);
}

TEST(fractions_that_exceed_a_gpu_by_two_millionths_do_not_all_fit)
{
    struct knapsack_option options[3];
    struct knapsack_item items[3];
    for (int i = 0; i < 3; i++) {
        options[i] = (struct knapsack_option){0, 333334, 1};
        items[i] = (struct knapsack_item){i, i + 1, NO_OPTION};
    }
    struct knapsack knapsack = {items, options, 3, 1, .room = {1000000}};
    struct diag diag = {0};
    CHECK_OK(knapsack_solve_by_glpk(&knapsack, &diag), &diag);
    CHECK_NEAR(knapsack_value(&knapsack), 2, 0);
    knapsack_free(&knapsack);
}

enum { MANY_ITEMS = 30, MOST_OPTIONS = 6, MOST_UNITS = 24 };

/* The dynamic program over every option and every cell. A tie goes to the first option. */
static bool solve_in_full(struct knapsack *knapsack, const struct knapsack_table *table)
{
    static struct cell {
        double sum;
        int32_t option;
        const struct cell *from;
    } cells[MANY_ITEMS + 1][MOST_UNITS + 1][MOST_UNITS + 1];
    int64_t unit = 1000000 / table->units;
    for (size_t i = 0; i < knapsack->item_count; i++) {
        const struct knapsack_item *item = &knapsack->items[i];
        int32_t stay = knapsack_chosen_elsewhere(knapsack, item, table);
        for (int64_t a = 0; a <= (int64_t)table->room[0]; a++) {
            for (int64_t b = 0; b <= (int64_t)table->room[1]; b++) {
                struct cell *cell = &cells[i + 1][a][b], *from = &cells[i][a][b];
                *cell = (struct cell){from->sum + knapsack_value_of(knapsack, stay), stay, from};
                for (int32_t o = item->first; o < item->end; o++) {
                    const struct knapsack_option *option = &knapsack->options[o];
                    int64_t units = (option->need + unit - 1) / unit;
                    from = option->type == table->types[0] && units <= a   ? &cells[i][a - units][b]
                           : option->type == table->types[1] && units <= b ? &cells[i][a][b - units]
                                                                           : NULL;
                    if (from && from->sum + option->value > cell->sum)
                        *cell = (struct cell){from->sum + option->value, o, from};
                }
            }
        }
    }
    const struct cell *cell = &cells[knapsack->item_count][table->room[0]][table->room[1]];
    if (cell->sum <= knapsack_value(knapsack) * (1 + 1e-12))
        return false;
    for (size_t i = knapsack->item_count; i--; cell = cell->from)
        knapsack_set(knapsack, &knapsack->items[i], cell->option);
    return true;
}

/* Two options on each of three types, with values that often tie. */
static void draw_items(struct rng *rng, struct knapsack_item *items,
                       struct knapsack_option *options)
{
    double base = rng_below(rng, 2) ? 1000 : 0;
    for (int o = 0; o < MANY_ITEMS * MOST_OPTIONS; o++) {
        int64_t need = (o % 2 ? options[o - 1].need : 0) + 125000LL * (1 + rng_below(rng, 8));
        double value = base + 0.1 * (double)rng_below(rng, 4) + (double)need / 1e6;
        options[o] = (struct knapsack_option){o % MOST_OPTIONS / 2, need, value};
        items[o / MOST_OPTIONS] = (struct knapsack_item){o - o % MOST_OPTIONS, o + 1, NO_OPTION};
    }
}

/* It starts just short of a solution, so that the gap is narrow and many options are left out. */
TEST(a_table_that_leaves_options_out_chooses_as_the_full_one)
{
    int improvements = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct knapsack_option options[MANY_ITEMS * MOST_OPTIONS];
        struct knapsack_item items[MANY_ITEMS], twin_items[MANY_ITEMS];
        draw_items(&rng, items, options);
        struct knapsack knapsack = {items, options, 1 + rng_below(&rng, MANY_ITEMS),
                                    .type_count = 3};
        int64_t room[3];
        for (int type = 0; type < 3; type++)
            knapsack.room[type] = room[type] = 125000LL * rng_below(&rng, MOST_UNITS + 1);
        check_context("seed %d", (int)seed);
        CHECK(knapsack_solve(&knapsack));
        for (size_t i = 0; i < knapsack.item_count; i++)
            if (items[i].chosen != NO_OPTION && items[i].chosen % 2 && !rng_below(&rng, 2))
                knapsack_set(&knapsack, &items[i], items[i].chosen - 1);
        if (seed % 5 < 2)
            knapsack_set(&knapsack, &items[0], NO_OPTION);
        struct knapsack_table table = {{1, seed % 2 ? 2 : NO_TYPE}, .units = 8};
        for (int t = 0; t < 2; t++)
            table.price[t] = knapsack.price[1 + t] * (seed % 3 ? 1 : 2 * rng_uniform(&rng));
        CHECK(knapsack_table_fit(&table, room, seed % 7 ? 1000 : 20));
        struct knapsack twin = knapsack;
        twin.items = memcpy(twin_items, items, sizeof items);
        bool improved;
        CHECK(knapsack_table_solve(&knapsack, &table, &improved));
        CHECK(improved == solve_in_full(&twin, &table));
        CHECK(!memcmp(items, twin_items, sizeof items));
        improvements += improved;
        knapsack_free(&knapsack);
    }
    CHECK(improvements > 200);
}

static int highest_first(const void *left, const void *right)
{
    const struct knapsack_step *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key) - (a->key > b->key) : (int)(a->amount - b->amount);
}

TEST(steps_are_sorted_as_by_qsort)
{
    enum { MOST_STEPS = 70 };
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct knapsack_step steps[2 * MOST_STEPS], sorted[MOST_STEPS];
        size_t count = rng_below(&rng, MOST_STEPS + 1);
        for (size_t s = 0; s < count; s++) {
            double key = rng_below(&rng, 20);
            steps[s] = sorted[s] = (struct knapsack_step){key, (int64_t)s};
        }
        check_context("seed %d", (int)seed);
        qsort(sorted, count, sizeof *sorted, highest_first);
        steps_sort(steps, count);
        CHECK(!memcmp(steps, sorted, count * sizeof *steps));
    }
}

/* With one source, nothing can move. The differences of its costs do not add up to 0 exactly. */
TEST(rounding_of_large_costs_makes_no_cycle_in_a_flow)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        double costs[] = {1e12 * rng_uniform(&rng), 3600 * rng_uniform(&rng), rng_uniform(&rng)};
        int64_t amounts[] = {1, 1, 1};
        flow_improve(&(struct flow){1, 3, costs, amounts});
        CHECK(amounts[0] == 1 && amounts[1] == 1 && amounts[2] == 1);
    }
}

TEST(a_flow_costs_the_least_of_all_that_fill_the_sinks_alike)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        double costs[SOURCES * SINKS], least = INFINITY, cost = 0;
        int64_t amounts[SOURCES * SINKS];
        for (int i = 0; i < SOURCES * SINKS; i++) {
            amounts[i] = i % SINKS == i / SINKS % SINKS;
            costs[i] = !amounts[i] && !rng_below(&rng, 5) ? INFINITY : rng_uniform(&rng);
        }
        for (int code = 0; code < (int)pow(SINKS, SOURCES); code++) {
            int filled[SINKS] = {0};
            double sum = 0;
            for (int source = 0, rest = code; source < SOURCES; source++, rest /= SINKS) {
                filled[rest % SINKS]++;
                sum += costs[source * SINKS + rest % SINKS];
            }
            least = filled[0] == 3 && filled[1] == 2 ? fmin(least, sum) : least;
        }
        flow_improve(&(struct flow){SOURCES, SINKS, costs, amounts});
        for (int i = 0; i < SOURCES * SINKS; i++)
            cost += amounts[i] ? (double)amounts[i] * costs[i] : 0;
        CHECK_NEAR(cost, least, 1e-5);
    }
}

/* The cost of the cheapest cycle that a flow leaves, or 0, from a look at every source. */
static double cheapest_cycle(const struct flow *flow)
{
    int sinks = flow->sink_count;
    double path[MAX_SINKS][MAX_SINKS], least = 0;
    for (int from = 0; from < sinks; from++) {
        for (int to = 0; to < sinks; to++) {
            path[from][to] = INFINITY;
            for (size_t row = 0; row < flow->source_count * sinks; row += sinks)
                if (flow->amounts[row + from])
                    path[from][to] =
                        fmin(path[from][to], flow->costs[row + to] - flow->costs[row + from]);
        }
    }
    for (int via = 0; via < sinks; via++)
        for (int from = 0; from < sinks; from++)
            for (int to = 0; to < sinks; to++)
                path[from][to] = fmin(path[from][to], path[from][via] + path[via][to]);
    for (int sink = 0; sink < sinks; sink++)
        least = fmin(least, path[sink][sink]);
    return least;
}

TEST(a_flow_of_many_sources_keeps_its_sums_and_leaves_no_cheaper_cycle)
{
    enum { MOST_SOURCES = 600, MOST_SINKS = 12 };
    static double costs[MOST_SOURCES * MOST_SINKS];
    static int64_t amounts[MOST_SOURCES * MOST_SINKS];
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rng rng = rng_seeded(seed, 0);
        int sources = 1 + (int)rng_below(&rng, MOST_SOURCES);
        int sinks = 2 + (int)rng_below(&rng, MOST_SINKS - 1);
        int64_t sent[MOST_SOURCES] = {0}, filled[MOST_SINKS] = {0};
        for (int i = 0; i < sources * sinks; i++) {
            amounts[i] = rng_below(&rng, 3) ? 0 : rng_below(&rng, 100);
            costs[i] = !amounts[i] && !rng_below(&rng, 5) ? INFINITY : (double)rng_below(&rng, 50);
            sent[i / sinks] += amounts[i];
            filled[i % sinks] += amounts[i];
        }
        struct flow flow = {(size_t)sources, sinks, costs, amounts};
        flow_improve(&flow);
        CHECK_NEAR(cheapest_cycle(&flow), 0, 0);
        for (int i = 0; i < sources * sinks; i++) {
            CHECK(amounts[i] >= 0 && (!amounts[i] || isfinite(costs[i])));
            sent[i / sinks] -= amounts[i];
            filled[i % sinks] -= amounts[i];
        }
        for (int i = 0; i < sources * sinks; i++)
            CHECK(!sent[i / sinks] && !filled[i % sinks]);
    }
}
