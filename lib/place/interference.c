/* interference: greedy, and told the true slowdowns. It tries each node for the job's first worker,
 * puts each further task where the sum of all jobs' speeds is then highest, and keeps the best of
 * these. Speeds are the table's spread rates and the contention of model/interference.h. It is the
 * mark for the learned placer. */
#include "place/draft.h"
#include "place/pool_nodes.h"

struct greedy_placer {
    struct interference interference;
    uint64_t visit;
};

struct move {
    int candidate;
    bool server;
};

static void note_speeds(const struct draft *draft)
{
    for (int i = 0; i < draft->count; i++)
        list_for_each (link, &draft->interference->nodes[draft->candidates[i].node].tasks)
            node_tasks_at(link)->resident->noted =
                resident_speed(draft->interference, node_tasks_at(link)->resident);
}

/* The job's speed, less what its neighbours lose. */
static double gain(struct greedy_placer *self, const struct draft *draft)
{
    double sum = 0;
    self->visit++;
    for (const struct node_tasks *at = draft->resident->tasks; at; at = at->next)
        list_for_each (link, &self->interference.nodes[at->node].tasks) {
            struct resident_job *resident = node_tasks_at(link)->resident;
            if (resident->visit != self->visit)
                sum += resident_speed(&self->interference, resident) - resident->noted;
            resident->visit = self->visit;
        }
    return sum;
}

/* At a tie the fuller node wins, which keeps empty ones for gangs. */
static bool is_better(double gain, int32_t room, double best_gain, int32_t best_room)
{
    return gain > best_gain + 1e-9 || (gain > best_gain - 1e-9 && room < best_room);
}

static struct move best_move(struct greedy_placer *self, struct draft *draft)
{
    struct move best = {0, !draft->workers_left};
    double most = -INFINITY;
    for (int i = 0; i < draft->count; i++) {
        if (!best.server && !draft->candidates[i].room)
            continue;
        draft_task(draft, i, best.server, 1);
        double here = gain(self, draft);
        draft_task(draft, i, best.server, -1);
        if (is_better(here, draft->candidates[i].room, most,
                      draft->candidates[best.candidate].room)) {
            most = here;
            best.candidate = i;
        }
    }
    return best;
}

/* Drafts the whole job from that first node. With `keep` it stays drafted. */
static double try_from(struct greedy_placer *self, struct draft *draft, int first, bool keep)
{
    struct move moves[MAX_WORKERS + MAX_PARAM_SERVERS] = {{first, false}};
    int count = 1;
    draft_task(draft, first, false, 1);
    for (; draft->workers_left || draft->servers_left; count++) {
        moves[count] = best_move(self, draft);
        draft_task(draft, moves[count].candidate, moves[count].server, 1);
    }
    double result = gain(self, draft);
    while (!keep && count--)
        draft_task(draft, moves[count].candidate, moves[count].server, -1);
    return result;
}

static bool place(void *state, const struct place_request *request, struct placement *placement)
{
    struct greedy_placer *self = state;
    struct draft draft;
    if (!draft_open(&draft, &self->interference, request))
        return place_packed(request, placement);
    note_speeds(&draft);
    int best = 0;
    double most = -INFINITY;
    for (int i = 0; i < draft.count; i++) {
        double here = draft.candidates[i].room ? try_from(self, &draft, i, false) : NAN;
        if (is_better(here, draft.candidates[i].room, most, draft.candidates[best].room)) {
            most = here;
            best = i;
        }
    }
    try_from(self, &draft, best, true);
    draft_close(&draft, request, placement);
    return true;
}

static bool create(void *self, struct placer_setup *setup)
{
    return interference_init(self, setup->workload, setup->capacity->group_of, setup->arena) ||
           fail_memory(setup->diag);
}

const struct placer interference_placer = {
    .name = "interference",
    .summary = "where the sum of all jobs' speeds stays highest, told the true slowdowns",
    .state_bytes = sizeof(struct greedy_placer),
    .create = create,
    .place = place,
    .booked = interference_booked,
};
