/* Walks over the index of free capacity, against a scan of every node. */
#include "../support/scenario.h"

#include "place/node_walk.h"

#include <stdio.h>

enum { NODES = 150, DEMANDS = 120 };

/* With `large`, some nodes have more idle GPUs than the index tells apart. */
static void random_scenario(struct scenario *s, struct rng *rng, bool large)
{
    static char cluster[64 * NODES], jobs[64 * DEMANDS];
    int at = sprintf(cluster, "node,gpu_type,num_gpus,cpus,memory_gb\n");
    for (int n = 0; n < NODES; n++) {
        uint32_t gpus = large && n % 16 == 3 ? 60 + rng_below(rng, 40) : 1 + rng_below(rng, 8);
        at += sprintf(cluster + at, "n%d,g,%u,%u,%u\n", n, gpus, gpus * (2 + rng_below(rng, 6)),
                      gpus * (16 + rng_below(rng, 48)));
    }
    at = sprintf(jobs, "job_id,duration,num_gpus,cpus,memory_gb\n");
    for (int j = 0; j < DEMANDS; j++) {
        static const double sizes[] = {0, 0.5, 0.5, 1, 1, 2, 3, 7, 20, 70};
        double gpus = sizes[rng_below(rng, 10)];
        uint32_t units = gpus > 1 ? (uint32_t)gpus : 1, hosts = !gpus || rng_below(rng, 4);
        at += sprintf(
            jobs + at, "%d,1,%g,%g,%u\n", j, gpus == 0.5 ? (1 + rng_below(rng, 99)) / 100.0 : gpus,
            hosts * (1 + rng_below(rng, 50 * units)) / 10.0, hosts * rng_below(rng, 48 * units));
    }
    scenario_of(s, cluster, jobs, NULL);
}

static void check_walk(const struct place_request *request, enum node_order order, int32_t units)
{
    const struct pool *pool = request->pool;
    int64_t keys[NODES] = {INT64_MAX};
    for (uint32_t n = 0; n < pool->node_count; n++) {
        const struct pool_node *at = &pool->pool_nodes[n];
        int32_t room = node_room(request, at);
        int64_t emptiness =
            pool->type == NO_TYPE ? cpu_bit(request->capacity->nodes[n].cpu_milli) : at->idle;
        keys[n] = room < units              ? INT64_MAX
                  : order == FULLEST_FIRST  ? emptiness
                  : order == ROOMIEST_FIRST ? -room
                                            : 0;
    }
    struct node_walk walk;
    node_walk_start(&walk, request, order, units);
    for (;;) {
        uint32_t best = 0;
        for (uint32_t n = 1; n < pool->node_count; n++)
            best = keys[n] < keys[best] ? n : best;
        const struct pool_node *found = node_walk_next(&walk).pool_node;
        CHECK(found == (keys[best] == INT64_MAX ? NULL : &pool->pool_nodes[best]));
        if (!found)
            return;
        keys[best] = INT64_MAX;
    }
}

/* pack gives a fraction a partly used GPU if one has room, and the fullest to within a 64th. */
static void check_shared(const struct place_request *request, const struct placement *placement)
{
    const int32_t *used = request->capacity->used;
    int32_t most = 0;
    for (uint32_t gpu = 0; gpu < (uint32_t)request->pool->gpus; gpu++)
        if (used[gpu] > most && used[gpu] + request->profile->demand.share <= WHOLE_GPU &&
            node_serves(request,
                        &request->pool->pool_nodes[capacity_node_of(request->capacity, gpu)]))
            most = used[gpu];
    CHECK_EQUAL(share_bit(WHOLE_GPU - (placement ? used[placement->gpus[0]] : 0)),
                share_bit(WHOLE_GPU - most));
}

TEST(a_walk_gives_the_nodes_that_a_scan_gives_as_the_cluster_fills)
{
    for (uint64_t seed = 0; seed < scenario_seeds(4); seed++) {
        struct scenario s;
        struct capacity capacity;
        struct rng rng = rng_seeded(seed, 0);
        random_scenario(&s, &rng, seed % 2);
        CHECK(capacity_init(&capacity, &s.cluster, &s.arena));
        struct place_request request = {&capacity, .ranker = ranker_new(&s.arena)};
        for (int step = 0; step < 1500; step++) {
            request.profile =
                &s.workload.profiles[rng_below(&rng, (uint32_t)s.workload.profile_count)];
            const struct demand *demand = &request.profile->demand;
            CHECK(capacity_admit(&capacity, request.profile));
            request.pool = capacity_pool(&capacity, NO_NAME, demand->gpus ? 0 : NO_TYPE);
            if (step % 16 == 0)
                for (int order = 0; order <= (wants_fraction(demand) ? 0 : ROOMIEST_FIRST); order++)
                    check_walk(&request, (enum node_order)order,
                               1 + (int32_t)rng_below(&rng, demand->gpus > 2 ? 3 : 1));
            if (demand->gpus > 3)
                continue;
            struct placement placement = {.gpus = (uint32_t[3]){0}};
            bool placed = place_packed(&request, &placement);
            if (wants_fraction(demand))
                check_shared(&request, placed ? &placement : NULL);
            if (placed) {
                capacity_book_gpus(&capacity, &placement, 1);
                capacity_book_hosts(&capacity, &placement, demand, 1);
            }
        }
        scenario_free(&s);
    }
}

TEST(a_search_for_a_cpu_job_skips_the_nodes_that_lack_its_memory)
{
    struct scenario s;
    struct capacity capacity;
    char cluster[32 * (FEW_POOL_NODES + 3)] = "node,gpu_type,num_gpus,cpus,memory_gb\n";
    for (int n = 0; n <= FEW_POOL_NODES; n++)
        sprintf(strchr(cluster, 0), "n%d,g,1,8,%d\n", n, n < FEW_POOL_NODES ? 16 : 64);
    scenario_of(&s, cluster, "job_id,duration,num_gpus,cpus,memory_gb\na,1,0,1,32\n", NULL);
    CHECK(capacity_init(&capacity, &s.cluster, &s.arena));
    CHECK(capacity_admit(&capacity, s.workload.profiles));
    struct node_search search;
    node_search_start(&search, &capacity, capacity_pool(&capacity, NO_NAME, NO_TYPE),
                      &s.workload.profiles->demand, 1, UINT64_MAX);
    CHECK_EQUAL(node_search_next(&search, 0), FEW_POOL_NODES);
    scenario_free(&s);
}
