/* Advance reservations hold under every policy and placer. */
#include "../support/policy_specs.h"
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/actions.h"

#include <stdio.h>
#include <stdlib.h>

#define RESERVATIONS "reservation,start_time,end_time,nodes,users\n"

static void reserve(struct scenario *s, const char *table)
{
    scenario_rebind(s, (struct workload_options){.reservations.path = scenario_file(s, table)});
}

static void random_jobs(struct scenario *s, uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 0);
    char jobs[2048] = "job_id,submit_time,num_gpus,duration,deadline,user,reservation\n";
    for (uint32_t j = 0, time = 0; j < 24; j++, time += rng_below(&rng, 20)) {
        uint32_t user = rng_below(&rng, 3);
        sprintf(jobs + strlen(jobs), "%u,%u,%u,%u,%u,u%u,%s\n", j, time,
                user ? 1 + rng_below(&rng, 5) : 1, 1 + rng_below(&rng, 50), time + 900, user,
                !user && rng_below(&rng, 2) ? "course" : "");
    }
    scenario_of(s, "node,gpu_type,num_gpus,price_per_hour\na,x,4,1\nb,x,2,1\nc,x,2,1\n", jobs,
                NULL);
    s->config.round = 10 * SECOND;
    reserve(s, RESERVATIONS "repair,60,100,a|b,\ncourse,110,250,c,u0\nrepair,180,200,a,\n");
}

static bool names_the_course(const struct scenario *s, const struct job_spec *spec)
{
    char buffer[256];
    return *job_cell(&s->jobs, spec, jobs_column(&s->jobs, "reservation"), buffer);
}

static void check_row(const struct scenario *s, const struct job_spec *spec, double start,
                      double end, char node)
{
    bool member = !strcmp(interned_text(&s->jobs.users, spec->user), "u0");
    bool wrong = (node != 'c' && start < 100 && end > 60) ||
                 (node == 'a' && start < 200 && end > 180) ||
                 (node == 'c' && !member && start < 250 && end > 110) ||
                 (names_the_course(s, spec) && start < 250 && (node != 'c' || start < 110));
    if (wrong)
        FAIL("job %s runs on node %c from %g to %g", job_id(spec), node, start, end);
}

/* The jobs have no models and pay no overhead, so each runs exactly as long as stated. */
static void keeps_off_reserved_nodes(const char *policy, const char *placer)
{
    for (uint64_t seed = 0; seed < scenario_seeds(2); seed++) {
        struct scenario s;
        random_jobs(&s, seed);
        scenario_audit(&s, policy, placer);
        int rows = 0;
        for (char *line = s.timeline; (line = strchr(line, '\n')) && *++line; rows++) {
            char *cell = strchr(line + (*line == '"' ? strcspn(line + 1, "\"") : 0), ',');
            long job = strtol(cell + 1, &cell, 10);
            double start = strtod(cell + 1, &cell), end = strtod(cell + 1, &cell);
            check_row(&s, &s.jobs.specs[job], start, end, cell[1]);
        }
        CHECK(rows > 20);
        scenario_free(&s);
    }
}

TEST(no_policy_runs_a_job_in_a_reservation_of_others)
{
    for_each_spec(ALL_SPECS, keeps_off_reserved_nodes);
}

static void starts_when_a_window_changes(const char *policy, const char *placer)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,price_per_hour\na,x,1,1\n",
                "job_id,submit_time,num_gpus,duration,deadline,user,reservation\n"
                "guest,0,1,10,9000,ann,lab\nlong,1,1,200,9000,bob,\nshort,1000,1,5,9000,bob,\n",
                NULL);
    s.config.round = 10 * SECOND;
    reserve(&s, RESERVATIONS "lab,100,300,a,ann\n");
    scenario_audit(&s, policy, placer);
    /* A policy that works in rounds may take a round to notice. */
    CHECK(s.outcomes[0].start_time >= 100 * SECOND && s.outcomes[0].start_time <= 120 * SECOND);
    CHECK(s.outcomes[1].start_time >= 300 * SECOND && s.outcomes[1].start_time <= 320 * SECOND);
    scenario_free(&s);
}

TEST(every_policy_decides_again_when_a_window_opens_or_closes)
{
    for_each_spec(ALL_SPECS, starts_when_a_window_changes);
}

/* Kueue admits a job against its quota whatever the nodes say, and the test's plug-in is a strict
 * queue of its own. */
static void is_not_blocked(const char *policy, const char *placer)
{
    if (!strncmp(policy, "kueue", 5) || !strncmp(policy, "plugin", 6))
        return;
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,price_per_hour\na,x,1,1\n",
                "job_id,submit_time,num_gpus,duration,deadline,user,reservation,estimate\n"
                "guest,0,1,10,9000,ann,lab,10\nother,1,1,20,9000,bob,,20\n",
                NULL);
    s.config.round = 10 * SECOND;
    reserve(&s, RESERVATIONS "lab,1000,2000,a,ann\n");
    scenario_audit(&s, policy, placer);
    CHECK(s.outcomes[1].end_time < 100 * SECOND);
    scenario_free(&s);
}

TEST(a_job_that_waits_for_its_reservation_blocks_nobody)
{
    for_each_spec(ALL_SPECS, is_not_blocked);
}

/* `wide` must wait for the course to end. The course's own job does not wait behind it. */
TEST(the_head_of_the_queue_does_not_block_the_jobs_of_a_reservation)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,1\nb,x,1\n",
                "job_id,submit_time,num_gpus,duration,user,reservation\nwide,0,2,10,bob,\n"
                "pupil,1,1,10,ann,course\nnext,2,1,10,bob,\n",
                NULL);
    reserve(&s, RESERVATIONS "course,0,100,a,ann\n");
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "100 1 110");
    scenario_free(&s);
}

/* The type x is the slower, but b makes the job take 200 s, and so it would run into the repair. */
TEST(a_job_that_spans_types_is_expected_to_run_at_the_speed_of_the_slowest_node)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\na,x,2,1\nb,y,1,0.5\nc,y,1,2\n",
                "job_id,num_gpus,duration,span_types\nwide,4,100,yes\n", NULL);
    reserve(&s, RESERVATIONS "repair,150,300,a,\n");
    scenario_audit(&s, "fifo", "pack");
    CHECK_STARTS(&s, "300");
    CHECK_ENDS(&s, "500");
    scenario_free(&s);
}

/* At 10 `mover` has 90 s of work left, which takes 45 s on b. */
TEST(a_job_moves_to_a_faster_node_if_it_ends_as_the_reservation_begins)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,speed\na,slow,1,1\nb,fast,1,2\n",
                "job_id,submit_time,num_gpus,duration,deadline\nhog,0,1,20,20\nmover,0,1,100,500\n",
                NULL);
    reserve(&s, RESERVATIONS "repair,55,200,b,\n");
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, "10 55");
    reserve(&s, RESERVATIONS "repair,54,200,b,\n");
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, "10 100");
    scenario_free(&s);
}

/* Gangs do 1 step a second on a or b, and 2 on c, which is reserved from 150. A reservation counts
 * on the spread rate, which there is 0.5. */
static void check_moving_gangs(const char *rows, const char *ends)
{
    struct scenario s;
    char jobs[256];
    snprintf(jobs, sizeof jobs, "job_id,submit_time,num_gpus,model,steps,deadline\n%s", rows);
    scenario_of(&s, "node,gpu_type,num_gpus\na,slow,2\nb,slow,2\nc,fast,2\n", jobs,
                "model,gpu_type,num_gpus,placement,steps_per_sec\nm,slow,2,packed,1\n"
                "m,slow,2,spread,1\nm,fast,2,packed,2\nm,fast,2,spread,0.5\n");
    reserve(&s, RESERVATIONS "repair,150,400,c,\n");
    scenario_audit(&s, "edf", "pack");
    CHECK_ENDS(&s, ends);
    scenario_free(&s);
}

/* On c, `mover` would be expected to end at 170 if it moved at once, and at 135 if at 35. */
TEST(a_gang_moves_once_it_is_short_enough_for_the_reservation)
{
    check_moving_gangs("hog,0,2,m,70,100\nmover,0,2,m,85,500\n", "35 60");
}

/* At 10 they would be expected to end on c at 190 and 110, and at 35 `long` at 165. */
TEST(a_gang_moves_although_a_longer_one_would_run_into_the_reservation)
{
    check_moving_gangs("hog,0,2,m,20,20\nlong,0,2,m,100,500\nshort,0,2,m,60,600\n", "10 100 35");
}

/* While a reservation lies ahead, the jobs that were preempted are filed again in the queue. */
TEST(a_reservation_after_the_last_job_gives_the_results_of_one_that_is_over)
{
    static const char *const specs[] = {"priority:user_quota=4", "borg",
                                        "lucid:profiler=1:profile=5", "las"};
    for (uint64_t seed = 0; seed < scenario_seeds(10); seed++) {
        struct scenario s;
        scenario_random(&s, seed, WITH_TYPES | WITH_NODES | WITH_MODELS | WITH_HOSTS);
        for (size_t i = 0; i < COUNT_OF(specs); i++) {
            reserve(&s, RESERVATIONS "past,0,1,all,u0|u1|u2|u3\n");
            scenario_run(&s, specs[i], "pack");
            const char *expected = scenario_times(&s, true);
            reserve(&s, RESERVATIONS "distant,900000000,900000001,all,\n");
            scenario_run(&s, specs[i], "pack");
            CHECK_ENDS(&s, expected);
        }
        scenario_free(&s);
    }
}

/* `low` is preempted at 10, and from 20 `high` uses ann's quota. So at 60 `low` could only borrow,
 * and `least` goes first. */
TEST(a_preempted_job_stays_under_its_quota_while_a_reservation_lies_ahead)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,2\n",
                "job_id,submit_time,num_gpus,duration,user,priority\nlow,0,1,100,ann,5\n"
                "brief,0,1,20,bob,6\nurgent,10,1,50,cy,9\nhigh,20,1,200,ann,8\n"
                "least,30,1,10,bob,0\n",
                NULL);
    reserve(&s, RESERVATIONS "distant,9000,9001,all,\n");
    scenario_audit(&s, "priority:borrow=yes:user_quota=1", "pack");
    CHECK_ENDS(&s, "160 20 60 220 70");
    scenario_free(&s);
}

TEST(the_fit_test_names_the_reservation)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,4\n",
                "job_id,num_gpus,duration,estimate\nbrief,1,10,100\npadded,1,10,101\nwide,4,1,1\n",
                NULL);
    reserve(&s, RESERVATIONS "repair,100,200,a,\n");
    struct sim *sim = scenario_start(&s, "fifo:skip=yes", "pack");
    CHECK(sim_advance(sim, SECOND));
    CHECK(sim_job(sim, 0)->running);
    CHECK_EQUAL(sched_test(sim_sched(sim), sim_job(sim, 1), 0), WAIT_RESERVATION);
    CHECK_EQUAL(sched_test(sim_sched(sim), sim_job(sim, 2), 0), WAIT_RESOURCES);
    scenario_finish(&s, sim);
    CHECK_STARTS(&s, "0 200 10");
    scenario_free(&s);
}

/* `wide` cannot end before the repair, so it is booked for 200. `long` would then be in its way. */
TEST(backfill_plans_around_a_reservation)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus\na,x,2\nb,x,2\n",
                "job_id,submit_time,num_gpus,duration\nruns,0,2,50\nwide,1,4,80\nlong,2,2,300\n"
                "gap,3,2,190\n",
                NULL);
    reserve(&s, RESERVATIONS "repair,100,200,a,\n");
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 200 280 3");
    scenario_audit(&s, "backfill:depth=all", "pack");
    CHECK_STARTS(&s, "0 200 280 3");
    scenario_free(&s);
}

/* `wide` cannot end before the maintenance of all nodes, so its reservation leaves them to `gap`.
 */
TEST(backfill_plans_beyond_a_maintenance_of_the_whole_cluster)
{
    struct scenario s;
    scenario_of(&s, "x:2x2",
                "job_id,submit_time,num_gpus,duration\nruns,0,2,50\nwide,1,4,80\ngap,3,2,90\nnext,"
                "4,2,200\n",
                NULL);
    reserve(&s, RESERVATIONS "repair,100,200,all,\nagain,270,300,all,\n");
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 300 3 380");
    scenario_free(&s);
}

enum { NODES = 150, WINDOWS = 80, SINGLES = 500 };

/* Nodes of one GPU, and jobs that take one. Times are in seconds, and the jobs arrive at 0. */
struct many_windows {
    struct {
        uint32_t first, last, start, end;
        bool for_u0; /* else it is for maintenance */
    } windows[WINDOWS];
    uint32_t durations[SINGLES];
};

static bool is_clear(const struct many_windows *many, uint32_t job, uint32_t node, uint32_t now)
{
    for (int w = 0; w < WINDOWS; w++)
        if (many->windows[w].first <= node && node <= many->windows[w].last &&
            many->windows[w].start < now + many->durations[job] && now < many->windows[w].end &&
            !(many->windows[w].for_u0 && job % 4 == 0))
            return false;
    return true;
}

static void check_second_by_second(const struct many_windows *many, const struct scenario *s)
{
    uint32_t busy_until[NODES] = {0};
    bool started[SINGLES] = {false};
    for (uint32_t now = 0, left = SINGLES; left; now++)
        for (uint32_t job = 0; job < SINGLES; job++)
            for (uint32_t node = 0; !started[job] && node < NODES; node++)
                if (busy_until[node] <= now && is_clear(many, job, node, now)) {
                    CHECK_EQUAL(s->outcomes[job].start_time, now * SECOND);
                    busy_until[node] = now + many->durations[job];
                    started[job] = true;
                    left--;
                }
}

/* There are more nodes than bits in a word of the index, and more windows than it has levels. */
TEST(the_index_of_unreserved_nodes_equals_a_look_at_every_window)
{
    struct rng rng = rng_seeded(1, 0);
    struct many_windows many;
    struct scenario s;
    scenario_of(&s, "x:150x1", "job_id,num_gpus,duration\na,1,1\n", NULL);
    const char *jobs = "job_id,num_gpus,duration,user\n", *table = RESERVATIONS;
    for (uint32_t j = 0; j < SINGLES; j++) {
        many.durations[j] = 1 + rng_below(&rng, j % 3 ? 20 : 120);
        jobs = scenario_text(&s, "%s%u,1,%u,u%u\n", jobs, j, many.durations[j], j % 4);
    }
    for (int w = 0; w < WINDOWS; w++) {
        uint32_t first = many.windows[w].first = rng_below(&rng, NODES - 20);
        uint32_t last = many.windows[w].last = first + rng_below(&rng, 20);
        many.windows[w].start = rng_below(&rng, 150);
        many.windows[w].end = many.windows[w].start + 1 + rng_below(&rng, 10);
        many.windows[w].for_u0 = w % 2;
        char nodes[256] = "";
        for (uint32_t node = first; node <= last; node++)
            sprintf(strchr(nodes, 0), "%sx-%u", node == first ? "" : "|", node);
        table = scenario_text(&s, "%sr%d,%u,%u,%s,%s\n", table, w, many.windows[w].start,
                              many.windows[w].end, nodes, w % 2 ? "u0" : "");
    }
    scenario_set_jobs(&s, jobs);
    reserve(&s, table);
    scenario_run(&s, "fifo:skip=yes", "first-fit");
    check_second_by_second(&many, &s);
    scenario_free(&s);
}
