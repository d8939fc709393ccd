/* The planners, against brute force, a paper's example and their promises. */
#include "../support/scenario.h"

#include "base/random.h"

#include <stdio.h>

enum { MOST_JOBS = 7, HORIZON = 256 };
enum goal { SUM_JCT, MAKESPAN, LATE, GOALS };

/* Two types, the second half as fast; all times are whole seconds. */
struct small_case {
    int count, gpus[2];
    struct {
        int submit, gpus, work, deadline;
    } jobs[MOST_JOBS];
    int used[2][HORIZON], ends[MOST_JOBS];
    int best[GOALS];
};

static void score(const struct small_case *c, int *scores)
{
    scores[SUM_JCT] = scores[MAKESPAN] = scores[LATE] = 0;
    for (int j = 0; j < c->count; j++) {
        scores[SUM_JCT] += c->ends[j] - c->jobs[j].submit;
        scores[MAKESPAN] = c->ends[j] > scores[MAKESPAN] ? c->ends[j] : scores[MAKESPAN];
        scores[LATE] += c->ends[j] > c->jobs[j].deadline;
    }
}

static void book(struct small_case *c, int j, int type, int sign)
{
    for (int t = c->ends[j] - (c->jobs[j].work << type); t < c->ends[j]; t++)
        c->used[type][t] += sign * c->jobs[j].gpus;
}

/* Every order and choice of types, each job in its first gap: some such schedule is the best. */
static void try_all(struct small_case *c, unsigned placed) /* NOLINT(misc-no-recursion) */
{
    int scores[GOALS];
    if (placed + 1 == 1U << c->count) {
        score(c, scores);
        for (int goal = 0; goal < GOALS; goal++)
            c->best[goal] = scores[goal] < c->best[goal] ? scores[goal] : c->best[goal];
    }
    for (int choice = 0; choice < 2 * c->count; choice++) {
        int j = choice / 2, type = choice % 2, t = c->jobs[j].submit;
        if (placed >> j & 1 || c->jobs[j].gpus > c->gpus[type])
            continue;
        for (int run = 0; run < c->jobs[j].work << type; t++)
            run = c->used[type][t] + c->jobs[j].gpus <= c->gpus[type] ? run + 1 : 0;
        c->ends[j] = t;
        book(c, j, type, 1);
        try_all(c, placed | 1U << j);
        book(c, j, type, -1);
    }
}

static void make_case(struct small_case *c, struct scenario *s, uint64_t seed)
{
    struct rng rng = rng_seeded(seed, 0);
    char jobs[512] = "job_id,submit_time,num_gpus,duration,deadline,user\n", cluster[128];
    *c = (struct small_case){3 + (int)(seed % 5), {4, (int)(seed % 3)}, .best = {9999, 9999, 9999}};
    for (int j = 0; j < c->count; j++) {
        c->jobs[j].submit = j ? (int)rng_below(&rng, 10) : 0;
        c->jobs[j].gpus = 1 + (int)rng_below(&rng, 4);
        c->jobs[j].work = 1 + (int)rng_below(&rng, 12);
        c->jobs[j].deadline = c->jobs[j].submit + c->jobs[j].work + (int)rng_below(&rng, 10);
        sprintf(jobs + strlen(jobs), "%d,%d,%d,%d,%d,u\n", j, c->jobs[j].submit, c->jobs[j].gpus,
                c->jobs[j].work, c->jobs[j].deadline);
    }
    sprintf(cluster, "node,gpu_type,num_gpus,speed,price_per_hour\na,a,4,1,1\nb,b,%d,0.5,1\n",
            c->gpus[1]);
    scenario_of(s, cluster, jobs, NULL);
    s->config.round = 2 * SECOND;
    try_all(c, 0);
}

static int score_of(struct small_case *c, struct scenario *s, const char *policy, enum goal goal)
{
    static const char *const objectives[] = {"jct", "makespan", "deadlines"};
    char typed[96];
    int scores[GOALS];
    snprintf(typed, sizeof typed, policy[strlen(policy) - 1] == '=' ? "%s%s" : "%s", policy,
             objectives[goal]);
    scenario_audit(s, typed, "pack");
    for (int j = 0; j < c->count; j++)
        c->ends[j] = (int)((s->outcomes[j].end_time + SECOND - 1) / SECOND);
    score(c, scores);
    return scores[goal];
}

TEST(optimal_equals_brute_force_and_search_comes_within_3_percent)
{
    static const char *const searches[] = {
        "search:method=anneal:objective=", "search:method=genetic:objective=",
        "search:method=tabu:objective=", "search:method=swarm:objective="};
    static const char *const others[] = {"fifo", "backfill", "sjf",    "edf:preempt=no",
                                         "heft", "allox",    "tetris", "lp-round:objective="};
    for (uint64_t seed = 0; seed < scenario_seeds(15); seed++) {
        struct small_case c;
        struct scenario s;
        make_case(&c, &s, seed);
        for (enum goal goal = 0; goal < GOALS; goal++) {
            CHECK_EQUAL(score_of(&c, &s, "optimal:objective=", goal), c.best[goal]);
            for (size_t i = 0; i < COUNT_OF(searches); i++)
                CHECK(score_of(&c, &s, searches[i], goal) <= 1.03 * c.best[goal]);
            for (size_t i = 0; i < COUNT_OF(others); i++)
                CHECK(score_of(&c, &s, others[i], goal) >= c.best[goal]);
        }
        scenario_free(&s);
    }
}

TEST(the_integer_program_alone_finds_the_optimum)
{
    for (uint64_t seed = 0; seed < scenario_seeds(10); seed++) {
        struct small_case c;
        struct scenario s;
        make_case(&c, &s, seed);
        CHECK_EQUAL(score_of(&c, &s, "optimal:orders=no:work=5000", SUM_JCT), c.best[SUM_JCT]);
        scenario_free(&s);
    }
}

TEST(heft_gives_its_papers_makespan_of_80)
{
    static const int costs[10][3] = {{14, 16, 9},  {13, 19, 18}, {11, 13, 19}, {13, 8, 17},
                                     {12, 13, 10}, {13, 16, 9},  {7, 15, 11},  {5, 11, 14},
                                     {18, 12, 20}, {21, 7, 16}};
    char rates[2048] = "model,gpu_type,steps_per_sec\n";
    for (int task = 0; task < 10; task++)
        for (int p = 0; p < 3; p++)
            sprintf(rates + strlen(rates), "t%d,p%d,%.17g\n", task + 1, p + 1,
                    1.0 / costs[task][p]);
    struct scenario s;
    scenario_of(&s, "p1:1,p2:1,p3:1",
                "job_id,num_gpus,model,steps,after,after_delay\n1,1,t1,1,,\n2,1,t2,1,1,18\n"
                "3,1,t3,1,1,12\n4,1,t4,1,1,9\n5,1,t5,1,1,11\n6,1,t6,1,1,14\n7,1,t7,1,3,23\n"
                "8,1,t8,1,2|4|6,19|27|15\n9,1,t9,1,2|4|5,16|23|13\n10,1,t10,1,7|8|9,17|11|13\n",
                rates);
    scenario_audit(&s, "heft", "pack");
    CHECK_ENDS(&s, "9 40 28 26 38 42 49 62 68 80");
    scenario_free(&s);
}

static void keep_note(void *context, const char *message)
{
    snprintf(context, 400, "%s", message);
}

/* Runs the policy, and returns the last thing that it says. */
static const char *note_of(struct scenario *s, const char *policy)
{
    static char note[400];
    *note = 0;
    s->diag.warn = keep_note;
    s->diag.context = note;
    scenario_audit(s, policy, "pack");
    return note;
}

TEST(a_job_that_chronus_accepts_meets_its_deadline)
{
    int accepted = 0, refused = 0;
    for (uint64_t seed = 0; seed < scenario_seeds(60); seed++) {
        struct scenario s;
        scenario_random(&s, seed,
                        (unsigned)seed & (WITH_TYPES | WITH_NODES | WITH_MODELS | WITH_FRACTIONS));
        s.config.overhead = (usec)(seed / 8 % 2) * 3 * SECOND;
        s.config.start_overhead = (usec)(seed % 3) * 2 * SECOND;
        CHECK(!strstr(note_of(&s, "chronus:lease=10:refused=wait"), "ended late"));
        CHECK(!strstr(note_of(&s, "chronus:lease=10:window=2"), "ended late"));
        scenario_audit(&s, "chronus:lease=10", "pack");
        for (size_t j = 0; j < s.jobs.count; j++) {
            usec deadline = s.jobs.specs[j].deadline;
            bool done = s.outcomes[j].status == STATUS_DONE;
            CHECK(deadline == TIME_NONE || !done || s.outcomes[j].end_time <= deadline);
            *(done ? &accepted : &refused) += deadline != TIME_NONE;
        }
        scenario_free(&s);
    }
    CHECK(accepted > 100 && refused > 10);
}

TEST(an_accepted_job_meets_its_deadline_where_partitions_contain_others)
{
    static const char *const admitting[] = {"chronus:lease=10", "chronus:lease=10:refused=wait",
                                            "elasticflow", "oasis"};
    for (uint64_t seed = 0; seed < scenario_seeds(30); seed++) {
        struct scenario s;
        scenario_random(&s, seed,
                        WITH_NODES | WITH_NESTED_PARTITIONS | ((unsigned)seed & WITH_TYPES));
        for (size_t p = 0; p < COUNT_OF(admitting); p++)
            CHECK(!strstr(note_of(&s, admitting[p]), "ended late"));
        scenario_free(&s);
    }
}

/* Booked early, `long` would leave `batch` waiting until 100. Booked late, it has slack to spare.
 */
TEST(chronus_books_late_where_refused_jobs_wait)
{
    struct scenario s;
    scenario_of(&s, "1",
                "job_id,submit_time,num_gpus,duration,deadline\nlong,0,1,100,200\nbatch,1,1,50,\n"
                "large,2,1,95,\n",
                NULL);
    scenario_audit(&s, "chronus:lease=10", "pack");
    CHECK_ENDS(&s, "100 150 245");
    /* `long` has one lease before `batch` takes over. With its margin it then needs 10 more, so
     * they begin at 100 and it preempts `large`. */
    scenario_audit(&s, "chronus:lease=10:refused=wait", "pack");
    CHECK_ENDS(&s, "190 60 245");
    scenario_free(&s);
}

/* `long` has 10 s left when `middle` arrives. With an overhead of 100 it works again from 300, so
 * at 290 it still has 810 left. Once it has outlived an estimate of 600, it is taken to need 1200
 * in all. */
TEST(best_effort_jobs_go_by_the_time_that_they_have_left_now)
{
    struct scenario s;
    scenario_of(&s, "1",
                "job_id,submit_time,num_gpus,duration,deadline,estimate\nlong,0,1,1000,,"
                "600\nmiddle,990,1,100,,100\n"
                "promised,9000,1,1,9999,1\n",
                NULL);
    scenario_audit(&s, "chronus", "pack");
    CHECK_ENDS(&s, "1000 1100 9001");
    scenario_audit(&s, "chronus:estimate=column", "pack");
    CHECK_ENDS(&s, "1100 1090 9001");
    scenario_free(&s);
    scenario_of(&s, "1",
                "job_id,submit_time,num_gpus,duration,deadline\nlong,0,1,1000,\nshort,190,1,10,\n"
                "middle,290,1,800,\npromised,9000,1,1,9999\n",
                NULL);
    s.config.overhead = 100 * SECOND;
    scenario_audit(&s, "chronus", "pack");
    CHECK_STARTS(&s, "0 190 290 9000");
    scenario_free(&s);
}

/* `quick` has no whole lease before its deadline, but can end within this one. `doomed` can never
 * be on time, and gets the GPU that falls idle only until the next lease. */
TEST(within_a_lease_chronus_preempts_only_for_a_job_that_then_ends_on_time)
{
    struct scenario s;
    scenario_of(&s, "1",
                "job_id,submit_time,num_gpus,duration,deadline\nlong,0,1,1000,\nshort,5,1,20,\n"
                "quick,10,1,20,40\ndoomed,15,1,80,20\n",
                NULL);
    scenario_audit(&s, "chronus:lease=100:refused=wait", "pack");
    CHECK_STARTS(&s, "0 100 10 30");
    CHECK_ENDS(&s, "1120 120 30 130");
    scenario_free(&s);
}

/* By deadline, x and y would both run first, and `long` could not end by 2020. All three are on
 * time if x and y take turns beside it. The integer program would be too large. */
TEST(chronus_accepts_jobs_that_the_order_of_deadlines_would_make_late)
{
    struct scenario s;
    scenario_of(&s, "2",
                "job_id,submit_time,num_gpus,duration,deadline\nx,0,1,50,100\ny,0,1,50,100\n"
                "long,1,1,2000,2020\n",
                NULL);
    scenario_audit(&s, "chronus:lease=5", "pack");
    for (size_t j = 0; j < s.jobs.count; j++)
        CHECK(s.outcomes[j].status == STATUS_DONE &&
              s.outcomes[j].end_time <= s.jobs.specs[j].deadline);
    scenario_free(&s);
}

/* b is beyond the window, and books the fast GPU from 200 on. It is done on the slow one by then.
 */
TEST(chronus_lets_a_job_that_is_booked_late_get_ahead_on_another_type)
{
    struct scenario s;
    scenario_of(&s, "fast:1,slow:1",
                "job_id,num_gpus,model,steps,deadline\na,1,m,200,100\nb,1,m,200,300\n",
                "model,gpu_type,steps_per_sec\nm,fast,2\nm,slow,1\n");
    scenario_audit(&s, "chronus:lease=10:window=0", "pack");
    CHECK_STARTS(&s, "0 0");
    CHECK_ENDS(&s, "100 200");
    scenario_free(&s);
}

/* b books the fast GPU from 200 on, and runs on the slow one. For c it is booked afresh from 210
 * on, and must then move: it has 1,790 steps left, at two a second. */
TEST(chronus_moves_a_job_to_its_type_when_a_term_begins)
{
    struct scenario s;
    scenario_of(&s, "fast:1,slow:1",
                "job_id,submit_time,num_gpus,model,steps,deadline,gpu_types\nx,0,1,m,20,10,fast\n"
                "y,0,1,m,20,20,fast\nb,1,1,m,1999,1200,\nc,30,1,m,360,250,fast\n",
                "model,gpu_type,steps_per_sec\nm,fast,2\nm,slow,1\n");
    scenario_audit(&s, "chronus:lease=10:window=1", "pack");
    CHECK_ENDS(&s, "10 20 1105 210");
    scenario_free(&s);
}

#define VALUED "job_id,submit_time,num_gpus,duration,deadline,value\n"

TEST(chronus_takes_the_more_valuable_of_two_that_cannot_both_be_met)
{
    struct scenario s;
    scenario_of(&s, "1", VALUED "cheap,0,1,100,100,1\ndear,0,1,100,100,5\nany,0,1,10,,\n", NULL);
    scenario_audit(&s, "chronus:lease=10", "pack");
    CHECK_ENDS(&s, "- 100 110");
    scenario_free(&s);
}

TEST(chronus_books_an_arrival_on_another_type_to_accept_one_more)
{
    struct scenario s;
    scenario_of(&s, "a:1,b:1",
                "job_id,num_gpus,duration,deadline,value,gpu_types\nany,1,100,100,5,\n"
                "only_a,1,100,100,1,a\n",
                NULL);
    scenario_audit(&s, "chronus:lease=10", "pack");
    CHECK_ENDS(&s, "100 100");
    scenario_free(&s);
}

/* No two can run at once. Together b and d are worth 22, and a alone 20. */
TEST(chronus_finds_the_most_valuable_set_of_seven_arrivals)
{
    struct scenario s;
    scenario_of(&s, "4",
                VALUED "a,0,3,279,402,20\nb,0,3,286,553,17\nc,0,4,239,469,6\nd,0,4,155,305,5\n"
                       "e,0,4,393,525,8\nf,0,4,217,487,7\ng,0,4,348,581,12\n",
                NULL);
    scenario_audit(&s, "chronus:lease=100", "pack");
    CHECK(s.outcomes[1].status == STATUS_DONE && s.outcomes[3].status == STATUS_DONE);
    scenario_free(&s);
}

/* With three of four GPUs booked, the last is priced above a job of the least value. */
TEST(oasis_keeps_scarce_gpus_for_a_job_that_pays)
{
    struct scenario s;
    scenario_of(&s, "4",
                VALUED "big,0,3,100,110,3000\ncheap,1,1,100,110,1\ndear,2,1,100,110,1000\n", NULL);
    s.config.round = SECOND;
    scenario_audit(&s, "oasis", "pack");
    CHECK(s.outcomes[0].status == STATUS_DONE && s.outcomes[2].status == STATUS_DONE);
    CHECK_EQUAL(s.outcomes[1].status, STATUS_REJECTED);
    scenario_free(&s);
}

/* b could start only at 20, and would be late. c needs a part of its last round. */
TEST(oasis_promises_only_what_starts_with_a_round)
{
    struct scenario s;
    scenario_of(&s, "1", VALUED "a,0,1,13,27,1\nb,0,1,13,27,1000\nc,100,1,25,127,1000\n", NULL);
    s.config.round = 10 * SECOND;
    s.options.decide_in_rounds = true;
    scenario_audit(&s, "oasis", "pack");
    CHECK_ENDS(&s, "13 - 125");
    scenario_free(&s);
}

/* First come would take the fast GPU, and lose a sixth there where the other loses eight ninths. */
TEST(flow_finds_the_cheapest_assignment_of_all_jobs_together)
{
    struct scenario s;
    scenario_of(
        &s, "fast:1,slow:1", "job_id,num_gpus,model,steps\na,1,even,10\nb,1,keen,900\n",
        "model,gpu_type,steps_per_sec\neven,slow,1\neven,fast,1.2\nkeen,slow,1\nkeen,fast,9\n");
    scenario_audit(&s, "flow", "pack");
    CHECK_ENDS(&s, "10 100");
    scenario_free(&s);
}

/* Each cluster has the GPUs for both jobs at once, and lacks something else. */
TEST(planners_know_cpus_memory_partitions_and_power)
{
    static const char *const planners[] = {"optimal", "lp-round", "search:evaluations=200"};
    static const struct {
        const char *cluster, *columns, *cells;
        double power_cap;
    } cases[] = {
        {"node,gpu_type,num_gpus,cpus\nn,x,4,8\n", "num_gpus,cpus", "1,5", 0},
        {"node,gpu_type,num_gpus,memory_gb\nn,x,4,32\n", "num_gpus,memory_gb", "2,20", 0},
        {"node,gpu_type,num_gpus,partition\nn,x,1,p\nm,y,3,q\n", "num_gpus,partition", "1,p", 0},
        {"node,gpu_type,num_gpus,watts,idle_watts\nn,x,4,300,0\n", "num_gpus,user", "1,u", 500},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct scenario s;
        char jobs[128];
        snprintf(jobs, sizeof jobs, "job_id,duration,%s\nlong,70,%s\nshort,20,%s\n",
                 cases[c].columns, cases[c].cells, cases[c].cells);
        scenario_of(&s, cases[c].cluster, jobs, NULL);
        scenario_rebind(&s, (struct workload_options){.power_cap = cases[c].power_cap});
        for (size_t p = 0; p < COUNT_OF(planners); p++) {
            scenario_audit(&s, planners[p], "pack");
            CHECK_ENDS(&s, "90 20");
        }
        CHECK(strstr(note_of(&s, "optimal"), "an average JCT of 55 s, which is optimal"));
        scenario_free(&s);
    }
}

TEST(optimal_claims_nothing_of_a_run_that_left_its_plan)
{
    const struct workload_options obstacles[] = {
        {.limits.path = "user,running_jobs\nu,1\n"},
        {.outages.path = "node,start_time,end_time\nn,5,6\n"},
    };
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        struct scenario s;
        scenario_of(&s, "node,gpu_type,num_gpus\nn,x,2\n",
                    "job_id,num_gpus,duration,user\nlong,1,70,u\nshort,1,20,u\n", NULL);
        CHECK(strstr(note_of(&s, "optimal"), "which is optimal"));
        scenario_rebind(&s, obstacles[i]);
        CHECK(strstr(note_of(&s, "optimal"), "nothing is proven"));
        scenario_free(&s);
    }
}
