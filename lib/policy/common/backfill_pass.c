/* A running job that is overdue is expected to end at once. Its booking has expired, and only the
 * scheduler still knows that its GPUs are taken. So reservations begin a microsecond from now. */
#include "policy/common/backfill_pass.h"

#include "policy/room_bounds.h"

/* All of it holds only in the pass whose number it bears. */
struct backfill_partition {
    uint64_t pass;
    size_t reservations;
    /* The profile cannot tell when a placer will refuse. So the placer itself is asked whether the
     * first job with a reservation would still run at its time. */
    const struct backfill_job *first;
    struct backfill_partition *next_guarded;
};

bool backfill_init(struct backfill_pass *pass, const struct policy_setup *setup)
{
    const struct cluster *cluster = setup->workload->cluster;
    *pass = (struct backfill_pass){.number = 1,
                                   .sched = setup->sched,
                                   .profile = sched_availability(setup->sched),
                                   .cluster = cluster,
                                   .diag = setup->diag,
                                   .round = setup->rounds_only ? setup->round : 0,
                                   .aware = setup->aware,
                                   .placer_has_bound = sched_placer_has_bound(setup->sched)};
    runtime_init(&pass->runtime, setup->spec, setup->workload, setup->seed, setup->diag);
    pass->partitions =
        arena_array(setup->arena, struct backfill_partition, cluster->partitions.count + 2);
    return (pass->partitions && !pass->profile->failed) || fail_memory(setup->diag);
}

void backfill_free(struct backfill_pass *pass)
{
    runtime_free(&pass->runtime);
}

static void enter(struct backfill_pass *pass, struct backfill_job *state, int sign)
{
    availability_book(pass->profile, &state->booking, sign);
    state->booked = sign > 0;
    backfill_forget_windows(&pass->filter);
}

static void enter_run(struct backfill_pass *pass, struct backfill_job *state, int sign)
{
    enter(pass, state, sign);
    if (!pass->by_node)
        return;
    if (sign < 0) {
        tree_remove(&pass->running, &state->by_end);
        return;
    }
    state->by_end = (struct tree_node){.key = state->booking.end, .id = state->job->submit_order};
    tree_insert(&pass->running, &state->by_end);
}

/* Brings the profile to the present. When it has turned to nodes, it has lost the running jobs. */
static void catch_up(struct backfill_pass *pass)
{
    availability_advance(pass->profile, sched_now(pass->sched));
    if (pass->by_node == pass->profile->by_node)
        return;
    pass->by_node = true;
    pass->reservations = 0;
    for (struct job *job = NULL; (job = sched_next_running(pass->sched, job));) {
        struct backfill_job *state = (void *)((char *)job_state(job) + pass->state_offset);
        sched_booking_of(pass->sched, job, &state->booking);
        enter_run(pass, state, 1);
    }
}

void backfill_arrived(struct backfill_pass *pass, struct backfill_job *state, struct job *job)
{
    pass->state_offset = (size_t)((char *)state - (char *)job_state(job));
    state->job = job;
    state->work = runtime_left(&pass->runtime, job->spec, job->work_left);
    state->start_delay = job->first_start == TIME_NONE ? sched_start_delay(pass->sched, job) : 0;
}

bool backfill_completed(struct backfill_pass *pass, struct backfill_job *state, bool evicted)
{
    if (pass->by_node == pass->profile->by_node) {
        availability_advance(pass->profile, sched_now(pass->sched));
        enter_run(pass, state, -1);
    }
    /* By node, a job may have run elsewhere than it was booked. */
    pass->has_slack |= pass->by_node || state->booking.end > sched_now(pass->sched);
    booking_free(pass->profile, &state->booking);
    return evicted || runtime_learn(&pass->runtime, state->job->spec) || fail_memory(pass->diag);
}

/* From the job's start until another can have its GPUs. */
static usec run_time(const struct backfill_pass *pass, const struct backfill_job *state,
                     double speed)
{
    usec time =
        usec_min(usec_max(usec_round(state->work / speed), 1), MAX_SPAN) + state->start_delay;
    return usec_min(pass->round ? (time + pass->round - 1) / pass->round * pass->round : time,
                    MAX_SPAN);
}

/* The jobs that run in advance reservations count as one more partition. */
static struct backfill_partition *partition_of(const struct backfill_pass *pass,
                                               const struct job *job)
{
    if (sched_confinement(pass->sched, job).reservation != NO_NAME)
        return &pass->partitions[pass->cluster->partitions.count + 1];
    return &pass->partitions[(uint32_t)(job->profile->demand.partition + 1)];
}

size_t backfill_reservations(const struct backfill_pass *pass, const struct job *job)
{
    const struct backfill_partition *partition = partition_of(pass, job);
    return partition->pass == pass->number ? partition->reservations : 0;
}

static struct availability_query query_for(const struct backfill_pass *pass, const struct job *job,
                                           int type, usec length)
{
    struct availability_query query =
        availability_query_of(job->spec, job->profile, type, sched_now(pass->sched), length);
    if (pass->profile->workload->reservations.count)
        query.stated_time = sched_stated_time(pass->sched, job, type);
    return query;
}

static double most_work_on(struct backfill_pass *pass, const struct job *job, int type,
                           usec start_delay)
{
    const struct demand *demand = &job->profile->demand;
    /* A MIG slice may be a little smaller than the fraction that it serves. */
    if (type != NO_TYPE && sched_free_share_for(pass->sched, job, type) <
                               (demand->share < WHOLE_GPU ? 1 : demand_share(demand)))
        return -1;
    if (!pass->reservations)
        return INFINITY;
    struct availability_query query = query_for(pass, job, type, 0);
    query.types |= profile_span_with(job->profile, type);
    usec window = availability_free_until(pass->profile, &query) - query.from;
    return work_within(window > 0 ? usec_max(1, window - start_delay) : window,
                       backfill_sure_speed(pass, job->profile, type));
}

double backfill_most_work(struct backfill_pass *pass, const struct job *job)
{
    catch_up(pass);
    double most = job->profile->demand.gpus ? -1 : most_work_on(pass, job, NO_TYPE, 0);
    for (type_set rest = job->profile->demand.types; rest; rest &= rest - 1)
        most = fmax(most, most_work_on(pass, job, lowest_bit(rest), 0));
    return most;
}

bool backfill_has_room(const struct backfill_pass *pass, const struct job *job)
{
    for (type_set rest = job->profile->demand.types; rest; rest &= rest - 1)
        if (sched_fits(pass->sched, job, lowest_bit(rest)))
            return true;
    return !job->profile->demand.gpus && sched_fits(pass->sched, job, NO_TYPE);
}

/* When the placer will first have room for the job, as the running ones end; TIME_NEVER if not by
 * `limit`. With `only_then` it is asked just once, for that time. */
static usec will_run(const struct backfill_pass *pass, const struct job *job, usec limit,
                     bool only_then)
{
    usec time = sched_now(pass->sched), found = TIME_NEVER;
    struct tree_node *next = tree_next(pass->running, NULL);
    struct backfill_job *supposed = NULL;
    while (found == TIME_NEVER && next && next->key <= limit) {
        time = only_then ? limit : usec_max(time + 1, next->key);
        for (; next && next->key <= time; next = tree_next(pass->running, next)) {
            struct backfill_job *state = container_of(next, struct backfill_job, by_end);
            sched_suppose_ended(pass->sched, state->job, true);
            state->next_supposed = supposed;
            supposed = state;
        }
        found = backfill_has_room(pass, job) ? time : TIME_NEVER;
    }
    for (; supposed; supposed = supposed->next_supposed)
        sched_suppose_ended(pass->sched, supposed->job, false);
    return found;
}

/* Whether a job that is staged, and not yet among the running, makes the placer refuse another. */
static bool delays_guarded(const struct backfill_pass *pass, usec end)
{
    for (const struct backfill_partition *at = pass->guarded; at; at = at->next_guarded) {
        usec start = at->first->booking.start;
        if (at->first->booked && !sched_staged(at->first->job) && end > start &&
            will_run(pass, at->first->job, start, true) == TIME_NEVER)
            return true;
    }
    return false;
}

/* The job is staged. It stays so unless it is in the way. */
static bool confirm(struct backfill_pass *pass, struct backfill_job *state)
{
    struct job *job = state->job;
    struct booking *booking = &state->booking;
    sched_booking_of(pass->sched, job, booking);
    booking->start = sched_now(pass->sched);
    booking->end = booking->start +
                   run_time(pass, state, backfill_sure_speed(pass, job->profile, booking->type));
    if (pass->by_node && pass->reservations &&
        (!availability_holds(pass->profile, booking) || delays_guarded(pass, booking->end))) {
        sched_release(pass->sched, job);
        booking_free(pass->profile, booking);
        return false;
    }
    enter_run(pass, state, 1);
    state->next = pass->started;
    pass->started = state;
    return true;
}

struct unbooked_room {
    struct availability *profile;
    struct availability_query query;
};

static int32_t room_unbooked(void *context, uint32_t node, uint32_t gpu_group)
{
    struct unbooked_room *room = context;
    return availability_room(room->profile, &room->query, node, gpu_group);
}

/* The job is staged where the placer likes. If that is booked, the placer chooses again. */
static bool confirm_on_type(struct backfill_pass *pass, struct backfill_job *state, int type)
{
    struct job *job = state->job;
    if (confirm(pass, state))
        return true;
    struct unbooked_room room = {
        pass->profile,
        query_for(pass, job, type,
                  run_time(pass, state, backfill_sure_speed(pass, job->profile, type)))};
    return sched_assign_where(pass->sched, job, type, room_unbooked, &room) && confirm(pass, state);
}

enum backfill_result backfill_start(struct backfill_pass *pass, struct backfill_job *state)
{
    struct job *job = state->job;
    catch_up(pass);
    if (!job->profile->demand.gpus) {
        if (!sched_assign(pass->sched, job, NO_TYPE))
            return BACKFILL_NO_ROOM;
        return confirm_on_type(pass, state, NO_TYPE) ? BACKFILL_STARTED : BACKFILL_IN_THE_WAY;
    }
    enum backfill_result result = BACKFILL_NO_ROOM;
    for (int next = 0; next < job->profile->type_count;) {
        type_set types = next_speed_tier(job->profile, &next);
        for (type_set rest = pass->by_node ? 0 : types; rest; rest &= rest - 1) {
            double most = most_work_on(pass, job, lowest_bit(rest), state->start_delay);
            if (state->work > most)
                types &= ~type_bit(lowest_bit(rest));
            if (state->work > most && most >= 0)
                result = BACKFILL_IN_THE_WAY;
        }
        while (sched_assign_any(pass->sched, job, types)) {
            int type = sched_staged_type(job);
            types &= ~type_bit(type);
            if (confirm_on_type(pass, state, type))
                return BACKFILL_STARTED;
            result = BACKFILL_IN_THE_WAY;
        }
    }
    return result;
}

/* The types that the job's limits keep it off, so that a reservation there would be in vain. */
static type_set forbidden_types(const struct backfill_pass *pass, const struct job *job)
{
    type_set types = job->quotas ? job->profile->demand.types : 0;
    type_set allowed = types ? sched_allowed_types(pass->sched, job) : 0;
    for (type_set rest = allowed; rest; rest &= rest - 1)
        if (!sched_refusing_account(pass->sched, job, lowest_bit(rest)))
            types &= ~type_bit(lowest_bit(rest));
    return types;
}

/* Finds the earliest start from `from` on, and of the types that have it the fastest. */
static bool find_start(struct backfill_pass *pass, struct backfill_job *state, usec from)
{
    const struct job *job = state->job;
    usec earliest = TIME_NEVER;
    type_set forbidden = forbidden_types(pass, job);
    for (int i = 0; i < (job->profile->demand.gpus ? job->profile->type_count : 1); i++) {
        int type = job->profile->demand.gpus ? job->profile->fastest_first[i] : NO_TYPE;
        if (type != NO_TYPE && forbidden & type_bit(type))
            continue;
        struct availability_query query = query_for(
            pass, job, type, run_time(pass, state, backfill_sure_speed(pass, job->profile, type)));
        query.from = from;
        query.before = earliest;
        query.packed = pass->by_node && sched_placer_may_refuse(pass->sched, job);
        /* The placer picks a fraction's GPU when it starts, so only a whole one is a promise. */
        query.whole_gpu = pass->keep_reservations;
        query.spare_idle = !pass->keep_reservations;
        if (availability_find(pass->profile, &query, &state->booking))
            earliest = state->booking.start;
        /* A job that could wait for one type spans only as the placer sees fit: no promise. */
        type_set others = profile_span_with(job->profile, type) & ~forbidden;
        if (!(others & ~query.types) || query.packed || pass->keep_reservations)
            continue;
        query.types |= others;
        query.before = earliest;
        if (availability_find(pass->profile, &query, &state->booking))
            earliest = state->booking.start;
    }
    return earliest < TIME_NEVER;
}

void backfill_reserve(struct backfill_pass *pass, struct backfill_job *state)
{
    const struct job *job = state->job;
    struct backfill_partition *partition = partition_of(pass, job);
    if (!sched_within_limits(pass->sched, job) ||
        (!pass->keep_reservations && sched_awaits_reservation(pass->sched, job)))
        return;
    catch_up(pass);
    if (partition->pass != pass->number)
        *partition = (struct backfill_partition){.pass = pass->number};
    usec placed = !partition->reservations++ && pass->by_node &&
                          sched_placer_may_refuse(pass->sched, job) && !backfill_has_room(pass, job)
                      ? will_run(pass, job, TIME_NEVER, false)
                      : TIME_NEVER;
    if (!find_start(pass, state, placed < TIME_NEVER ? placed : sched_now(pass->sched) + 1))
        return;
    enter(pass, state, 1);
    pass->reservations++;
    if (placed < TIME_NEVER) {
        partition->first = state;
        partition->next_guarded = pass->guarded;
        pass->guarded = partition;
    }
    if (pass->keep_reservations)
        return;
    state->next = pass->reserved;
    pass->reserved = state;
}

/* A reservation that was only counted went with the profile that counted. */
static bool is_in_profile(const struct backfill_pass *pass, const struct backfill_job *state)
{
    return pass->by_node == (state->booking.part_count > 0);
}

void backfill_unreserve(struct backfill_pass *pass, struct backfill_job *state)
{
    catch_up(pass);
    if (state->booked && is_in_profile(pass, state)) {
        enter(pass, state, -1);
        pass->reservations--;
    }
    state->booked = false;
    booking_free(pass->profile, &state->booking);
}

bool backfill_reservation_holds(struct backfill_pass *pass, struct backfill_job *state)
{
    catch_up(pass);
    if (!state->booked || !is_in_profile(pass, state))
        return !state->booked;
    enter(pass, state, -1);
    bool holds = availability_holds(pass->profile, &state->booking);
    enter(pass, state, 1);
    return holds;
}

/* Now that their nodes are known, so are the speeds of the jobs that started. */
bool backfill_applied(struct backfill_pass *pass)
{
    backfill_filter_end_pass(pass);
    for (struct backfill_job *state = pass->reserved; state; state = state->next)
        backfill_unreserve(pass, state);
    for (struct backfill_job *state = pass->started; state; state = state->next) {
        const struct job *job = state->job;
        usec end = pass->aware && job->speed > 0 ? job->started + run_time(pass, state, job->speed)
                                                 : state->booking.end;
        if (end == state->booking.end)
            continue;
        pass->has_slack |= end < state->booking.end;
        pass->filter.version.outdated = true;
        enter_run(pass, state, -1);
        state->booking.end = end;
        enter_run(pass, state, 1);
    }
    pass->started = pass->reserved = NULL;
    pass->guarded = NULL;
    backfill_forget_windows(&pass->filter);
    pass->number++;
    return !pass->profile->failed || fail_memory(pass->diag);
}
