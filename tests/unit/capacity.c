/* The free-capacity index: pools that are made while jobs run, draining, and its hash index. */
#include "../support/scenario.h"

#include "base/hash_index.h"
#include "resource/capacity.h"

static const char cluster[] = "node,gpu_type,num_gpus,partition,rack\na,g,4,p,r1\nb,g,4,p|q,r2\n";
static const char jobs[] = "job_id,num_gpus,duration,partition\nx,0.5,1,q\n";

TEST(a_pool_that_is_made_while_jobs_run_knows_what_they_hold)
{
    struct scenario s;
    struct capacity capacity;
    scenario_of(&s, cluster, jobs, NULL);
    CHECK(capacity_init(&capacity, &s.cluster, &s.arena) && capacity_add_racks(&capacity));
    capacity_book_gpus(&capacity, &(struct placement){(uint32_t[]){4, 5}, 2, .share = WHOLE_GPU},
                       1);
    capacity_book_gpus(&capacity, &(struct placement){(uint32_t[]){6}, 1, .share = WHOLE_GPU / 4},
                       1);
    CHECK(capacity_admit(&capacity, s.workload.profiles));
    const struct pool *pool = capacity_pool(&capacity, s.workload.profiles->demand.partition, 0);
    CHECK_EQUAL(pool->idle, 1);
    CHECK_EQUAL(pool->free_share, WHOLE_GPU * 7 / 4);
    CHECK_EQUAL(pool->racks[0].idle, 1);
    CHECK_EQUAL(mask_tree_next(&pool->by_share, 0, (uint64_t)1 << 48), 2); /* 48/64 is free */
    scenario_free(&s);
}

TEST(a_draining_node_offers_nothing_even_as_its_jobs_end_or_it_comes_up)
{
    struct scenario s;
    struct capacity capacity;
    struct placement job = {(uint32_t[]){0, 1}, 2, .share = WHOLE_GPU};
    scenario_of(&s, cluster, jobs, NULL);
    CHECK(capacity_init(&capacity, &s.cluster, &s.arena));
    const struct pool *pool = capacity_pool(&capacity, NO_NAME, 0);
    capacity_book_gpus(&capacity, &job, 1);
    capacity_drain_node(&capacity, 0, 1);
    CHECK_EQUAL(pool->idle, 4);
    capacity_book_gpus(&capacity, &job, -1);
    CHECK_EQUAL(pool->free_share, 4 * WHOLE_GPU);
    CHECK(capacity_gpus_free(&capacity, &job) && capacity_is_draining(&capacity, &job));
    capacity_book_node(&capacity, 0, 1);
    capacity_book_node(&capacity, 0, -1);
    CHECK_EQUAL(pool->idle, 4);
    capacity_drain_node(&capacity, 0, -1);
    CHECK_EQUAL(pool->idle, 8);
    scenario_free(&s);
}

static bool is_item(const void *sought, uint32_t item)
{
    return *(const uint32_t *)sought == item;
}

TEST(a_hash_index_finds_exactly_what_has_not_been_removed)
{
    enum { ITEMS = 12 };
    struct hash_slot slots[ITEMS + 3] = {0};
    struct hash_index index = {slots, COUNT_OF(slots)};
    struct rng rng = rng_seeded(1, 0);
    uint32_t hashes[ITEMS] = {0};
    bool present[ITEMS] = {0};
    for (int step = 0; step < 5000; step++) {
        uint32_t item = rng_below(&rng, ITEMS);
        hashes[item] = present[item] ? hashes[item] : (uint32_t)rng_next(&rng);
        struct hash_slot *slot = hash_index_find(&index, hashes[item], is_item, &item);
        CHECK_EQUAL(slot->item_plus_1, present[item] ? item + 1 : 0);
        if (present[item])
            hash_index_remove(&index, slot);
        else
            *slot = (struct hash_slot){item + 1, hashes[item]};
        present[item] = !present[item];
    }
}

TEST(a_mask_tree_finds_the_leaf_that_a_scan_finds)
{
    static const uint32_t sizes[] = {1, 63, 64, 65, 300, 4200};
    struct rng rng = rng_seeded(1, 0);
    for (const uint32_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        struct arena arena = {0};
        struct mask_tree tree;
        uint64_t masks[4200] = {0};
        mask_tree_init(&tree, *size, &arena);
        for (int step = 0; step < 2000; step++) {
            uint32_t leaf = rng_below(&rng, *size),
                     next = step % 3 ? rng_below(&rng, *size + 70) : 0;
            masks[leaf] = rng_below(&rng, 2) ? 0 : (uint64_t)3 << rng_below(&rng, 64);
            mask_tree_set(&tree, leaf, masks[leaf]);
            uint64_t bits = (uint64_t)1 << rng_below(&rng, 64), all = 0;
            bits = step % 2 ? bits : -bits;
            uint32_t found = mask_tree_next(&tree, next, bits);
            while (next < *size && !(masks[next] & bits))
                next++;
            CHECK_EQUAL(found, next < *size ? next : NO_LEAF);
            for (leaf = 0; leaf < *size; leaf++)
                all |= masks[leaf];
            CHECK_EQUAL(mask_tree_union(&tree), all);
        }
        arena_free(&arena);
    }
}
