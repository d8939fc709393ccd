/* Taking candidates greedily can pass over a job round after round. Choosing the candidates of
 * greatest total credit cannot, and that is a transportation problem: a choice is best when no
 * cycle of moves between the types and the waiting room gains. */
#include "policy/share/rounds.h"

#define COST_OF_A_MOVE 0.05f /* rounds of credit */
#define MOST_CYCLES 512

enum { MOST_PLACES = MAX_TYPES + 1 };

struct move {
    float gain;
    int32_t candidate; /* the job's new one, or its old if it is to wait; NO_CANDIDATE if no job
                          moves */
};

/* The places are the types and, last, the waiting room. */
struct graph {
    int places, waiting;
    struct move moves[MOST_PLACES * MOST_PLACES];
};

static struct move *move_between(struct graph *graph, int from, int to)
{
    return &graph->moves[from * graph->places + to];
}

static void consider(struct graph *graph, int from, int to, float gain, int32_t candidate)
{
    struct move *move = move_between(graph, from, to);
    if (gain > move->gain)
        *move = (struct move){gain, candidate};
}

/* A job that is ahead of its fraction runs only because nothing better would. */
static float credit_of(const struct candidate *candidate)
{
    return candidate->key > 0 ? candidate->key : 0;
}

static void find_moves(struct graph *graph, const struct rounds *rounds, int64_t need)
{
    for (int i = 0; i < graph->places * graph->places; i++)
        graph->moves[i] = (struct move){-INFINITY, NO_CANDIDATE};
    for (int k = 0; k < graph->waiting; k++) {
        consider(graph, graph->waiting, k, 0, NO_CANDIDATE);
        if (rounds->room[k] >= need)
            consider(graph, k, graph->waiting, 0, NO_CANDIDATE);
    }
    const struct candidate *items = rounds->candidates.items;
    for (int32_t i = FIRST_CANDIDATE; i < (int32_t)rounds->candidates.end && !items[i].pair; i++) {
        const struct candidate *candidate = &items[i];
        int32_t choice = candidate->member->choice;
        if (candidate->member->need != need)
            continue;
        if (choice == NO_CANDIDATE)
            consider(graph, graph->waiting, candidate->type, credit_of(candidate) - COST_OF_A_MOVE,
                     i);
        else if (choice == i)
            consider(graph, candidate->type, graph->waiting, -credit_of(candidate) - COST_OF_A_MOVE,
                     i);
        else if (!items[choice].pair)
            consider(graph, items[choice].type, candidate->type,
                     credit_of(candidate) - credit_of(&items[choice]) - COST_OF_A_MOVE, i);
    }
}

/* Bellman-Ford. Returns a place on a cycle that gains, which `before` traces, or -1. */
static int find_cycle(struct graph *graph, int *before)
{
    double best[MOST_PLACES] = {0};
    int changed = 0;
    for (int place = 0; place < MOST_PLACES; place++)
        before[place] = place;
    for (int pass = 0; pass < graph->places && changed >= 0; pass++) {
        changed = -1;
        for (int from = 0; from < graph->places; from++) {
            for (int to = 0; to < graph->places; to++) {
                double gain = best[from] + move_between(graph, from, to)->gain;
                if (gain > best[to] + 1e-3) {
                    best[to] = gain;
                    before[to] = from;
                    changed = to;
                }
            }
        }
    }
    for (int step = 0; changed >= 0 && step < graph->places; step++)
        changed = before[changed];
    return changed >= 0 && before[changed] != changed ? changed : -1;
}

static void make_move(struct rounds *rounds, struct graph *graph, int from, int to)
{
    int32_t candidate = move_between(graph, from, to)->candidate;
    if (candidate == NO_CANDIDATE)
        return;
    struct share_job *member = rounds->candidates.items[candidate].member;
    member->choice = to == graph->waiting ? NO_CANDIDATE : candidate;
    if (from != graph->waiting)
        rounds->room[from] += member->need;
    if (to != graph->waiting)
        rounds->room[to] -= member->need;
}

void swap_for_credit(struct rounds *rounds, int type_count, int64_t need)
{
    struct graph graph;
    graph.places = type_count + 1;
    graph.waiting = type_count;
    for (int cycles = 0; cycles < MOST_CYCLES; cycles++) {
        int before[MOST_PLACES];
        find_moves(&graph, rounds, need);
        int first = find_cycle(&graph, before), place = first;
        if (first < 0)
            return;
        do {
            make_move(rounds, &graph, before[place], place);
            place = before[place];
        } while (place != first);
    }
}
