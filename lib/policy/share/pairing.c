/* Turns the time that two classes spend together into pairs of jobs, so that each job of a class
 * gets the same part of it, from as few partners as that allows. */
#include "policy/share/credit_table.h"

#include <string.h>

static bool list_members(struct credit_table *credits)
{
    if (!array_reserve(credits->by_group, credits->member_capacity, credits->active_count) ||
        !array_reserve(credits->member_starts, credits->start_capacity, credits->group_count + 1))
        return false;
    uint32_t start = 0, *starts = credits->member_starts;
    starts[0] = 0;
    for (size_t c = 0; c < credits->group_count; c++) {
        starts[c + 1] = start;
        start += credits->groups[c]->count;
    }
    for (size_t i = 0; i < credits->active_count; i++) {
        struct share_job *member = credits->active_jobs[i];
        member->pair = NULL;
        credits->by_group[starts[member->group->position + 1]++] = member;
    }
    return true;
}

/* The pair takes over its part of the credit that each job has for time in pairs on the type. */
static bool add_pair(struct credit_table *credits, struct share_job *a, struct share_job *b,
                     int type, double fraction)
{
    if (!array_reserve(credits->pairs, credits->pair_capacity, credits->pair_count + 1))
        return false;
    struct job_pair pair = {{a, b}, type, .fraction = fraction};
    int slot = credits->type_count + type;
    for (int i = 0; i < 2; i++) {
        const struct share_job *member = pair.members[i];
        double part = fraction / member->group->slots[slot].fraction / 2;
        pair.due += part * time_due(member, slot);
        pair.received += part * member->accounts[slot].received;
    }
    credits->pairs[credits->pair_count++] = pair;
    return true;
}

/* Two by two; an odd number ends with three, who take turns. */
static bool pair_within(struct credit_table *credits, struct pairing pairing)
{
    struct share_job **members = credits->by_group + credits->member_starts[pairing.first];
    uint32_t count = credits->groups[pairing.first]->count, even = count % 2 ? count - 3 : count;
    double each = 2 * pairing.time / count;
    for (uint32_t i = 0; i < even; i += 2)
        if (!add_pair(credits, members[i], members[i + 1], pairing.type, each))
            return false;
    for (uint32_t i = even; i < count; i++)
        if (!add_pair(credits, members[i], members[i + 1 < count ? i + 1 : even], pairing.type,
                      each / 2))
            return false;
    return true;
}

/* Each class cuts the time into equal pieces; jobs pair for as long as their pieces overlap. */
static bool pair_between(struct credit_table *credits, struct pairing pairing)
{
    struct share_job **firsts = credits->by_group + credits->member_starts[pairing.first];
    struct share_job **seconds = credits->by_group + credits->member_starts[pairing.second];
    uint64_t m = credits->groups[pairing.first]->count, n = credits->groups[pairing.second]->count;
    for (uint64_t at = 0, end; at < m * n; at = end) {
        uint64_t i = at / n, j = at / m;
        end = (i + 1) * n < (j + 1) * m ? (i + 1) * n : (j + 1) * m;
        if (!add_pair(credits, firsts[i], seconds[j], pairing.type,
                      pairing.time * (double)(end - at) / (double)(m * n)))
            return false;
    }
    return true;
}

void set_pair_fractions(struct credit_table *credits, const struct solution *solution)
{
    int types = credits->type_count;
    for (size_t c = 0; c < credits->group_count; c++)
        for (int k = 0; k < types; k++)
            credits->groups[c]->slots[types + k].fraction = 0;
    for (size_t i = 0; i < 2 * solution->pairing_count; i++) {
        struct pairing pairing = solution->pairings[i / 2];
        struct job_group *group = credits->groups[i % 2 ? pairing.first : pairing.second];
        group->slots[types + pairing.type].fraction += pairing.time / group->count;
        group->time += pairing.time / group->count;
    }
}

bool form_pairs(struct credit_table *credits, const struct solution *solution)
{
    credits->pair_count = 0;
    bool formed = list_members(credits);
    for (size_t i = 0; formed && i < solution->pairing_count; i++) {
        struct pairing pairing = solution->pairings[i];
        formed = pairing.first == pairing.second ? pair_within(credits, pairing)
                                                 : pair_between(credits, pairing);
    }
    return formed;
}
