#include "model/step_model.h"

#include <math.h>

#define KEPT_NUMBERS 17  /* activations kept for each element of a layer's input (Korthikanti) */
#define VOCABULARY 65536 /* for the memory of the logits */
#define KEY_SHARE 0.25   /* the width of keys and values against `hidden`, with grouped queries */
#define WEIGHT_TRAFFIC                                                                             \
    12 /* bytes a micro-batch: two reads of a weight, an update of its gradient */
#define RUNTIME_BYTES (2 * BYTES_PER_GB)
/* The shares of their bandwidth that a collective and a pipeline keep, at worst, when they are not
 * aligned with the network (He et al., Arnold, NeurIPS 2025). */
#define UNALIGNED_COLLECTIVE 0.83
#define UNALIGNED_PIPELINE 0.3

/* What the fullest GPU has of the run. */
struct gpu_part {
    enum precision precision; /* of its matrix products */
    double number_bytes;      /* of an activation */
    double layers;            /* of its stage */
    double tokens;            /* of a micro-batch, before tensor parallelism divides them */
    double elements;          /* of a layer's input for a micro-batch, after that */
    double micro_batches;     /* in a step; the last takes as long even if it is not full */
    double shared_params;     /* its parameters outside experts */
    double expert_params;     /* and those of its experts */
    int32_t expert_split;     /* the GPUs of a tensor group that divide an expert's matrices */
    double shared_copies;     /* the GPUs that have the same shared parameters */
    double expert_copies;     /* and the same experts */
};

static struct gpu_part part_of(const struct training_run *run)
{
    const struct model_shape *shape = &run->shape;
    struct parallel_layout layout = run->layout;
    struct gpu_part part = {.precision = gpu_precision(run->gpu, layout.precision),
                            .layers = ceil(shape->layers / layout.pp),
                            .tokens = run->micro_batch * shape->seq_len / layout.cp};
    part.number_bytes = part.precision == PRECISION_FP32 ? 4 : 2;
    part.elements = part.tokens * shape->hidden / layout.tp;
    part.micro_batches = ceil(shape->global_batch / run_replicas(run) / run->micro_batch);
    double in_experts =
        shape->experts > 0
            ? fmin(shape->params, (shape->params - shape->active_params) /
                                      (1 - shape->experts_per_token / shape->experts))
            : 0;
    double stage = part.layers / shape->layers, stage_gpus = (double)run->gpus / layout.pp;
    part.expert_split = layout.tp;
    while (layout.tp % part.expert_split || run->gpus / layout.pp / layout.ep % part.expert_split)
        part.expert_split--;
    double expert_shards = (double)layout.ep * part.expert_split;
    part.shared_params = (shape->params - in_experts) * stage / layout.tp;
    part.expert_params = in_experts * stage / expert_shards;
    part.shared_copies = stage_gpus / layout.tp;
    part.expert_copies = stage_gpus / expert_shards;
    return part;
}

/* The parameters whose optimizer state the GPU holds. Replicas always divide that state. */
static double own_params(const struct gpu_part *part)
{
    return part->shared_params / part->shared_copies + part->expert_params / part->expert_copies;
}

struct memory_need run_memory(const struct training_run *run)
{
    struct gpu_part part = part_of(run);
    double pp = run->layout.pp, params = part.shared_params + part.expert_params;
    double held = run->fsdp == SETTING_YES ? own_params(&part) : params;
    double gathered = (params - held) / part.layers * 2 * part.number_bytes; /* two layers */
    double optimizer = (STATE_BYTES - 2 * part.number_bytes) * own_params(&part);
    /* The first stage keeps a micro-batch for each stage, and more if they interleave. */
    double in_flight = fmin(part.micro_batches, run->vp > 1 ? pp + (pp - 1) / run->vp : pp);
    double numbers = run->recompute == SETTING_YES ? part.layers * in_flight + KEPT_NUMBERS
                                                   : part.layers * in_flight * KEPT_NUMBERS;
    double activations = numbers * part.elements * part.number_bytes;
    double logits = part.tokens * VOCABULARY * 4 / run->layout.tp;
    double narrow_weight = part.precision > PRECISION_16 ? 1 : part.number_bytes;
    return (struct memory_need){.usual = held * (part.number_bytes + 4) + gathered + optimizer +
                                         activations + logits + RUNTIME_BYTES,
                                .least = held * narrow_weight +
                                         own_params(&part) * part.number_bytes + optimizer +
                                         activations / 2};
}

/* The peak and the power limit each bound the rate, and near both it is lower still. */
static double limited_seconds(const struct gpu_spec *gpu, enum precision precision,
                              double picojoules, const struct step_constants *constants)
{
    double joules = picojoules * 1e-12;
    if (precision == PRECISION_FP32)
        joules /= constants->of[STEP_HALVED_ENERGY];
    for (enum precision wider = PRECISION_16; wider < precision; wider++)
        joules *= constants->of[STEP_HALVED_ENERGY];
    double by_peak = 1 / gpu->flops[precision], by_power = joules / gpu->watts;
    return sqrt(by_peak * by_peak + by_power * by_power);
}

double operation_seconds(const struct gpu_spec *gpu, enum precision precision,
                         const struct step_constants *constants)
{
    return limited_seconds(gpu, precision, constants->of[STEP_PICOJOULES], constants);
}

double slowest_of(int32_t gpus, const struct step_constants *constants)
{
    return 1 + constants->of[STEP_JITTER] * sqrt(2 * log(gpus));
}

/* Rings along the rows and then the columns of a square. */
double ring_exchanges(double size)
{
    return 2 * (sqrt(size) - 1);
}

/* A token attends to half of the sequence on average. */
static double attention_operations(const struct model_shape *shape)
{
    return 6 * shape->layers * shape->hidden * shape->seq_len;
}

double run_mfu(const struct training_run *run, double step_sec)
{
    const struct model_shape *shape = &run->shape;
    double per_token = 6 * shape->active_params + attention_operations(shape);
    double peak = run->gpu->flops[gpu_precision(run->gpu, run->layout.precision)];
    return per_token * shape->seq_len * shape->global_batch / (step_sec * run->gpus * peak);
}

/* A forward pass is a third of the work. */
static double passes(const struct training_run *run)
{
    return run->recompute == SETTING_YES ? 4.0 / 3 : 1;
}

static double kernel_factor(const struct training_run *run, const struct step_constants *constants)
{
    return step_suite_factors(constants, run->suite).of[SUITE_KERNELS];
}

/* Attention stays 16-bit at the least. Its backward pass costs 2.5 forward ones. */
static double attention_seconds(const struct training_run *run, const struct gpu_part *part,
                                const struct step_constants *constants)
{
    enum precision precision = part->precision < PRECISION_16 ? part->precision : PRECISION_16;
    double operations = attention_operations(&run->shape) * part->layers / run->shape.layers *
                        part->tokens / run->layout.tp *
                        (run->recompute == SETTING_YES ? 4.5 / 3.5 : 1);
    double picojoules = constants->of[STEP_ATTENTION_PICOJOULES] * kernel_factor(run, constants);
    return operations *
           limited_seconds(run->gpu, gpu_precision(run->gpu, precision), picojoules, constants);
}

static double micro_batch_seconds(const struct training_run *run, const struct gpu_part *part,
                                  const struct step_constants *constants)
{
    const struct model_shape *shape = &run->shape;
    const double *constant = constants->of;
    double tokens = part->tokens / run->layout.tp, stage = part->layers / shape->layers;
    double products = 6 * shape->active_params * stage * tokens * passes(run) *
                      operation_seconds(run->gpu, part->precision, constants);
    double per_element =
        constant[STEP_ACTIVATION_BYTES] + constant[STEP_ROUTING_BYTES] * shape->experts_per_token;
    double bytes = per_element * part->elements * part->layers * passes(run) +
                   constant[STEP_OUTPUT_BYTES] * tokens * stage;
    bytes *= part->number_bytes / 2 * kernel_factor(run, constants);
    bytes += WEIGHT_TRAFFIC * (part->shared_params + part->expert_params);
    double idle = constant[STEP_LAUNCH_SEC] + (shape->experts > 0 ? constant[STEP_ROUTING_SEC] : 0);
    return products + attention_seconds(run, part, constants) +
           bytes / run->gpu->memory_bytes_per_sec + idle * part->layers * passes(run);
}

static double others_share(double size)
{
    return (size - 1) / size;
}

/* The collectives of every layer and micro-batch. `busy` is a step's arithmetic. */
static void add_layer_groups(const struct training_run *run, const struct gpu_part *part,
                             const struct step_constants *constants, double busy,
                             struct collective *groups)
{
    int32_t tp = run->layout.tp, cp = run->layout.cp, ep = run->layout.ep, pp = run->layout.pp;
    double exposed = constants->of[STEP_EXPOSED];
    double layers = part->layers * part->micro_batches, bytes = part->elements * part->number_bytes;
    double directions = run->recompute == SETTING_YES ? 3 : 2; /* forward, backward, forward */
    /* Each direction all-reduces twice, and an all-reduce is a reduce-scatter and an all-gather. */
    double rings = layers * directions * 4;
    groups[GROUP_TENSOR] = (struct collective){
        tp, 1, rings * bytes * (tp - 1), rings * ring_exchanges(tp), exposed, busy, 1};
    /* The backward pass sends keys and values, and their gradients. */
    double hops = layers * (directions + 1) * (cp - 1);
    groups[GROUP_CONTEXT] = (struct collective){
        cp,   tp,      hops * 2 * KEY_SHARE * bytes,
        hops, exposed, attention_seconds(run, part, constants) * part->micro_batches,
        1};
    double trips = layers * directions * 2;
    groups[GROUP_EXPERT] =
        (struct collective){ep,
                            part->expert_split,
                            trips * bytes * run->shape.experts_per_token * others_share(ep),
                            trips,
                            constants->of[STEP_EXPERT_EXPOSED],
                            busy,
                            1};
    double sends = pp > 1 ? 2 * run->vp * part->micro_batches : 0;
    groups[GROUP_PIPELINE] =
        (struct collective){pp, run->gpus / pp, sends * bytes, sends, exposed, busy, 1};
}

/* Sharded weights are gathered twice and their gradients scattered, in each micro-batch. Otherwise
 * a step scatters the gradients and gathers the new weights, beside its last and first passes. */
static struct collective data_group(const struct training_run *run, const struct gpu_part *part,
                                    const struct step_constants *constants, double busy)
{
    bool sharded = run->fsdp == SETTING_YES;
    double rings = sharded ? 3 * part->micro_batches : 2;
    double params = part->shared_params * others_share(part->shared_copies) +
                    part->expert_params * others_share(part->expert_copies);
    double beside = sharded ? 1 : fmin(1, run->layout.pp / part->micro_batches);
    return (struct collective){.size = (int32_t)part->shared_copies,
                               .stride = run->layout.tp,
                               .bytes = rings * params * part->number_bytes,
                               .messages =
                                   rings * part->layers * ring_exchanges(part->shared_copies),
                               .exposed = constants->of[STEP_EXPOSED],
                               .overlap_sec = busy * beside,
                               .bubble_scale = 1};
}

/* The factor by which filling and draining the pipeline lengthens a step. A micro-batch visits the
 * stages one after the other however they interleave, so fewer micro-batches than stages leave gaps
 * in every round. */
static double pipeline_bubble(const struct training_run *run, double micro_batches)
{
    double pp = run->layout.pp;
    return (fmax(micro_batches, pp) + (fmin(micro_batches, pp) - 1) / run->vp) / micro_batches;
}

void run_plan(const struct training_run *run, const struct step_constants *constants,
              struct step_plan *plan)
{
    struct gpu_part part = part_of(run);
    double busy = micro_batch_seconds(run, &part, constants) * part.micro_batches;
    double bubble = pipeline_bubble(run, part.micro_batches);
    double update = 2 * STATE_BYTES * own_params(&part) / run->gpu->memory_bytes_per_sec;
    *plan = plan_begin(run->gpu, constants);
    plan->layout = run->layout;
    plan->compute_sec = (busy * bubble + update) * slowest_of(run->gpus, constants);
    add_layer_groups(run, &part, constants, busy, plan->groups);
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
        plan->groups[kind].bubble_scale = bubble;
    plan->groups[GROUP_DATA] = data_group(run, &part, constants, busy);
    /* With more replicas than the batch can feed, a larger batch counts for more than a step. */
    double batches =
        fmax(1, (double)run->micro_batch * run_replicas(run) / run->shape.global_batch);
    plan_finish(plan, constants->of[STEP_SLOWDOWN] *
                          step_suite_factors(constants, run->suite).of[SUITE_SLOWDOWN] / batches);
}

struct step_plan plan_begin(const struct gpu_spec *gpu, const struct step_constants *constants)
{
    struct step_plan plan = {.layout = {.tp = 1, .pp = 1, .cp = 1, .ep = 1},
                             .link_bytes_per_sec = gpu->link_bytes_per_sec,
                             .nic_bytes_per_sec = gpu->nic_bytes_per_sec,
                             .link_efficiency = constants->of[STEP_LINK_EFFICIENCY],
                             .latency_sec = constants->of[STEP_LATENCY_SEC],
                             .domain_gpus = gpu->domain_gpus};
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
        plan.groups[kind] = (struct collective){.size = 1, .stride = 1, .bubble_scale = 1};
    return plan;
}

void plan_finish(struct step_plan *plan, double factor)
{
    struct group_link links[GROUP_KINDS];
    plan->compute_sec *= factor;
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
        plan->groups[kind].bubble_scale *= factor;
    step_links(plan, plan->domain_gpus, plan->nic_bytes_per_sec, links);
    plan->packed_sec = step_seconds(plan, links);
}

/* One node's GPUs are on two nodes instead. That cuts a group which filled more than half of the
 * node, and leaves the groups that cross the network unaligned. */
double plan_spread_seconds(const struct step_plan *plan)
{
    struct group_link links[GROUP_KINDS];
    double gpus = 1;
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++)
        gpus = fmax(gpus, (double)plan->groups[kind].size * plan->groups[kind].stride);
    step_links(plan, plan->domain_gpus, plan->nic_bytes_per_sec, links);
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++) {
        double size = plan->groups[kind].size, span = size * plan->groups[kind].stride;
        if (links[kind].per_domain < size)
            links[kind].nic_bytes_per_sec *=
                kind == GROUP_PIPELINE ? UNALIGNED_PIPELINE : UNALIGNED_COLLECTIVE;
        else if (plan->domain_gpus <= NODE_GPUS && 2 * span > fmin(gpus, plan->domain_gpus))
            links[kind].per_domain = ceil(size / 2);
    }
    return step_seconds(plan, links);
}
