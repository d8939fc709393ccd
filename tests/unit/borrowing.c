/* How priority splits borrowed GPUs, and how guaranteed jobs take them back. */
#include "../support/scenario.h"

#include <stdio.h>

#define ENTITIES "entity,quota_gpus,weight,borrow_gpus,lend_gpus\n"

/* A team submits 32 jobs of 1,000 s at once. */
struct team {
    const char *entity;
    int submit_time, gpus;
};

static void run_teams(struct scenario *s, const char *cluster, const char *options,
                      const char *entities, const struct team *teams)
{
    char jobs[8192] = "job_id,submit_time,num_gpus,duration,cpus,entity\n";
    for (int t = 0; teams[t].entity; t++)
        for (int j = 0; j < 32; j++)
            sprintf(jobs + strlen(jobs), "%d-%d,%d,%d,1000,1,%s\n", t, j, teams[t].submit_time,
                    teams[t].gpus, teams[t].entity);
    scenario_of(s, cluster, jobs, NULL);
    scenario_rebind(s, (struct workload_options){.entities = {.path = entities}});
    scenario_audit(s, scenario_text(s, "priority%s", options), "pack");
}

/* By team, the GPUs of the jobs that ran from its arrival to their end without a stop. */
static const char *steady_gpus(struct scenario *s)
{
    const char *text = "";
    for (size_t first = 0; first < s->jobs.count; first += 32) {
        int gpus = 0;
        for (size_t j = first; j < first + 32; j++)
            if (s->outcomes[j].end_time == s->jobs.specs[j].submit_time + 1000 * SECOND)
                gpus += s->jobs.requests[s->jobs.specs[j].request].gpus;
        text = scenario_text(s, "%s%s%d", text, first ? " " : "", gpus);
    }
    return text;
}

static void check_split(const char *options, const char *entities, const struct team *teams,
                        const char *expected)
{
    /* The second cluster counts the jobs' CPUs, which makes nodes matter. */
    static const char *const clusters[] = {
        "32", "node,gpu_type,num_gpus,cpus\na,gpu,8,8\nb,gpu,8,8\nc,gpu,8,8\nd,gpu,8,8\n"};
    for (size_t c = 0; c < COUNT_OF(clusters); c++) {
        struct scenario s;
        run_teams(&s, clusters[c], options, entities, teams);
        CHECK_TEXT(steady_gpus(&s), expected);
        scenario_free(&s);
    }
}

#define TEAMS(...) ((const struct team[]){__VA_ARGS__, {0}})

/* Each team has 4 GPUs of its own, and 24 are left to borrow. */
TEST(borrowed_gpus_are_split_by_weight_whoever_came_first)
{
    for (int late = 0; late <= 10; late += 10) {
        const struct team *teams = TEAMS({"a", 0, 1}, {"b", late, 1});
        check_split(":borrow=yes", ENTITIES "a,4,,,\nb,4,,,\n", teams, "16 16");
        check_split(":borrow=yes", ENTITIES "a,4,3,,\nb,4,1,,\n", teams, "22 10");
        check_split(":borrow=yes", ENTITIES "a,4,1,,\nb,4,3,,\n", teams, "10 22");
        check_split(":borrow=yes:entity_quota=4:weights=a/3", NULL, teams, "22 10");
    }
}

TEST(gangs_get_their_part_too)
{
    check_split(":borrow=yes", ENTITIES "a,4,,,\nb,4,,,\n", TEAMS({"a", 0, 1}, {"b", 10, 4}),
                "16 16");
    check_split(":borrow=yes", ENTITIES "a,4,,,\nb,4,,,\n", TEAMS({"a", 0, 4}, {"b", 10, 1}),
                "16 16");
}

/* x and y borrow 16 each, and x's teams divide theirs 3 to 1. */
TEST(the_split_goes_down_the_entity_tree)
{
    for (int late = 0; late <= 10; late += 10)
        check_split(":borrow=yes", ENTITIES "x/a,0,3,,\nx/b,0,1,,\ny/c,0,,,\n",
                    TEAMS({"x/a", 0, 1}, {"y/c", late, 1}, {"x/b", 2 * late, 1}), "12 16 4");
}

/* x's idle team leaves a 8 GPUs of x's own, and the 8 that nobody owns are halved. */
TEST(an_entity_borrows_only_what_it_holds_beyond_its_own_quota)
{
    check_split(":borrow=yes", ENTITIES "x,16,,,\nx/a,8,,,\nx/idle,8,,,\nc,8,,,\n",
                TEAMS({"c", 0, 1}, {"x/a", 10, 1}), "12 20");
}

TEST(the_split_keeps_to_borrowing_and_lending_limits)
{
    const struct team *teams = TEAMS({"a", 0, 1}, {"b", 10, 1});
    check_split(":borrow=yes", ENTITIES "a,4,,,\nb,4,,2,\n", teams, "26 6");
    check_split("", ENTITIES "a,4,,8,\nb,4,,,\n", teams, "12 4");
    /* The idle team keeps 8 of its 24. */
    check_split(":borrow=yes", ENTITIES "a,4,,,\nb,4,,,\nidle,24,,,16\n", teams, "12 12");
    /* Their parent may hold 20, although the cluster has room. */
    check_split(":borrow=yes", ENTITIES "x,20,,0,\nx/a,4,,,\nx/b,4,,,\n",
                TEAMS({"x/a", 0, 1}, {"x/b", 10, 1}), "10 10");
}

/* The parent's limit is held on the k80s, and the guaranteed job wants an idle v100. */
TEST(a_guaranteed_job_reclaims_its_quota_from_another_type)
{
    struct scenario s;
    scenario_of(&s, "k80:2,v100:2",
                "job_id,submit_time,num_gpus,duration,entity,gpu_types\n"
                "own,0,1,100,x/a,k80\nborrowed,0,1,100,x/a,k80\nlate,10,1,5,x/b,v100\n",
                NULL);
    scenario_rebind(&s, (struct workload_options){
                            .entities = {.path = ENTITIES "x,2,,0,\nx/a,1,,,\nx/b,1,,,\n"}});
    scenario_audit(&s, "priority:borrow=yes", "pack");
    CHECK_ENDS(&s, "100 105 15");
    scenario_free(&s);
}

/* Of 3 GPUs, one team must have 2. Taking one back would only swap the roles. */
TEST(no_borrower_is_preempted_for_a_split_that_is_no_fairer)
{
    struct scenario s;
    run_teams(&s, "3", ":borrow=yes:entity_quota=0", NULL, TEAMS({"a", 0, 1}, {"b", 10, 1}));
    CHECK_TEXT(steady_gpus(&s), "2 1");
    scenario_free(&s);
}

/* Once y borrows type b, team e2 has 8 GPUs, and x may take the 4 of type a. */
TEST(a_borrower_reclaims_as_soon_as_a_siblings_share_has_grown)
{
    struct scenario s;
    scenario_of(&s, "a:4@1,b:4@1",
                "job_id,submit_time,num_gpus,duration,entity,gpu_types\n"
                "first,0,4,5000,e2,a\nx,10,4,100,e1,a\ny,20,4,5000,e2,b\n",
                NULL);
    scenario_audit(&s, "priority:borrow=yes:entity_quota=1", "pack");
    CHECK_STARTS(&s, "0 20 20");
    scenario_free(&s);
}

/* Beside the heavy host g2 does 3 steps a second, and from 1,000 s on the slow GPU 5. g1 does 9
 * beside the light host, and stays. */
TEST(a_guest_moves_although_another_of_its_kind_would_not_gain)
{
    struct scenario s;
    scenario_of(&s, "fast:2,slow:1",
                "job_id,submit_time,num_gpus,model,steps,duration,class,gpu_types\n"
                "h1,0,1,light,1000000,,guaranteed,\nh2,0,1,heavy,1000000,,guaranteed,\n"
                "other,0,1,,,1000,guaranteed,slow\ng1,400,1,g,90000,,low,\ng2,500,1,g,6500,,low,\n",
                "model,gpu_type,partner,steps_per_sec\ng,fast,,10\ng,slow,,5\nlight,fast,,"
                "10\nheavy,fast,,10\n"
                "g,fast,light,9.5\nlight,fast,g,9.5\ng,fast,heavy,6.5\nheavy,fast,g,6.5\n");
    scenario_audit(&s, "antman", "pack");
    CHECK_ENDS(&s, "100000 100000 1000 10400 2000");
    scenario_free(&s);
}
