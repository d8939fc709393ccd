/* min-cost on nodes of one type that differ in price. A price of 3600 is 1 for a GPU-second. */
#include "../support/scenario.h"

#include <stdio.h>

#define NODES "node,gpu_type,num_gpus,price_per_hour\n"
#define JOBS "job_id,num_gpus,duration\n"

static double cost_of_run(const char *cluster, const char *jobs, const char *rates,
                          const char *policy)
{
    struct scenario s;
    scenario_of(&s, cluster, jobs, rates);
    s.config.round = 10 * SECOND;
    scenario_audit(&s, policy, "pack");
    double cost = 0;
    for (size_t j = 0; j < s.jobs.count; j++)
        cost += s.outcomes[j].cost;
    scenario_free(&s);
    return cost;
}

TEST(jobs_run_on_the_cheapest_nodes_wherever_those_are_listed)
{
    const char *jobs = JOBS "a,4,100\nb,2,100\nc,0.5,100\n";
    CHECK_NEAR(cost_of_run(NODES "x,g,4,10800\ny,g,4,3600\nz,g,4,7200\n", jobs, NULL, "min-cost"),
               650, 1e-6);
    CHECK_NEAR(cost_of_run(NODES "y,g,4,3600\nx,g,4,10800\n", jobs, NULL, "min-cost"), 650, 1e-6);
}

/* The mean price of type g is 5, but its cheap node beats type h. */
TEST(a_type_is_judged_by_its_cheapest_node)
{
    CHECK_NEAR(cost_of_run(NODES "x,g,2,32400\ny,g,2,3600\nz,h,2,10800\n", JOBS "a,2,100\n", NULL,
                           "min-cost"),
               200, 1e-6);
}

/* Four GPUs at 1 and two at 2; on the nodes at 2 alone it would cost 12 a second. */
TEST(a_gang_too_large_for_the_cheap_nodes_takes_all_of_them)
{
    CHECK_NEAR(cost_of_run(NODES "x,g,4,7200\ny,g,4,7200\nw,g,4,18000\nz,g,4,3600\n",
                           JOBS "a,6,100\n", NULL, "min-cost"),
               800, 1e-6);
}

/* Spread over the two cheap nodes, the gang would take four times as long. */
TEST(a_gang_is_packed_on_a_dearer_node_if_that_costs_less)
{
    CHECK_NEAR(
        cost_of_run(
            NODES "x,g,1,3600\ny,g,1,3600\nz,g,2,7200\n",
            "job_id,num_gpus,model,steps\na,2,m,400\n",
            "model,gpu_type,num_gpus,placement,steps_per_sec\nm,g,2,packed,4\nm,g,2,spread,1\n",
            "min-cost"),
        400, 1e-6);
}

/* Three GPUs on the cheapest node and two on the next; whole on one node, they cost 3 each. */
TEST(a_job_with_a_shape_gets_the_cheapest_nodes_that_have_it)
{
    const char *cluster = NODES "x,g,8,10800\ny,g,4,3600\nz,g,4,7200\n";
    CHECK_NEAR(
        cost_of_run(cluster, "job_id,num_gpus,nodes,duration\na,5,2,100\n", NULL, "min-cost"), 700,
        1e-6);
    CHECK_NEAR(
        cost_of_run(cluster, "job_id,num_gpus,nodes,duration\na,5,1,100\n", NULL, "min-cost"), 1500,
        1e-6);
}

TEST(a_job_gets_the_cheapest_node_of_its_partition)
{
    CHECK_NEAR(cost_of_run("node,gpu_type,num_gpus,price_per_hour,partition\nx,g,1,3600,p\ny,g,1,"
                           "10800,q\nz,g,1,7200,q\n",
                           "job_id,num_gpus,duration,partition\na,1,100,q\n", NULL, "min-cost"),
               200, 1e-6);
}

TEST(by_energy_prefers_the_node_that_draws_least)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,watts\nx,g,1,700\ny,g,1,300\n", JOBS "a,1,3600\n",
                NULL);
    scenario_audit(&s, "min-cost:by=energy", "pack");
    CHECK_NEAR(s.outcomes[0].energy_kwh, 0.3, 1e-9);
    scenario_free(&s);
}

/* 2,000 s of work by 1,500 need 500 s on the dear node, for 1,500 + 500 x 3. Aiming three rounds
 * early adds 60, and a round more or less 20. */
TEST(deadlines_buy_only_as_much_of_a_dear_node_as_they_need)
{
    struct scenario s;
    scenario_of(&s, NODES "x,g,1,10800\ny,g,1,3600\n",
                "job_id,num_gpus,duration,deadline\na,1,1000,1500\nb,1,1000,1500\n", NULL);
    s.config.round = 10 * SECOND;
    scenario_audit(&s, "min-cost:slo=yes", "pack");
    CHECK(s.outcomes[0].end_time <= 1500 * SECOND && s.outcomes[1].end_time <= 1500 * SECOND);
    CHECK_NEAR(s.outcomes[0].cost + s.outcomes[1].cost, 3060, 60);
    scenario_free(&s);
}

/* Both nodes are busy for 100 s. The job that is left then has the cheap one for 200 s. */
TEST(the_sum_objective_moves_a_job_to_a_cheap_node_that_falls_idle)
{
    CHECK_NEAR(cost_of_run(NODES "x,g,1,10800\ny,g,1,3600\n",
                           "job_id,num_gpus,model,steps\na,1,m,100\nb,1,m,300\n",
                           "model,gpu_type,steps_per_sec\nm,g,1\n", "min-cost:objective=sum"),
               100 * 4 + 200, 1e-6);
}

TEST(more_prices_than_tiers_keep_the_cheapest_apart)
{
    char cluster[4000] = NODES;
    for (int node = 100; node > 0; node--)
        sprintf(cluster + strlen(cluster), "n%d,g,1,%d\n", node, 3600 * node);
    CHECK_NEAR(cost_of_run(cluster, JOBS "a,3,10\n", NULL, "min-cost"), 60, 1e-6);
}

/* Prices are changed after binding, which does not read them. */
TEST(random_clusters_with_mixed_prices_pass_the_audit)
{
    static const char *const specs[] = {"min-cost", "min-cost:slo=yes",
                                        "min-cost:slo=yes:pairs=yes", "min-cost:aware=no"};
    for (uint64_t seed = 0; seed < scenario_seeds(8); seed++) {
        struct scenario s;
        scenario_random(&s, seed,
                        (WITH_EVERYTHING & ~WITH_OVERHEAD) | (seed % 3 ? 0 : WITH_OUTAGES));
        for (size_t g = 0; g < s.cluster.gpu_group_count; g++)
            s.cluster.gpu_groups[g].price_per_hour *= 1 + (double)((g + seed) % 3);
        scenario_audit(&s, specs[seed % COUNT_OF(specs)], seed % 8 < 4 ? "pack" : "spread");
        scenario_free(&s);
    }
}
