/* A models table: what is known of each model besides its speed. */
#ifndef MODEL_MODELS_H
#define MODEL_MODELS_H

#include "base/intern_table.h"
#include "table/reader.h"

struct model_facts {
    double size_mb, largest_tensor_mb; /* NaN if not given */
    double checkpoint_gb;              /* weights and optimizer state; NaN without a shape */
    usec checkpoint;                   /* the cost of one preemption; TIME_NONE if not given */
    /* The loss after a part p of the steps, from 1 to a floor of 0: 1 / (1 + loss_rate p), or with
     * `geometric` e^(-loss_rate p). NaN if not given. */
    double loss_rate;
    bool geometric;
    /* How heavily one worker loads its node's CPUs, PCIe and network, from 0; NaN if not given.
     */
    double intensity[3];
};

/* A zeroed table is empty. */
struct models {
    struct intern_table names;
    struct model_facts *facts; /* by name */
    size_t capacity;
    struct model_shape *shapes; /* by name: see model/model_shape.h */
    size_t shape_capacity;
};

/* A row changes the shape that `built_in`, which may be NULL, has for its model. */
MUST_USE bool models_read(struct models *models, struct table_source source,
                          const struct models *built_in, struct diag *diag);
void models_free(struct models *models);
/* The loss curves, intensities and shapes that are built in. */
MUST_USE bool models_built_in(struct models *models, struct diag *diag);
/* A curve or intensity that `models` lacks is the built-in one, else that of the built-in resnet50.
 * checkpoint_gb follows from a shape in either. Other facts stay unknown. Names match in any case.
 */
struct model_facts models_find(const struct models *models, const struct models *built_in,
                               const char *name);
/* The model's shape, by its name in any case; NULL if the table gives none. */
const struct model_shape *models_shape(const struct models *models, const char *name);

#endif
