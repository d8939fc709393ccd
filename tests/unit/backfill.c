/* Backfill on nodes, and the promise of conservative backfilling. */
#include "../support/scenario.h"

#include "base/random.h"
#include "policy/queue/backfill.h"

#include <stdio.h>

/* Both nodes are free at 90. Each job of the stream would hold one beyond that. */
TEST(small_jobs_of_another_partition_do_not_delay_the_reserved_job)
{
    static const char *const policies_with_backfill[] = {"backfill", "backfill:depth=all",
                                                         "fair-share:backfill=yes:share=0:size=0"};
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,partition\na,x,2,debug|batch\nb,x,2,debug|batch\n",
                "job_id,submit_time,num_gpus,duration,partition\nfirst,0,2,60,debug\n"
                "second,0,2,90,debug\nwide,5,4,10,batch\nfits,50,2,30,debug\ns1,55,2,60,debug\n"
                "s2,80,2,60,debug\ns3,85,2,60,debug\n",
                NULL);
    for (size_t i = 0; i < COUNT_OF(policies_with_backfill); i++) {
        scenario_audit(&s, policies_with_backfill[i], "pack");
        CHECK_STARTS(&s, "0 0 90 60 100 100 160");
    }
    scenario_free(&s);
}

/* Only `big` has the memory for the reserved job. pack would rather fill that node too. */
TEST(a_backfilled_job_goes_to_a_node_that_is_not_booked)
{
    struct scenario s;
    scenario_of(&s, "node,gpu_type,num_gpus,memory_gb\nbig,x,4,512\nsmall,x,4,64\n",
                "job_id,submit_time,num_gpus,duration,memory_gb\nruns,0,2,100,256\n"
                "reserved,1,4,50,512\nlong,2,1,1000,8\n",
                NULL);
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 100 2");
    scenario_free(&s);
}

TEST(a_job_over_its_limit_holds_no_reservation)
{
    struct scenario s;
    scenario_of(&s, "4",
                "job_id,submit_time,num_gpus,duration,user\nruns,0,1,100,a\nheld,1,4,10,a\n"
                "other,2,3,500,b\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){.limits.path = "user,running_jobs\na,1\n"});
    scenario_audit(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 502 2");
    scenario_audit(&s, "backfill:depth=all", "pack");
    CHECK_STARTS(&s, "0 502 2");
    scenario_free(&s);
}

enum { JOBS = 50, GPUS = 8, SPAN = 8000 };

/* Estimates are never too short. */
static void random_jobs(struct scenario *s, uint64_t seed, bool on_nodes)
{
    struct rng rng = rng_seeded(seed, 0);
    char jobs[4096] =
        "job_id,submit_time,duration,estimate,num_gpus,cpus,partition,nodes,span_types\n";
    for (uint32_t j = 0, time = 0; j < JOBS; j++, time += rng_below(&rng, 12)) {
        uint32_t duration = 1 + rng_below(&rng, 60), gpus = rng_below(&rng, GPUS);
        char *end = jobs + strlen(jobs);
        end += sprintf(end, "%u,%u,%u,%u,", j, time, duration, duration + rng_below(&rng, 60));
        if (!on_nodes)
            sprintf(end, "%u,,,,\n", gpus + 1);
        else if (gpus == GPUS - 1)
            sprintf(end, "0.%u,1,q,,\n", 2 + rng_below(&rng, 6));
        else
            sprintf(end, "%u,%u,%c,%s\n", gpus, (gpus ? gpus : 2) * rng_below(&rng, 4),
                    'p' + (int)rng_below(&rng, 2),
                    gpus != 1 && !rng_below(&rng, 3) ? "2,"
                    : j % 4 || gpus < 2              ? ","
                                                     : ",yes");
    }
    scenario_of(s,
                on_nodes ? "node,gpu_type,num_gpus,cpus,partition\na,x,4,12,p\nb,x,4,8,p|q\n"
                           "c,x,2,8,p|q\nd,y,4,12,q\n"
                         : "8",
                jobs, NULL);
    snprintf(s->label, sizeof s->label, "seed %d,", (int)seed);
}

/* Runs to the end, and checks that no job starts later than the policy first booked it. With
 * `oldest_only` that is asked only of a job once it is the oldest that waits. Returns how many
 * promises were checked. */
static int check_promises(struct scenario *s, const char *policy, const char *placer,
                          bool oldest_only)
{
    usec promised[JOBS] = {0}, seen[JOBS] = {0};
    struct sim *sim = scenario_start(s, policy, placer);
    int count = 0;
    for (enum sim_stop stop = SIM_DECISION; stop != SIM_END;) {
        CHECK(sim_steps(sim, TIME_NEVER, NULL, &stop));
        bool oldest = true;
        for (uint32_t j = 0; j < JOBS; j++) {
            struct job *job = sim_job(sim, j);
            usec start = job && !job->running ? waiter_of(job)->entry.backfill.booking.start : 0;
            if (start != seen[j] && start > sim_now(sim) && !promised[j] &&
                (oldest || !oldest_only))
                promised[j] = start;
            seen[j] = start;
            oldest &= s->jobs.specs[j].submit_time <= sim_now(sim) && (!job || job->running);
        }
    }
    scenario_finish(s, sim);
    scenario_check(s);
    for (uint32_t j = 0; j < JOBS; j++) {
        count += promised[j] > 0;
        if (promised[j] && s->outcomes[j].start_time > promised[j])
            FAIL("%s: job %u was booked for %g and starts at %g", policy, j,
                 to_seconds(promised[j]), to_seconds(s->outcomes[j].start_time));
    }
    return count;
}

TEST(no_job_starts_later_than_it_was_promised_on_nodes)
{
    static const char *const placers_tried[] = {"pack", "spread", "first-fit", "pack:strict=yes"};
    int easy = 0, conservative = 0;
    for (uint64_t seed = 0; seed < scenario_seeds(40); seed++) {
        struct scenario s;
        const char *placer = placers_tried[seed % COUNT_OF(placers_tried)];
        random_jobs(&s, seed, true);
        easy += check_promises(&s, "backfill", placer, true);
        conservative += check_promises(&s, "backfill:depth=all", placer, false);
        scenario_free(&s);
    }
    CHECK(easy > 100 && conservative > 500);
}

/* Estimates say nothing of the cost of a start, or of the wait for the next round. */
TEST(promises_allow_for_the_start_overhead_and_for_rounds)
{
    int checked = 0;
    for (uint64_t seed = 0; seed < scenario_seeds(12); seed++) {
        struct scenario s;
        random_jobs(&s, seed, seed % 2);
        s.config.start_overhead = seed % 3 ? 20 * SECOND : 0;
        s.options.decide_in_rounds = seed % 3 != 1;
        s.config.round = 25 * SECOND;
        checked += check_promises(&s, "backfill:estimate=exact", "pack", true);
        checked += check_promises(&s, "backfill:depth=all:estimate=exact", "pack", false);
        scenario_free(&s);
    }
    CHECK(checked > 300);
}

/* Conservative backfilling on an array of the GPUs in use in each second. */
struct plain_schedule {
    int used[SPAN];
    struct {
        int gpus, estimate, start;
    } jobs[JOBS];
};

static void plain_book(struct plain_schedule *plain, size_t j, int sign)
{
    for (int t = 0; t < plain->jobs[j].estimate; t++)
        plain->used[plain->jobs[j].start + t] += sign * plain->jobs[j].gpus;
}

static void plain_book_earliest(struct plain_schedule *plain, size_t j, int now)
{
    int start = now;
    for (int t = now; t < start + plain->jobs[j].estimate; t++)
        start = plain->used[t] + plain->jobs[j].gpus > GPUS ? t + 1 : start;
    plain->jobs[j].start = start;
    plain_book(plain, j, 1);
}

static void plain_conservative(struct plain_schedule *plain, const struct jobs *jobs)
{
    size_t arrived = 0;
    for (int now = 0, ended = 0; ended < JOBS; now++) {
        int before = ended;
        for (size_t j = 0; j < arrived; j++)
            if (plain->jobs[j].start + jobs->specs[j].duration / SECOND == now) {
                plain_book(plain, j, -1);
                ended++;
            }
        for (size_t j = 0; ended > before && j < arrived; j++)
            if (plain->jobs[j].start > now) {
                plain_book(plain, j, -1);
                plain_book_earliest(plain, j, now);
            }
        for (; arrived < JOBS && jobs->specs[arrived].submit_time == now * SECOND; arrived++) {
            plain->jobs[arrived].gpus = jobs->requests[jobs->specs[arrived].request].gpus;
            plain->jobs[arrived].estimate = (int)(jobs->specs[arrived].estimate / SECOND);
            plain_book_earliest(plain, arrived, now);
        }
    }
}

TEST(conservative_backfill_equals_a_plain_one)
{
    for (uint64_t seed = 0; seed < scenario_seeds(40); seed++) {
        struct scenario s;
        struct plain_schedule plain = {0};
        random_jobs(&s, seed, false);
        scenario_audit(&s, "backfill:depth=all", "pack");
        plain_conservative(&plain, &s.jobs);
        for (size_t j = 0; j < JOBS; j++)
            CHECK_EQUAL(s.outcomes[j].start_time, plain.jobs[j].start * SECOND);
        scenario_free(&s);
    }
}

/* `late` runs 50 s beyond its estimate. The others keep their order behind it. */
TEST(conservative_backfill_keeps_its_order_when_an_estimate_is_too_short)
{
    struct scenario s;
    scenario_of(&s, "2",
                "job_id,submit_time,num_gpus,duration,estimate\nlate,0,1,100,50\nwide,1,2,10,10\n"
                "next,2,2,10,10\nlong,3,1,500,500\n",
                NULL);
    scenario_audit(&s, "backfill:depth=all", "pack");
    CHECK_STARTS(&s, "0 100 110 120");
    scenario_free(&s);
}

/* Two GPUs are idle, but on different nodes, so the placer refuses `head` after its reservation. */
TEST(a_reserved_job_that_seems_to_fit_is_within_the_scan)
{
    struct scenario s;
    scenario_of(&s, "x:2x4",
                "job_id,submit_time,num_gpus,duration\na,0,3,100\nb,0,3,100\nhead,1,2,10\n"
                "c,2,4,10\nd,2,4,10\ne,2,4,10\n",
                NULL);
    scenario_audit(&s, "fair-share:backfill=yes:share=0:age=0:size=0:scan=2", "pack:strict=yes");
    CHECK_STARTS(&s, "0 0 100 100 110 110");
    scenario_free(&s);
}

/* `wide` is booked for 1000. With its restart time `slow` would end after that, but `quick`, which
 * has more work, would not. */
TEST(a_job_that_starts_too_slowly_rules_out_no_job_that_starts_quickly)
{
    struct scenario s;
    scenario_of(&s, "x:2",
                "job_id,submit_time,num_gpus,duration,model\nfirst,0,1,999,small\n"
                "wide,1,2,100,small\nslow,2,1,800,big\nquick,2,1,900,small\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){
                            .models.path = "model,checkpoint_seconds\nbig,500\nsmall,1\n"});
    s.config.start_overhead = AS_RESTART;
    scenario_run(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 1000 1101 2");
    scenario_free(&s);
}

/* Both of the last jobs take 1,500 s, but `hopeful` is believed to take half of that. */
TEST(a_job_that_is_believed_to_be_faster_than_it_is_is_backfilled)
{
    struct scenario s;
    scenario_of(&s, "x:2",
                "job_id,submit_time,num_gpus,model,steps\nfirst,0,1,a,1000\nwide,1,2,a,200\n"
                "plain,2,1,a,1500\nhopeful,2,1,b,1500\n",
                "model,gpu_type,num_gpus,steps_per_sec\na,x,1,1\na,x,2,2\nb,x,1,1\n");
    scenario_rebind(&s, (struct workload_options){.estimated.path =
                                                      "model,gpu_type,num_gpus,steps_per_sec\n"
                                                      "a,x,1,1\na,x,2,2\nb,x,1,2\n"});
    scenario_run(&s, "backfill", "pack");
    CHECK_STARTS(&s, "0 1502 1602 2");
    scenario_free(&s);
}

/* Under hived, the start of one fraction makes room for an earlier one that has a reservation. */
TEST(a_job_with_a_reservation_is_not_also_backfilled)
{
    struct scenario s;
    scenario_random(&s, 462, WITH_FRACTIONS | WITH_OUTAGES);
    scenario_audit(&s, "backfill:depth=3", "hived");
    scenario_free(&s);
}

/* The limit keeps `limited` off type a, so it waits for b and `free` may have a. */
TEST(no_type_is_reserved_that_a_limit_forbids)
{
    static const char *const policies_with_backfill[] = {"backfill", "backfill:depth=all",
                                                         "fair-share:backfill=yes:share=0:size=0"};
    struct scenario s;
    scenario_of(&s, "a:4@1,b:4@1",
                "job_id,submit_time,num_gpus,duration,user,gpu_types\n"
                "fill,0,4,1000,w,b\nlimited,10,4,100,u,\nfree,20,4,100,v,\n",
                NULL);
    for (int spans = 0; spans < 2; spans++) {
        scenario_rebind(&s, (struct workload_options){.limits.path = "user,gpu_type,gpus\nu,a,2\n",
                                                      .span_types = spans});
        for (size_t i = 0; i < COUNT_OF(policies_with_backfill); i++) {
            scenario_audit(&s, policies_with_backfill[i], "pack");
            CHECK_STARTS(&s, "0 1000 20");
        }
        scenario_audit(&s, "fifo:skip=yes", "pack");
        CHECK_STARTS(&s, "0 1000 20");
    }
    scenario_free(&s);
}
