/* The built-in models that train by data parallelism alone, such as ResNet and BERT. A step of one
 * is one batch on one GPU, so n GPUs make n steps at a time. */
#ifndef MODEL_SMALL_MODELS_H
#define MODEL_SMALL_MODELS_H

#include "model/step_model.h"

struct small_model {
    double params;      /* all of its parameters */
    double trained;     /* those that training changes */
    double macs;        /* multiply-adds of a batch's forward pass */
    double activations; /* layer outputs for a batch */
    double layers;      /* those with weights, which the host launches one by one */
    double images;      /* in a batch; 0 for text */
    bool sharded;       /* whether the GPUs divide the optimizer's state */
};

struct small_models {
    struct intern_table names; /* in the order of share/small_models.csv */
    struct small_model *items; /* by name */
    size_t capacity;           /* of `items` */
};

/* Loads share/small_models.csv. Free the models even if this fails. */
MUST_USE bool small_models_built_in(struct small_models *models, struct diag *diag);
/* Frees the models. */
void small_models_free(struct small_models *models);

/* How a small model is run. */
struct small_run {
    const struct gpu_spec *gpu;             /* the type of all its GPUs */
    int32_t gpus;                           /* at least 1 */
    enum precision precision;               /* as asked for */
    const struct step_constants *constants; /* of arithmetic and links */
};

/* Sets the plan of one batch on each GPU. False if the model does not fit in memory. */
bool small_model_plan(const struct small_model *model, struct small_run run,
                      struct step_plan *plan);

/* What a step on one GPU takes of it. */
struct small_usage {
    double memory_bytes;
    double busy_sec, idle_sec; /* the GPU works, or waits for the host */
};
struct small_usage small_model_usage(const struct small_model *model, struct small_run run);
/* The model's steps per second on one GPU beside `partner`; 0 if the two do not fit. */
double small_model_beside(const struct small_usage *model, const struct small_usage *partner,
                          const struct gpu_spec *gpu);

#endif
