/* The queueing model, the best checkpoint interval and the search for cheap hours, each against a
 * plain calculation of its own; and a run with all of them through the library. */
#include "../support/library.h"

#include "base/random.h"
#include "estimate/queueing.h"
#include "policy/plan/cheapest_hours.h"
#include "sim/goodput.h"

/* The textbook's sums of a^k / k!, each term relative to the last. */
static double erlang_c_by_sums(int servers, double traffic)
{
    double below = 0, term = 1;
    for (int k = servers; k > 0; k--)
        below += term *= k / traffic;
    double queued = servers / (servers - traffic);
    return queued / (below + queued);
}

TEST(erlang_c_agrees_with_its_sums)
{
    static const struct {
        int servers;
        double traffic;
    } cases[] = {{1, 0.7}, {2, 1}, {10, 8}, {200, 190}, {5000, 4900}, {100000, 99500}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_NEAR(erlang_c(cases[i].servers, cases[i].traffic / cases[i].servers),
                   erlang_c_by_sums(cases[i].servers, cases[i].traffic), 1e-9);
}

static double share_of_single_requests(int servers, double traffic, double target)
{
    enum { REQUESTS = 300000 };
    struct rng rng = {1};
    double free_at[16] = {0}, now = 0;
    int on_target = 0;
    for (int request = 0; request < REQUESTS; request++) {
        double *first = free_at;
        for (int i = 1; i < servers; i++)
            first = free_at[i] < *first ? &free_at[i] : first;
        now += rng_exponential(&rng, 1 / traffic);
        *first = fmax(*first, now) + rng_exponential(&rng, 1);
        on_target += *first - now <= target;
    }
    return (double)on_target / REQUESTS;
}

TEST(the_share_on_target_is_that_of_simulated_requests)
{
    CHECK_NEAR(share_within(2, 1.5, 4), share_of_single_requests(2, 1.5, 4), 0.01);
    CHECK_NEAR(share_within(4, 3, 2), share_of_single_requests(4, 3, 2), 0.01);
    CHECK_NEAR(share_within(16, 13, 1.5), share_of_single_requests(16, 13, 1.5), 0.01);
}

TEST(replicas_are_the_fewest_that_meet_the_target)
{
    struct rng rng = {2};
    for (int turn = 0; turn < 200; turn++) {
        int32_t group = 1 + (int32_t)rng_below(&rng, 8), fewest = 1;
        double traffic = 300 * rng_uniform(&rng), target = 3.1 + 5 * rng_uniform(&rng);
        while (fewest < 100 && share_within((int64_t)fewest * group, traffic, target) < 0.95)
            fewest++;
        CHECK_EQUAL(fewest_groups(group, 100, traffic, target, 0.95), fewest);
    }
}

TEST(the_best_interval_is_youngs_and_dalys)
{
    CHECK_NEAR(best_checkpoint_interval(1, 1e6) / sqrt(2 * 1e6), 1, 0.001);
    for (int cost = 1; cost <= 512; cost *= 8) {
        double gap = 10000, ratio = cost / (2 * gap);
        double daly = sqrt(2 * cost * gap) * (1 + sqrt(ratio) / 3 + ratio / 9) - cost;
        CHECK_NEAR(best_checkpoint_interval(cost, gap) / daly, 1, 0.001);
    }
    /* The minutes of Daly's figures 3 to 5, for saves of 5 minutes. */
    CHECK_NEAR(best_checkpoint_interval(5, 24 * 60), 117, 0.5);
    CHECK_NEAR(best_checkpoint_interval(5, 6 * 60), 57, 0.5);
    CHECK_NEAR(best_checkpoint_interval(5, 15), 9.1, 0.1); /* his series gives 9.14 */
    CHECK_NEAR(best_checkpoint_interval(100, 1), 1, 1e-6); /* Daly: the gap, if saves are long */
}

enum { HOURS = 24 };

/* A day's prices and free hours, and what a job of `length` hours costs at best. */
struct day {
    double prices[HOURS];
    bool free[HOURS];
    int length;
};

static double least_in_one_piece(const struct day *day)
{
    double least = INFINITY;
    for (int start = 0; start + day->length <= HOURS; start++) {
        double cost = 0;
        for (int hour = start; hour < start + day->length; hour++)
            cost += day->free[hour] ? day->prices[hour] : INFINITY;
        least = fmin(least, cost);
    }
    return least;
}

static double least_in_pieces(struct day day)
{
    double cost = 0;
    while (day.length--) {
        int best = -1;
        for (int hour = 0; hour < HOURS; hour++)
            best =
                day.free[hour] && (best < 0 || day.prices[hour] < day.prices[best]) ? hour : best;
        if (best < 0)
            return INFINITY;
        cost += day.prices[best];
        day.free[best] = false;
    }
    return cost;
}

static double cost_of_plan(const struct day *day, const struct run_windows *plan)
{
    double cost = 0;
    int hours = 0;
    for (size_t i = 0; i < plan->count; i++)
        for (usec time = plan->items[i].start; time < plan->items[i].end; time += HOUR, hours++) {
            CHECK(time % HOUR == 0 && day->free[time / HOUR]);
            cost += day->prices[time / HOUR];
        }
    CHECK(!plan->count || hours == day->length);
    return plan->count ? cost : INFINITY;
}

TEST(the_cheapest_hours_are_those_of_a_full_search)
{
    struct rng rng = {3};
    struct run_windows plan = {0}, scratch = {0};
    for (int turn = 0; turn < 300; turn++) {
        struct day day = {.length = 1 + (int)rng_below(&rng, 20)};
        struct curve curve = {0};
        struct step_function room = {0};
        step_function_reset(&room, 0, 1);
        for (int hour = 0; hour < HOURS; hour++) {
            day.prices[hour] = (double)rng_below(&rng, 9) - 2;
            day.free[hour] = rng_below(&rng, 6);
            CHECK(curve_add(&curve, hour * HOUR, day.prices[hour], 0));
            CHECK(day.free[hour] || step_function_add(&room, hour * HOUR, (hour + 1) * HOUR, -1));
        }
        CHECK(curve_finish(&curve, DAY, "", "", &(struct diag){0}));
        struct price price = {{&curve}, {1}, .count = 1};
        struct hours_request request = {&price, &room, 1, 0, DAY, day.length * HOUR, 0, false};
        CHECK(cheapest_hours(&request, &plan, &scratch));
        CHECK(cost_of_plan(&day, &plan) == least_in_one_piece(&day));
        request.pauses = true;
        CHECK(cheapest_hours(&request, &plan, &scratch));
        CHECK(cost_of_plan(&day, &plan) == least_in_pieces(day));
        curve_free(&curve);
        step_function_free(&room);
    }
    mem_free(plan.items);
    mem_free(scratch.items);
}

static gs_config *config_with_everything(const char *policy)
{
    static const char *const options[][2] = {{"mtbf", "8h"},         {"repair", "20m"},
                                             {"checkpoint", "auto"}, {"checkpoint-cost", "30"},
                                             {"spare-nodes", "1"},   {"stragglers", "3h"},
                                             {"spot-life", "2h"},    {"spot-return", "10m"},
                                             {"tariff-period", "3h"}};
    gs_config *config = config_of("node,gpu_type,num_gpus,watts,idle_watts,spot\n"
                                  "a,x,4,700,90,\nb,x,4,700,90,\nc,x,4,700,90,\nd,x,4,700,90,yes\n",
                                  policy,
                                  "job_id,num_gpus,duration,submit_time,deadline\n"
                                  "wide,8,3h,0,20h\nlate,2,1h,2h,9h\nplain,4,5h,10,\n");
    for (size_t i = 0; i < COUNT_OF(options); i++)
        CHECK_GS(gs_config_set(config, options[i][0], options[i][1]), config);
    set_table_text(config, "tariff",
                   "time,price_per_kwh,carbon_g_per_kwh\n0,0.3,400\n2h,0.1,100\n");
    set_table_text(config, "demand", "service,time,requests_per_sec\nchat,0,5\nchat,1h,35\n");
    set_table_text(config, "services",
                   "service,replica_rate,latency_target,num_gpus,period,end_time\n"
                   "chat,10,1,2,2h,12h\n");
    return config;
}

TEST(useful_time_is_the_work_done_and_survives_snapshots)
{
    static const char *const names[] = {"fifo", "las", "max-min", "time-shift:pause=yes"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        check_context("%s", names[i]);
        gs_sim *sim = sim_of(config_with_everything(names[i])), *fork;
        gs_snapshot *snapshot;
        for (int step = 0; step < 9; step++)
            CHECK_GS(gs_sim_step(sim, INFINITY, NULL), sim);
        CHECK_GS(gs_sim_snapshot(sim, &snapshot), sim);
        CHECK_GS(gs_sim_fork(sim, &fork), sim);
        char *first = results_of(sim), *forked = results_of(fork);
        CHECK_GS(gs_sim_restore(sim, snapshot), sim);
        char *again = results_of(sim);
        CHECK_TEXT(again, first);
        CHECK_TEXT(forked, first);
        CHECK(strstr(first, "chat,service,"));
        for (uint32_t job = 0; job < 3; job++) {
            gs_result result = result_of_job(sim, job);
            CHECK_NEAR(result.useful_gpu_seconds, result.ideal_time * result.num_gpus, 0.01);
            CHECK(result.gpu_seconds > result.useful_gpu_seconds || job == 1);
            CHECK(result.carbon_kg >= 0.1 * result.energy_kwh &&
                  result.carbon_kg <= 0.4 * result.energy_kwh);
        }
        mem_free(first);
        mem_free(forked);
        mem_free(again);
        gs_snapshot_free(snapshot);
        gs_sim_free(fork);
        gs_sim_free(sim);
    }
}
