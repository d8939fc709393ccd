/* The built-in throughput table. It has no rows: each rate is modelled when it is asked for. */
#ifndef MODEL_THROUGHPUTS_MODELLED_H
#define MODEL_THROUGHPUTS_MODELLED_H

#include "model/layout_search.h"
#include "model/model_catalog.h"
#include "model/throughput_row.h"

/* Rates on more GPUs are called extrapolated. */
#define CHECKED_GPUS 3072    /* the largest run that the step model was fitted to */
#define SMALL_MODEL_GPUS 256 /* for a model without a shape */

/* A small model alone on one GPU. Policies that pair jobs ask for these at every start. */
struct one_gpu_step {
    double steps_per_sec;
    struct small_usage usage;
};

/* A table's type k is catalog.gpus.items[k]. */
struct modelled_rates {
    struct model_catalog catalog; /* what the rates follow from */
    struct modelled_model {
        const struct model_shape *shape; /* NULL for a small model */
        const struct small_model *small; /* NULL for a model with a shape */
        struct one_gpu_step *on_one_gpu; /* of a small model, by type */
    } * models;                          /* by the table's model */
    size_t model_count;                  /* a corrected table may have further models */
    bool borrowed;                       /* from the table that this one corrects */
};

/* The built-in table with the user's GPU types and shapes. A source whose path is NULL is not
 * given. Free the table even if this fails. */
MUST_USE bool throughputs_built_in(struct throughputs *table, struct table_source gpu_specs,
                                   struct table_source models, struct diag *diag);

/* Whether the model's rates come from table->modelled. Rows, if it has any, go first. */
static inline bool throughputs_is_modelled(const struct throughputs *table, uint32_t model)
{
    return table->modelled && model < table->modelled->model_count &&
           table->first_rows[model] == table->first_rows[model + 1];
}

/* A model alone on its GPUs. */
struct modelled_step {
    double packed, spread; /* steps per second; 0 if it cannot run */
    struct step_plan plan; /* if it can */
    double least_bytes; /* if not: the memory that a shape needs; INFINITY if no layout divides */
};

/* What a step depends on beyond a rate_query. Zero is the best layout on the type's usual nodes. */
struct step_setup {
    struct parallel_layout layout; /* its open degrees are chosen */
    double domain_gpus;            /* in place of the type's own */
    double nic_bytes_per_sec;      /* in place of the type's own */
};

/* Models the step of a known model on a known type. */
void modelled_step(const struct modelled_rates *rates, struct rate_query query,
                   struct step_setup setup, struct modelled_step *step);
/* Whether the model's rate on so many GPUs is called extrapolated. */
bool modelled_is_extrapolated(const struct modelled_rates *rates, uint32_t model, double gpus);
/* As throughputs_rate, in the best layout and 16-bit precision. */
enum rate_basis modelled_rate(const struct modelled_rates *rates, struct rate_query query,
                              double *steps_per_sec);
/* As throughputs_beside. Only small models share, and only a single GPU. */
double modelled_beside(const struct modelled_rates *rates, struct rate_query query,
                       uint32_t partner);

/* Calls `take` with a row for each power of two of GPUs and for each partner, while it is true. */
MUST_USE bool modelled_rows(const struct modelled_rates *rates, uint32_t model, uint32_t type,
                            bool (*take)(void *context, struct throughput_row row), void *context);

#endif
