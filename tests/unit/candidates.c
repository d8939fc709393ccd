/* The order of a round's candidates, against comparing their keys. */
#include "../support/check.h"

#include "base/random.h"
#include "policy/share/rounds.h"

/* Keys are whole steps of 1/1024 round, so only equal ones tie. The widest range passes the limit
 * of a million rounds, beyond which keys tie too. */
TEST(the_highest_key_comes_first_and_equals_stay_in_order)
{
    static const double ranges[] = {0, 0.01, 3, 16, 3000, 4e6};
    struct candidates candidates = {0};
    for (uint64_t seed = 0; seed < 120; seed++) {
        check_context("seed %d", (int)seed);
        struct rng rng = rng_seeded(seed, 0);
        size_t count = rng_below(&rng, seed % 5 ? 400 : 16);
        CHECK(candidates_reset(&candidates, count));
        for (size_t i = 0; i < count; i++) {
            double key = ranges[seed / 4 % COUNT_OF(ranges)] * (rng_uniform(&rng) - 0.5);
            candidates.items[candidates.end++] =
                (struct candidate){.key = (float)(round(key * 1024) / 1024)};
        }
        candidates_sort(&candidates);
        for (size_t i = 0; i < count; i++) {
            const struct candidate *own = &candidates.items[FIRST_CANDIDATE + i];
            float key = fmaxf(-1e6f, fminf(own->key, 1e6f));
            size_t ahead = 0;
            for (size_t j = 0; j < count; j++) {
                float other = fmaxf(-1e6f, fminf(candidates.items[FIRST_CANDIDATE + j].key, 1e6f));
                ahead += other > key || (other == key && j < i);
            }
            CHECK(candidates_at(&candidates, ahead) == own);
        }
    }
    mem_free(candidates.items);
    mem_free(candidates.order);
}
