#include "model/step_plan.h"

#include <math.h>

double step_network_bytes(const struct step_plan *plan, enum group_kind kind, double per_domain)
{
    const struct collective *group = &plan->groups[kind];
    if (per_domain >= group->size)
        return 0;
    /* A ring or a pipeline leaves each domain once. All to all, every far member gets its part. */
    return kind == GROUP_EXPERT ? group->bytes * (group->size - per_domain) / (group->size - 1)
                                : group->bytes / per_domain;
}

static double collective_seconds(const struct step_plan *plan, enum group_kind kind,
                                 struct group_link link)
{
    const struct collective *group = &plan->groups[kind];
    double inside = group->bytes / plan->link_bytes_per_sec;
    if (link.per_domain >= group->size)
        return inside / plan->link_efficiency;
    /* The members of a ring share its traffic among their ports. A stage has only its own. */
    double bytes =
        kind == GROUP_PIPELINE ? group->bytes : step_network_bytes(plan, kind, link.per_domain);
    return fmax(inside, bytes / link.nic_bytes_per_sec) / plan->link_efficiency +
           group->messages * plan->latency_sec;
}

double step_seconds(const struct step_plan *plan, const struct group_link *links)
{
    double seconds = plan->compute_sec;
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++) {
        const struct collective *group = &plan->groups[kind];
        if (group->size == 1)
            continue;
        double own = collective_seconds(plan, kind, links[kind]);
        seconds += group->bubble_scale * fmax(group->exposed * own, own - group->overlap_sec);
    }
    return seconds;
}

void step_links(const struct step_plan *plan, double domain_gpus, double nic_bytes_per_sec,
                struct group_link *links)
{
    for (enum group_kind kind = 0; kind < GROUP_KINDS; kind++) {
        const struct collective *group = &plan->groups[kind];
        double members = fmin(fmax(floor(domain_gpus / group->stride), 1), group->size);
        links[kind] =
            (struct group_link){group->size / ceil(group->size / members), nic_bytes_per_sec};
    }
}
