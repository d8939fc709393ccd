/* The availability profile, against plain arrays with an entry for each second. */
#include "../support/scenario.h"

#include "base/random.h"
#include "resource/availability_profile.h"

#include <stdio.h>

enum { SPAN = 1500 };

static usec plain_earliest(const int64_t *values, usec from, int64_t need, usec length)
{
    usec start = from;
    for (usec time = from; time < SPAN && time < start + length; time++)
        start = values[time] < need ? time + 1 : start;
    return start < SPAN ? start : TIME_NEVER;
}

static void compare_function(const struct step_function *function, const int64_t *values,
                             struct rng *rng)
{
    usec from = function->origin + rng_below(rng, SPAN - (uint32_t)function->origin);
    usec length = 1 + rng_below(rng, 200), below = from;
    int64_t need = values[from] - 3 + rng_below(rng, 7), least = values[from];
    for (usec time = from; time < SPAN && time < from + length; time++)
        least = values[time] < least ? values[time] : least;
    while (below < SPAN && values[below] >= need)
        below++;
    CHECK_EQUAL(step_function_least(function, from, from + length), least);
    CHECK_EQUAL(step_function_first_below(function, from, need), below < SPAN ? below : TIME_NEVER);
    CHECK_EQUAL(step_function_earliest(function, from, need, length),
                plain_earliest(values, from, need, length));
}

/* Enough steps for many blocks. Each amount is taken back 300 turns later. */
TEST(a_step_function_equals_an_array)
{
    for (uint64_t seed = 0; seed < scenario_seeds(6); seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct step_function function = {0};
        struct {
            usec from, to;
            int64_t amount;
        } added[300] = {0};
        int64_t values[SPAN] = {0};
        step_function_reset(&function, 0, 0);
        for (size_t turn = 0; turn < 3000; turn++) {
            __typeof__(*added) *one = &added[turn / 2 % COUNT_OF(added)];
            if (turn % 2) {
                one->from = rng_below(&rng, SPAN - 100);
                one->to = rng_below(&rng, 50) ? one->from + rng_below(&rng, 99) : TIME_NEVER;
                one->amount = turn < 2400 ? rng_below(&rng, 3) : 0;
            }
            int64_t amount = turn % 2 ? -one->amount : one->amount;
            CHECK(step_function_add(&function, one->from, one->to, amount));
            for (usec time = one->from; time < usec_min(one->to, SPAN); time++)
                values[time] += amount;
            if (seed % 2)
                step_function_forget(&function, (usec)turn / 4);
            compare_function(&function, values, &rng);
        }
        CHECK_EQUAL(function.step_count + function.fall_count + function.block_count, 0);
        step_function_free(&function);
    }
}

enum { NODES = 5, JOBS = 40 };

struct plain_profile {
    int64_t free[NODES][SPAN][3]; /* GPUs, thousandths of a CPU, megabytes */
};

static void plain_book(struct plain_profile *plain, const struct booking *booking, int sign)
{
    const struct demand *demand = booking->demand;
    int32_t units = demand->gpus ? demand->gpus : 1, total = 0;
    for (const struct booking_part *part = booking->parts;
         part < booking->parts + booking->part_count; part++) {
        total += part->units;
        for (usec time = booking->start; time < booking->end; time++) {
            int64_t *free = plain->free[part->node][time];
            free[0] -= demand->gpus ? sign * part->units : 0;
            free[1] -= sign * demand->cpu_milli * part->units / units;
            free[2] -= sign * demand->memory_mb * part->units / units;
            CHECK(free[0] >= 0 && free[1] >= 0 && free[2] >= 0);
        }
    }
    CHECK_EQUAL(total, units);
}

static bool plain_fits(const struct plain_profile *plain, const struct cluster *cluster,
                       const struct demand *demand, usec from, usec to)
{
    int32_t units = demand->gpus ? demand->gpus : 1, room = 0;
    for (int n = 0; n < NODES; n++) {
        int32_t here = node_in_partition(&cluster->nodes[n], demand->partition) ? units : 0;
        for (usec time = from; time < to; time++)
            for (const int64_t *free = plain->free[n][time];
                 here &&
                 ((demand->gpus && free[0] < here) || free[1] * units < demand->cpu_milli * here ||
                  free[2] * units < demand->memory_mb * here);)
                here--;
        room += here;
    }
    return room >= units;
}

static void random_nodes(struct scenario *s, struct plain_profile *plain, struct rng *rng)
{
    char jobs[4096] = "job_id,num_gpus,duration,cpus,memory_gb,partition\n";
    for (int j = 0; j < JOBS; j++) {
        uint32_t gpus = rng_below(rng, 7), units = gpus ? gpus : 1;
        sprintf(jobs + strlen(jobs), "%d,%u,1,%u,%u,%c\n", j, gpus, units * rng_below(rng, 4),
                units * rng_below(rng, 4), 'p' + (int)rng_below(rng, 2));
    }
    scenario_of(s,
                "node,gpu_type,num_gpus,cpus,memory_gb,partition\na,x,4,8,12,p\nb,x,4,12,8,p|q\n"
                "c,x,2,8,8,p|q\nd,x,8,12,12,q\ne,x,1,4,4,p\n",
                jobs, NULL);
    for (int n = 0; n < NODES; n++)
        for (int time = 0; time < SPAN; time++) {
            plain->free[n][time][0] = s->cluster.gpu_groups[n].gpus;
            plain->free[n][time][1] = s->cluster.nodes[n].cpu_milli;
            plain->free[n][time][2] = s->cluster.nodes[n].memory_mb;
        }
}

static void compare_search(struct availability *profile, const struct plain_profile *plain,
                           const struct availability_query *query, struct booking *booking)
{
    const struct cluster *cluster = profile->workload->cluster;
    const struct demand *demand = &query->profile->demand;
    usec start = query->from, until = availability_free_until(profile, query);
    while (!plain_fits(plain, cluster, demand, start, start + query->length))
        start++;
    CHECK(availability_find(profile, query, booking) && availability_holds(profile, booking));
    CHECK_EQUAL(booking->start, start);
    CHECK(until == query->from ||
          plain_fits(plain, cluster, demand, query->from, usec_min(until, SPAN)));
    CHECK(until == TIME_NEVER || !plain_fits(plain, cluster, demand, query->from, until + 1));
}

TEST(the_earliest_start_by_node_is_that_of_trying_every_second)
{
    static struct plain_profile plain;
    for (uint64_t seed = 0; seed < scenario_seeds(40); seed++) {
        struct rng rng = rng_seeded(seed, 0);
        struct scenario s;
        struct availability profile;
        struct booking bookings[JOBS] = {0};
        random_nodes(&s, &plain, &rng);
        CHECK(availability_init(&profile, &s.workload, true));
        for (uint32_t j = 0; j < JOBS; j++) {
            check_context("seed %d, job %u", (int)seed, j);
            const struct job_spec *spec = &s.jobs.specs[j];
            const struct job_profile *wanted = workload_profile(&s.workload, spec);
            struct availability_query query =
                availability_query_of(spec, wanted, wanted->demand.gpus ? 0 : NO_TYPE,
                                      j + rng_below(&rng, 20), 1 + rng_below(&rng, 30));
            query.spare_idle = seed % 2;
            availability_advance(&profile, j);
            compare_search(&profile, &plain, &query, &bookings[j]);
            availability_book(&profile, &bookings[j], 1);
            plain_book(&plain, &bookings[j], 1);
            struct booking *dropped = &bookings[rng_below(&rng, 2 * JOBS) % JOBS];
            if (!dropped->part_count)
                continue;
            availability_book(&profile, dropped, -1);
            plain_book(&plain, dropped, -1);
            booking_free(&profile, dropped);
        }
        availability_free(&profile);
        scenario_free(&s);
    }
}

/* The shares add up to less than the two GPUs, but no two of 0.6 fit on one. */
TEST(fractions_share_a_gpu_only_where_they_fit_on_it)
{
    static const usec starts[] = {0, 0, 10, 0, 10, 20};
    struct scenario s;
    struct availability profile;
    scenario_of(&s, "2",
                "job_id,num_gpus,duration\na,0.6,1\nb,0.6,1\nc,0.6,1\nd,0.4,1\ne,1,1\nf,1,1\n",
                NULL);
    CHECK(availability_init(&profile, &s.workload, true));
    for (size_t j = 0; j < COUNT_OF(starts); j++) {
        const struct job_spec *spec = &s.jobs.specs[j];
        struct booking booking = {0};
        struct availability_query query =
            availability_query_of(spec, workload_profile(&s.workload, spec), 0, 0, 10);
        CHECK(availability_find(&profile, &query, &booking));
        CHECK_EQUAL(booking.start, starts[j]);
        availability_book(&profile, &booking, 1);
    }
    availability_free(&profile);
    scenario_free(&s);
}
