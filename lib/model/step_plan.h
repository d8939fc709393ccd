/* One training step of a job on one GPU type, reduced to what its placement can change: the time of
 * its arithmetic, and the traffic of each kind of collective. All of it is modelled. */
#ifndef MODEL_STEP_PLAN_H
#define MODEL_STEP_PLAN_H

#include "model/layout.h"

#include <stdbool.h>

/* The kinds of group in which GPUs exchange data. */
enum group_kind {
    GROUP_TENSOR,   /* all-reduces of activations, in every layer */
    GROUP_CONTEXT,  /* keys and values, passed round a ring */
    GROUP_EXPERT,   /* tokens to their experts and back, all to all */
    GROUP_DATA,     /* gradients, and the weights if they are sharded */
    GROUP_PIPELINE, /* activations, from each stage to the next */
    GROUP_KINDS,
};

/* The groups of one kind. With the job's GPUs ranked node after node, a group is `size` ranks that
 * are `stride` apart: rank r is member (r / stride) % size of its group. */
struct collective {
    int32_t size;        /* 1 if the job has no such groups */
    int32_t stride;      /* at least 1 */
    double bytes;        /* that each GPU sends in a step */
    double messages;     /* exchanges in a step, each of which waits for the network's latency */
    double exposed;      /* the share of its time that always delays the step */
    double overlap_sec;  /* the most of its time that arithmetic can hide */
    double bubble_scale; /* the step's delay for each second exposed: above 1 in a pipeline */
};

struct step_plan {
    struct parallel_layout layout;         /* with every degree filled in */
    struct collective groups[GROUP_KINDS]; /* by kind */
    double compute_sec;                    /* the step if communication were free */
    double packed_sec;                     /* the step at step_links: the profile's packed speed */
    double link_bytes_per_sec;             /* a GPU's own link within its domain, one way */
    double nic_bytes_per_sec;              /* a GPU's usual network port, one way */
    double link_efficiency;                /* the share of either that a collective reaches */
    double latency_sec;                    /* of one exchange across the network */
    int32_t domain_gpus;                   /* the GPUs in the type's usual NVLink domain */
    int flaws; /* of its layout: 0, or more if it is short of memory or grows the batch */
};

/* Where the slowest group of a kind lies. */
struct group_link {
    double per_domain;        /* its members in one NVLink domain, from 1 to the group's size */
    double nic_bytes_per_sec; /* the line rate that each GPU gets out of its domain; above 0 */
};

/* The seconds of a step. `links` is by kind. */
double step_seconds(const struct step_plan *plan, const struct group_link *links);

/* The bytes of one kind that the average GPU sends out of its domain in a step. */
double step_network_bytes(const struct step_plan *plan, enum group_kind kind, double per_domain);

/* Sets `links`, by kind, for ranks that fill domains of `domain_gpus` one after the other. A group
 * counts as evenly divided among its domains, as in model/route.h. */
void step_links(const struct step_plan *plan, double domain_gpus, double nic_bytes_per_sec,
                struct group_link *links);

#endif
