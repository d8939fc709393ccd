/* What train-placer can teach. Each objective lives in `arena`, and borrows what it is given. */
#ifndef TRAIN_OBJECTIVES_H
#define TRAIN_OBJECTIVES_H

#include "trace/generate.h"
#include "train/trainer.h"

/* Placing jobs like the workload's. Speeds are observed in the simulator; or, given the timeline of
 * a run whose results the workload's jobs are, in that alone. It names the network's job types. */
struct objective_ops *placement_objective(struct trainer *trainer, const struct workload *workload,
                                          const struct table_source *timeline, struct arena *arena);

/* Choosing the next job, on short traces from the generator. */
struct objective_ops *order_objective(struct trainer *trainer, const struct generator *generator,
                                      const struct trace_options *options,
                                      struct trace_request request, struct arena *arena);

#endif
