#include "policy/share/roster.h"

#include <stdlib.h>
#include <string.h>

#define CROWD 16

struct cohort_key {
    double weight;
    uint32_t profile, group;
};

static struct cohort_key key_of(const struct job *job, uint32_t group)
{
    return (struct cohort_key){job->spec->weight, job->profile->id, group};
}

bool roster_has_cohort(const struct roster *roster, const struct job *job, uint32_t group)
{
    struct cohort_key key = key_of(job, group);
    uint32_t name = intern_find(&roster->keys, &key, sizeof key);
    return name != NO_NAME && roster->named[name];
}

static struct cohort *new_cohort(struct roster *roster, struct job *job, uint32_t group,
                                 uint32_t name)
{
    if (!array_reserve(roster->cohorts, roster->cohort_capacity, roster->cohort_count + 1))
        return NULL;
    struct cohort *cohort = roster->free_cohorts;
    size_t bytes = sizeof *cohort + roster->slot_count * sizeof *cohort->slots;
    struct timers reserve = {0};
    if (cohort) {
        roster->free_cohorts = cohort->next_free;
        reserve = cohort->reserve;
        memset(cohort, 0, bytes);
    } else {
        cohort = arena_alloc(roster->arena, 1, bytes);
        if (!cohort)
            return NULL;
    }
    *cohort = (struct cohort){.profile = job->profile,
                              .weight = job->spec->weight,
                              .group = group,
                              .name = name,
                              .position = (uint32_t)roster->cohort_count,
                              .first_rank = job->submit_order,
                              .job = name == NO_NAME ? job : NULL,
                              .reserve = reserve};
    return roster->cohorts[roster->cohort_count++] = cohort;
}

static struct cohort *cohort_for(struct roster *roster, struct job *job, uint32_t group)
{
    if (group == UINT32_MAX)
        return new_cohort(roster, job, group, NO_NAME);
    size_t known = roster->keys.count;
    if (!array_reserve(roster->named, roster->named_capacity, known + 1))
        return NULL;
    struct cohort_key key = key_of(job, group);
    uint32_t name = intern(&roster->keys, &key, sizeof key);
    if (name == NO_NAME)
        return NULL;
    if (name == known || !roster->named[name])
        roster->named[name] = new_cohort(roster, job, group, name);
    return roster->named[name];
}

static bool bench_add(struct roster *roster, struct seat *seat)
{
    if (!array_reserve(roster->bench, roster->bench_capacity, roster->bench_count + 1))
        return false;
    seat->bench_position = (uint32_t)roster->bench_count;
    roster->bench[roster->bench_count++] = seat;
    return true;
}

bool roster_join(struct roster *roster, struct job *job, uint32_t group)
{
    struct seat *seat = seat_of(job);
    seat->accounts = roster->free_accounts;
    if (seat->accounts)
        memcpy(&roster->free_accounts, seat->accounts, sizeof roster->free_accounts);
    else
        seat->accounts = arena_array(roster->arena, struct account, roster->slot_count);
    seat->cohort = cohort_for(roster, job, group);
    if (!seat->accounts || !seat->cohort)
        return false;
    for (int slot = 0; slot < roster->slot_count; slot++)
        seat->accounts[slot] = (struct account){seat->cohort->slots[slot].due, 0};
    seat->need = (int64_t)job->profile->demand.gpus * job->profile->demand.share;
    seat->slot = NO_SLOT;
    seat->cohort->count++;
    roster->seat_count++;
    return bench_add(roster, seat);
}

static void end_duos(struct roster *roster, struct seat *seat, usec now)
{
    struct duo *duo = seat->duo;
    if (duo)
        roster_charge_to(roster, duo->seats[duo->seats[0] == seat], duo->type, NULL, now);
    for (duo = roster->duos; duo != roster->duos + roster->duo_count; duo++)
        if (duo->seats[0] == seat || duo->seats[1] == seat)
            duo->seats[0] = duo->seats[1] = NULL;
}

void roster_leave(struct roster *roster, struct job *job, usec now)
{
    struct seat *seat = seat_of(job);
    if (roster->duo_count)
        end_duos(roster, seat, now);
    roster->bench[seat->bench_position] = NULL;
    roster->seat_count--;
    memcpy(seat->accounts, &roster->free_accounts, sizeof roster->free_accounts);
    roster->free_accounts = seat->accounts;

    struct cohort *cohort = seat->cohort;
    if (--cohort->count)
        return;
    if (cohort->name != NO_NAME)
        roster->named[cohort->name] = NULL;
    struct cohort *last = roster->cohorts[--roster->cohort_count];
    last->position = cohort->position;
    roster->cohorts[last->position] = last;
    cohort->next_free = roster->free_cohorts;
    roster->free_cohorts = cohort;
}

void roster_free(struct roster *roster)
{
    for (size_t c = 0; c < roster->cohort_count; c++)
        timers_free(&roster->cohorts[c]->reserve);
    for (struct cohort *cohort = roster->free_cohorts; cohort; cohort = cohort->next_free)
        timers_free(&cohort->reserve);
    intern_table_free(&roster->keys);
    mem_free(roster->cohorts);
    mem_free(roster->named);
    mem_free(roster->bench);
    mem_free(roster->duos);
    mem_free(roster->members);
    mem_free(roster->member_starts);
}

static void charge(struct seat *seat, double time)
{
    if (seat->slot != NO_SLOT)
        seat->accounts[seat->slot].received += time;
    if (seat->duo)
        seat->duo->received += time / 2;
}

/* The next settling will charge the new slot for all the time since the last, so the part that has
 * passed is moved to the old slot now. */
void roster_charge_to(const struct roster *roster, struct seat *seat, int slot, struct duo *duo,
                      usec now)
{
    double passed = (double)(now - roster->settled);
    charge(seat, passed);
    seat->slot = slot;
    seat->duo = duo;
    charge(seat, -passed);
}

void roster_settle(struct roster *roster, usec now)
{
    double passed = (double)(now - roster->settled);
    roster->settled = now;
    for (size_t c = 0; c < roster->cohort_count; c++) {
        struct cohort_slot *slots = roster->cohorts[c]->slots;
        for (int slot = 0; slot < roster->slot_count; slot++)
            slots[slot].due += slots[slot].fraction * passed;
    }
    for (size_t i = 0; i < roster->duo_count; i++)
        roster->duos[i].due += roster->duos[i].fraction * passed;
    uint32_t kept = 0;
    for (size_t i = 0; i < roster->bench_count; i++) {
        struct seat *seat = roster->bench[i];
        if (!seat)
            continue;
        charge(seat, passed);
        seat->bench_position = kept;
        roster->bench[kept++] = seat;
    }
    roster->bench_count = kept;
}

bool roster_adopt(struct roster *roster, const struct solution *solution)
{
    const double *alone = solution->alone;
    for (size_t c = 0; c < roster->cohort_count; c++, alone += roster->type_count) {
        struct cohort *cohort = roster->cohorts[c];
        cohort->support = 0;
        cohort->time = 0;
        for (int k = 0; k < roster->type_count; k++) {
            cohort->slots[k].fraction = alone[k];
            cohort->time += alone[k];
            cohort->support |= (type_set)(alone[k] > 0) << k;
        }
    }
    return !roster->pairs || duos_form(roster, solution);
}

/* One more than run at once, on average. */
static size_t quota(const struct cohort *cohort)
{
    return 2 + (size_t)(cohort->count * cohort->time);
}

static bool retire(struct roster *roster, struct seat *seat)
{
    struct timers *reserve = &seat->cohort->reserve;
    if (!timers_reserve(reserve, reserve->count + 1))
        return false;
    double served = 0;
    for (int slot = 0; slot < roster->slot_count; slot++)
        served += seat->accounts[slot].joined + seat->accounts[slot].received;
    timers_set(reserve, &seat->turn, usec_round(served));
    roster->reserve_count++;
    return true;
}

bool roster_call_up(struct roster *roster, struct cohort *cohort)
{
    struct seat *seat = first_in_reserve(cohort);
    timers_set(&cohort->reserve, &seat->turn, TIME_NEVER);
    roster->reserve_count--;
    return bench_add(roster, seat);
}

bool roster_rotate(struct roster *roster)
{
    bool any = roster->reserve_count;
    for (size_t c = 0; !roster->pairs && c < roster->cohort_count; c++) {
        struct cohort *cohort = roster->cohorts[c];
        cohort->crowded = cohort->count > CROWD && cohort->count > CROWD + 3 * quota(cohort);
        any |= cohort->crowded;
    }
    if (!any)
        return true;
    size_t count = roster->bench_count;
    roster->bench_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct seat *seat = roster->bench[i];
        bool stays = !seat->cohort->crowded || job_of_state(seat)->running;
        if (!(stays ? bench_add(roster, seat) : retire(roster, seat)))
            return false;
    }
    for (size_t c = 0; c < roster->cohort_count; c++) {
        struct cohort *cohort = roster->cohorts[c];
        size_t wanted = cohort->crowded ? quota(cohort) : SIZE_MAX;
        for (; wanted && cohort->reserve.count; wanted--)
            if (!roster_call_up(roster, cohort))
                return false;
    }
    return true;
}
