/* What train-placer can teach. Each lesson lives in `arena`, and borrows what it is given. */
#ifndef TRAIN_LESSONS_H
#define TRAIN_LESSONS_H

#include "trace/generate.h"
#include "train/trainer.h"

/* Placing jobs like the workload's. Speeds are observed in the simulator; or, given the timeline of
 * a run whose results the workload's jobs are, in that alone. It names the network's job types. */
struct lesson *placing_lesson(struct trainer *trainer, const struct workload *workload,
                              const struct table_source *timeline, struct arena *arena);

/* Choosing the next job, on short traces from the generator. */
struct lesson *ordering_lesson(struct trainer *trainer, const struct generator *generator,
                               const struct trace_options *options, struct trace_request request,
                               struct arena *arena);

#endif
