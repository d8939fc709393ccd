/* Keeps the books of guaranteed and borrowed jobs. reclaim.c chooses whom to preempt. */
#include "policy/queue/borrowing.h"

/* Who is preempted last. A guest frees no GPU, only CPUs and memory. */
enum tier { TIER_GUARANTEED, TIER_GUEST, TIER_BORROWED };

/* One for each entity above a job, its user's row, and its user. */
enum { MAX_QUOTAS = MAX_ENTITY_DEPTH + 2 };

static bool has_borrowers(void *self, const struct quota_account *account)
{
    return ((const struct borrowing *)self)->accounts[account->id].borrowers;
}

/* Only in an entity's account can the borrowers of one tenant be in the way of another. */
static bool may_rebalance(void *self, const struct quota_account *account)
{
    return account->entity != NO_NAME && has_borrowers(self, account);
}

static int compare_tenants(void *self, uint32_t a, uint32_t b)
{
    return borrow_tree_compare(&((const struct borrowing *)self)->tree, a, b);
}

bool borrowing_init(struct borrowing *borrowing, const struct policy_setup *setup,
                    struct borrowing_rules rules)
{
    borrowing->rules = rules;
    borrowing->setup = *setup;
    list_init(&borrowing->unlisted);
    list_init(&borrowing->too_large);
    if (rules.borrow)
        quota_tree_allow_borrowing(setup->quotas);
    struct pending_rules guaranteed = {rules.block, .may_reclaim = has_borrowers,
                                       .context = borrowing};
    struct pending_rules weighted = {
        .compare_tenants = compare_tenants, .may_reclaim = may_rebalance, .context = borrowing};
    return quota_options_read(&borrowing->quota_names, setup) &&
           tenants_create(&borrowing->tenants, setup, BY_ASSOCIATION) &&
           pending_init(&borrowing->guaranteed, setup, guaranteed) &&
           pending_init(&borrowing->borrowed, setup,
                        rules.weighted ? weighted : (struct pending_rules){0}) &&
           queue_init(&borrowing->victims, setup, (struct queue_rules){.preempt = true});
}

void borrowing_destroy(void *self)
{
    struct borrowing *borrowing = self;
    tenants_free(&borrowing->tenants);
    intern_table_free(&borrowing->variants);
    pending_free(&borrowing->guaranteed);
    pending_free(&borrowing->borrowed);
    queue_free(&borrowing->victims);
}

static struct sort_key sort_key_of(struct job *job)
{
    return (struct sort_key){-borrowing_job_of(job)->class_priority, .value = -job->spec->priority};
}

/* An entity without a nominal quota gets the usual one when a job first names it. */
static bool may_have_quota(const struct quota_account *account)
{
    return account->entity != NO_NAME || account->nominal[LIMITED_GPUS] < UNLIMITED;
}

/* A tenant's headroom holds back whole subqueues, so each size of job under a quota has its own. */
static void wait_for_guarantee(struct borrowing *borrowing, struct job *job)
{
    const struct quota_class *quotas = job->quotas;
    const struct demand *demand = &job->profile->demand;
    uint32_t accounts[MAX_QUOTAS];
    struct pending_path path = {accounts, .variant = sched_staged(job)};
    for (size_t i = 0; quotas && i < quotas->count; i++) {
        const struct quota_account *account =
            quotas->accounts[i < quotas->entity_count ? quotas->entity_count - 1 - i : i];
        if (may_have_quota(account))
            accounts[path.depth++] = account->id;
    }
    if (path.depth)
        path.variant += 2 * (uint32_t)(demand->share + demand->gpus);
    pending_add(&borrowing->guaranteed, &borrowing_job_of(job)->as_guaranteed, job,
                sort_key_of(job), path);
}

/* A tenant that can reclaim nothing speaks only for its siblings of the same weight. */
static void wait_to_borrow(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = borrowing_job_of(job);
    const struct tenant *tenant = &borrowing->tenants.items[state->tenant];
    struct pending_path path = {&state->tenant, .depth = borrowing->rules.weighted};
    if (borrowing->rules.weighted) {
        const double key[] = {tenant->entity, tenant->weight};
        path.variant = intern(&borrowing->variants, key, sizeof key);
        borrowing->borrowed.failed |= path.variant == NO_NAME;
    } else if (borrowing->rules.guests && job->profile->model != NO_NAME) {
        /* Whom a job can join does not depend on its CPUs and memory, except that more may not fit.
         */
        const struct job_request *request =
            &borrowing->setup.workload->jobs->requests[job->profile->id];
        struct job_request key = *request;
        key.cpu_milli = key.memory_mb = 0;
        key.share = key.share < WHOLE_GPU ? 0 : key.share;
        path.variant = intern(&borrowing->variants, &key, sizeof key) + 1;
        borrowing->borrowed.failed |= !path.variant;
    }
    pending_add(&borrowing->borrowed, &state->as_borrowed, job, sort_key_of(job), path);
}

static void start_waiting(struct borrowing *borrowing, struct job *job)
{
    if (borrowing_job_of(job)->may_be_guaranteed)
        wait_for_guarantee(borrowing, job);
    if (borrowing_job_of(job)->may_borrow && !sched_staged(job))
        wait_to_borrow(borrowing, job);
}

static void stop_waiting(struct borrowing *borrowing, struct borrowing_job *state)
{
    pending_remove(&borrowing->guaranteed, &state->as_guaranteed);
    pending_remove(&borrowing->borrowed, &state->as_borrowed);
}

static void update_headroom(struct borrowing *borrowing, const struct quota_account *account)
{
    int64_t *headroom = &borrowing->guaranteed.tenants[account->id].headroom;
    int64_t left = account->nominal[LIMITED_GPUS] - borrowing->accounts[account->id].guaranteed;
    if (account->nominal[LIMITED_GPUS] == UNLIMITED || left == *headroom)
        return;
    *headroom = left;
    pending_update(&borrowing->guaranteed, account->id);
}

static void charge(struct borrowing *borrowing, struct job *job, int sign)
{
    struct borrowing_job *state = borrowing_job_of(job);
    bool borrows = state->tenure == TENURE_BORROWED;
    for (size_t i = 0; job->quotas && i < job->quotas->count; i++) {
        const struct quota_account *account = job->quotas->accounts[i];
        struct account_use *use = &borrowing->accounts[account->id];
        use->borrowers += borrows ? (size_t)sign : 0;
        use->guaranteed += borrows ? 0 : sign * demand_share(&job->profile->demand);
        update_headroom(borrowing, account);
    }
    if (!borrowing->rules.borrow && !borrowing->rules.weighted)
        return;
    borrow_tree_charge(&borrowing->tree, state->tenant, job, borrows ? &state->borrower : NULL,
                       sign);
    if (borrowing->rules.weighted) {
        if (borrows)
            pending_update(&borrowing->borrowed, state->tenant);
        pending_rewind(&borrowing->borrowed);
    }
}

void borrowing_set_tenure(struct borrowing *borrowing, struct job *job, enum tenure tenure)
{
    struct borrowing_job *state = borrowing_job_of(job);
    if (state->tenure != TENURE_NONE)
        charge(borrowing, job, -1);
    state->tenure = tenure;
    if (tenure != TENURE_NONE)
        charge(borrowing, job, 1);
}

static bool admit(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = borrowing_job_of(job);
    size_t accounts = borrowing->setup.quotas->account_keys.count;
    if (!tenants_admit(&borrowing->tenants, job->spec, &state->tenant))
        return false;
    return (arena_reserve(borrowing->setup.arena, borrowing->accounts, borrowing->account_capacity,
                          accounts) &&
            pending_reserve_tenants(&borrowing->guaranteed, accounts) &&
            pending_reserve_tenants(&borrowing->borrowed, borrowing->tenants.count) &&
            borrow_tree_admit(&borrowing->tree, &borrowing->tenants, state->tenant, job)) ||
           fail_memory(borrowing->setup.diag);
}

bool borrowing_arrive(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = borrowing_job_of(job);
    if (!admit(borrowing, job))
        return false;
    state->borrower.job = job;
    for (size_t i = 0; job->quotas && i < job->quotas->count; i++) {
        const struct quota_account *account = job->quotas->accounts[i];
        update_headroom(borrowing, account);
        state->may_be_guaranteed &=
            demand_share(&job->profile->demand) <= account->nominal[LIMITED_GPUS];
    }
    state->too_large = !state->may_be_guaranteed && !state->may_borrow;
    if (state->too_large)
        list_append(&borrowing->too_large, &state->link);
    start_waiting(borrowing, job);
    return true;
}

void borrowing_forget(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = borrowing_job_of(job);
    stop_waiting(borrowing, state);
    queue_remove(&borrowing->victims, job);
    borrowing_set_tenure(borrowing, job, TENURE_NONE);
    if (state->unlisted || state->too_large)
        list_remove(&state->link);
    state->unlisted = state->too_large = false;
}

void borrowing_preempt(struct borrowing *borrowing, struct job *job)
{
    victims_drop_steps(&borrowing->victims.victims);
    borrowing_forget(borrowing, job);
    start_waiting(borrowing, job);
    if (borrowing->rules.preempted)
        borrowing->rules.preempted(borrowing, job);
    borrowing->preemptions++;
    pending_restart(&borrowing->guaranteed);
    pending_restart(&borrowing->borrowed);
}

void borrowing_reject(struct borrowing *borrowing)
{
    list_for_each (link, &borrowing->too_large) {
        struct job *job = job_of_state(container_of(link, struct borrowing_job, link));
        if (!borrowing->rejected++)
            borrowing->first_rejected = job->spec;
        sched_reject(borrowing->setup.sched, job);
    }
    list_init(&borrowing->too_large);
}

void borrowing_finish(void *self)
{
    struct borrowing *borrowing = self;
    quota_options_warn(&borrowing->quota_names, &borrowing->tenants);
    named_numbers_warn(&borrowing->tenants.weights, &borrowing->setup);
    if (borrowing->rejected)
        diag_warn(borrowing->setup.diag,
                  "%s: rejected %zu %s for more GPUs than a quota allows; the first is \"%s\"",
                  escaped(borrowing->setup.spec->typed).text, borrowing->rejected,
                  borrowing->rejected == 1 ? "job that asks" : "jobs that ask",
                  escaped(job_id(borrowing->first_rejected)).text);
}

/* The order is even, which leaves room for a claim just behind its equals. */
static struct queue_key victim_key(struct job *job, enum tier tier)
{
    struct sort_key key = sort_key_of(job);
    double thousandths = fmax(-1e18, fmin(1e18, key.value * 1000));
    return (struct queue_key){tier, key.tier, .order = 2 * llrint(thousandths)};
}

struct queue_key borrowing_claim_key(const struct borrowing *borrowing, struct job *job)
{
    struct queue_key key = victim_key(job, TIER_GUARANTEED);
    key.order = borrowing->rules.preemption == PREEMPT_LOWER ? key.order + 1 : INT64_MAX;
    return key;
}

struct queue_key borrowing_borrower_key(struct job *job)
{
    struct queue_key key = victim_key(job, TIER_BORROWED);
    key.order++;
    return key;
}

void borrowing_list_victim(struct borrowing *borrowing, struct job *job)
{
    const struct demand *demand = &job->profile->demand;
    enum tier tier = borrowing_job_of(job)->tenure == TENURE_GUARANTEED ? TIER_GUARANTEED
                     : job->partner                                     ? TIER_GUEST
                                                                        : TIER_BORROWED;
    if (tier == TIER_BORROWED || (tier == TIER_GUEST ? demand_needs_hosts(demand)
                                                     : borrowing->rules.preemption != PREEMPT_NONE))
        queue_set(&borrowing->victims, job, victim_key(job, tier));
}

void borrowing_list_victim_later(struct borrowing *borrowing, struct job *job)
{
    struct borrowing_job *state = borrowing_job_of(job);
    queue_remove(&borrowing->victims, job);
    if (!state->unlisted)
        list_append(&borrowing->unlisted, &state->link);
    state->unlisted = true;
}

bool borrowing_applied(void *self)
{
    struct borrowing *borrowing = self;
    list_for_each (link, &borrowing->unlisted) {
        struct borrowing_job *state = container_of(link, struct borrowing_job, link);
        state->unlisted = false;
        if (job_of_state(state)->running)
            borrowing_list_victim(borrowing, job_of_state(state));
    }
    list_init(&borrowing->unlisted);
    return pending_check(&borrowing->guaranteed) && pending_check(&borrowing->borrowed) &&
           pending_check(&borrowing->victims.pending);
}

static void start(struct borrowing *borrowing, struct job *job, enum tenure tenure)
{
    victims_drop_steps(&borrowing->victims.victims);
    stop_waiting(borrowing, borrowing_job_of(job));
    borrowing_set_tenure(borrowing, job, tenure);
    borrowing_list_victim_later(borrowing, job);
}

void borrowing_start_guaranteed(struct borrowing *borrowing, struct job *job)
{
    start(borrowing, job, TENURE_GUARANTEED);
}

void borrowing_start_borrowed(struct borrowing *borrowing, struct job *job)
{
    start(borrowing, job, TENURE_BORROWED);
    start_waiting(borrowing, job);
}
