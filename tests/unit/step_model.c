/* The traffic of a modelled step, and the built-in table under dispatch's corrections. */
#include "../support/check.h"

#include "model/throughputs_modelled.h"

/* 8 replicas of 2 stages of 4 GPUs. A micro-batch has 4096 x 8192 x 2 bytes of activations. */
static struct training_run dense_run(enum run_setting fsdp)
{
    static const struct gpu_spec gpu = {.flops = {[PRECISION_FP32] = 5e14, [PRECISION_16] = 1e15},
                                        .memory_bytes_per_sec = 3e12,
                                        .watts = 700,
                                        .link_bytes_per_sec = 4e11,
                                        .nic_bytes_per_sec = 5e10,
                                        .domain_gpus = 8};
    return (struct training_run){.shape = {.params = 64e9,
                                           .active_params = 64e9,
                                           .layers = 80,
                                           .hidden = 8192,
                                           .seq_len = 4096,
                                           .global_batch = 80},
                                 .gpu = &gpu,
                                 .gpus = 64,
                                 .layout = {.tp = 4, .pp = 2, .cp = 1, .ep = 1},
                                 .micro_batch = 1,
                                 .vp = 1,
                                 .fsdp = fsdp,
                                 .recompute = SETTING_NO,
                                 .suite = NO_NAME};
}

static struct step_plan plan_of(struct training_run run)
{
    struct step_constants constants;
    struct step_plan plan;
    step_constants_assume(&constants);
    run_plan(&run, &constants, &plan);
    return plan;
}

TEST(each_collective_sends_the_bytes_of_its_textbook_formula)
{
    struct step_plan plan = plan_of(dense_run(SETTING_NO));
    double activations = 4096.0 * 8192 * 2, gradients = 64e9 / 8 * 2;
    /* An all-reduce among n sends 2 (n - 1) / n of its data. There are 10 micro-batches. */
    CHECK_NEAR(plan.groups[GROUP_TENSOR].bytes, 10 * 40 * 4 * activations * 2 * 3 / 4, 1);
    CHECK_NEAR(plan.groups[GROUP_PIPELINE].bytes, 10 * 2 * activations / 4, 1);
    CHECK_NEAR(plan.groups[GROUP_DATA].bytes, gradients * 2 * 7 / 8, 1);
    CHECK_NEAR(plan_of(dense_run(SETTING_YES)).groups[GROUP_DATA].bytes, 10 * gradients * 3 * 7 / 8,
               1);
    CHECK_EQUAL(plan.groups[GROUP_DATA].stride, 4);
    CHECK_EQUAL(plan.groups[GROUP_PIPELINE].stride, 32);
}

TEST(a_ring_shares_its_members_ports_and_hides_only_behind_arithmetic)
{
    struct step_plan plan = plan_of(dense_run(SETTING_NO));
    struct group_link links[GROUP_KINDS];
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
        plan.groups[kind] = (struct collective){.size = 1, .stride = 1};
    plan.groups[GROUP_DATA] = (struct collective){
        16, 2, .bytes = 8e9, .exposed = 0.25, .overlap_sec = 1, .bubble_scale = 1};
    plan.compute_sec = 1;
    plan.link_efficiency = 0.5;
    step_links(&plan, 8, 4e9, links); /* four members in a node: 8e9 / (4 x 4e9 x 0.5) = 1 s */
    CHECK_NEAR(step_seconds(&plan, links), 1.25, 1e-9);
    step_links(&plan, 2, 4e9, links); /* one member: 4 s, of which 1 is hidden */
    CHECK_NEAR(step_seconds(&plan, links), 4, 1e-9);
}

/* One stage, with 64e9 parameters in 64 experts of which a token uses 4. */
static struct step_plan mixture_plan(int32_t gpus, uint8_t tp, uint16_t ep)
{
    struct training_run run = dense_run(SETTING_NO);
    run.shape.active_params = 4e9;
    run.shape.experts = 64;
    run.shape.experts_per_token = 4;
    run.gpus = gpus;
    run.layout = (struct parallel_layout){.tp = tp, .pp = 1, .cp = 1, .ep = ep};
    return plan_of(run);
}

TEST(tokens_travel_to_all_gpus_that_hold_one_copy_of_the_experts)
{
    /* One copy fills 8 nodes, and a token's expert is on any of them. */
    struct step_plan plan = mixture_plan(64, 8, 8);
    struct group_link links[GROUP_KINDS];
    step_links(&plan, 8, 5e10, links);
    CHECK_EQUAL(plan.groups[GROUP_DATA].bytes, 0);
    CHECK_EQUAL(links[GROUP_EXPERT].per_domain, 1);
    CHECK_EQUAL(mixture_plan(64, 8, 64).groups[GROUP_EXPERT].stride, 1);
    /* 24 GPUs hold three copies on 8 each, and not one and a half on 16. */
    CHECK_NEAR(mixture_plan(24, 2, 8).groups[GROUP_DATA].bytes, 64e9 / 8 * 2 * 2 * 2 / 3, 1);
}

static double rate_of(const struct throughputs *table, const char *model, const char *type,
                      double gpus)
{
    double rate;
    throughputs_rate(table,
                     (struct rate_query){throughputs_model(table, model),
                                         throughputs_type(table, type), .gpus = gpus},
                     &rate);
    return rate;
}

TEST(a_measurement_scales_its_models_other_rates_and_no_other_models)
{
    struct diag diag = {0};
    struct cluster cluster;
    struct throughputs given, table;
    CHECK_OK(cluster_load(&cluster, "v100:4,h200:4", &diag), &diag);
    CHECK_OK(throughputs_load(&given, NULL, &diag), &diag);
    struct measured_rate rates[] = {
        {"resnet50", "v100", 1, .steps_per_sec = 4 * rate_of(&given, "resnet50", "v100", 1)},
        {"resnet50", "v100", 2, .steps_per_sec = 1 * rate_of(&given, "resnet50", "v100", 2)}};
    CHECK_OK(throughputs_corrected(&table, &given, rates, 2, &cluster, &diag), &diag);
    CHECK_NEAR(rate_of(&table, "resnet50", "v100", 1), rates[0].steps_per_sec, 1e-9);
    CHECK_NEAR(rate_of(&table, "resnet50", "h200", 4) / rate_of(&given, "resnet50", "h200", 4), 2,
               1e-9);
    CHECK_NEAR(rate_of(&table, "vgg16", "h200", 3) / rate_of(&given, "vgg16", "h200", 3), 1, 1e-9);
    throughputs_free(&table);
    throughputs_free(&given);
    cluster_free(&cluster);
}
