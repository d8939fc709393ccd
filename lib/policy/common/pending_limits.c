/* Keeps the jobs that are over a limit out of a pending queue's passes.
 *
 * Jobs that their limits treat alike stand in a tenant queue of their own, innermost in the tree.
 * When an account refuses them, that queue leaves the tree until the account's usage has fallen. */
#include "policy/common/pending_tree.h"

/* The tenant queues that one account holds back. */
struct account_hold {
    const struct quota_account *account;
    uint64_t releases;           /* the account's, when they were last refused */
    struct tenant_queue *queues; /* linked by `next` */
    struct account_hold *next;   /* in pending_queue.holding, while it has queues */
};

uint32_t pending_limit_group(struct pending_queue *queue, const struct job *job, type_set types)
{
    struct quota_usage usage = quota_usage_of(queue->workload, job->profile, NO_TYPE);
    struct {
        int64_t usage[LIMITED_COUNT]; /* of the resources that are limited */
        type_set types, too_long_on;
        uint64_t class;
    } key = {.types = types ? types : job->profile->demand.types, .class = job->quotas->id};
    for (size_t i = 0; i < job->quotas->count; i++) {
        const struct quota_account *account = job->quotas->accounts[i];
        for (int r = 0; r < LIMITED_COUNT; r++)
            if (account->most[r] < UNLIMITED || (r == LIMITED_GPUS && account->entity != NO_NAME))
                key.usage[r] = usage.of[r];
        if (job->spec->estimate > account->wall_time)
            key.too_long_on |= account->types;
    }
    uint32_t id = intern(&queue->limit_ids, &key, sizeof key);
    return id == NO_NAME ? NO_NAME : id + 1;
}

struct limit_check pending_check_limits(const struct pending_queue *queue,
                                        const struct pending_entry *entry)
{
    type_set rest = entry->leaf->subqueue->types;
    rest = rest ? rest : entry->job->profile->demand.types;
    struct limit_check check = {.everywhere = true};
    do {
        const struct quota_account *account =
            sched_refusing_account(queue->sched, entry->job, rest ? lowest_bit(rest) : NO_TYPE);
        check.account = !check.somewhere || account == check.account ? account : NULL;
        check.somewhere |= account != NULL;
        check.everywhere &= account != NULL;
        check.reclaimable |= account && queue->rules.may_reclaim &&
                             queue->rules.may_reclaim(queue->rules.context, account);
    } while ((rest &= rest - 1));
    /* Room in any of several accounts may admit a job that spans types. */
    if (entry->job->profile->demand.span_types)
        check.account = NULL;
    return check;
}

/* Whether the job must wait for one account, which is then check->account. */
static bool must_wait_for_account(const struct limit_check *check)
{
    return check->everywhere && check->account && !check->reclaimable;
}

static void hold(struct pending_queue *queue, struct tenant_queue *item,
                 const struct quota_account *account)
{
    if (!arena_reserve(queue->arena, queue->holds, queue->hold_capacity, account->id + 1) ||
        (!queue->holds[account->id] &&
         !(queue->holds[account->id] = arena_array(queue->arena, struct account_hold, 1)))) {
        queue->failed = true;
        return;
    }
    struct account_hold *hold = queue->holds[account->id];
    if (!hold->queues) {
        *hold = (struct account_hold){account, account->releases, .next = queue->holding};
        queue->holding = hold;
    }
    item->held = true;
    item->next = hold->queues;
    hold->queues = item;
}

bool pending_skip_over_limit(struct pending_queue *queue, const struct pending_entry *entry)
{
    if (sched_staged(entry->job))
        return false;
    struct limit_check check = pending_check_limits(queue, entry);
    if (!check.everywhere || check.reclaimable)
        return false;
    if (must_wait_for_account(&check)) {
        struct tenant_queue *item = pending_tree_owner(entry->leaf);
        hold(queue, item, check.account);
        pending_tree_settle(queue, item);
    } else {
        entry->leaf->fit_class->ruled_out_in = queue->pass;
    }
    return true;
}

static void check_again(struct pending_queue *queue, struct tenant_queue *item)
{
    struct limit_check check = {0};
    if (item->node.first)
        check = pending_check_limits(queue, item->node.first);
    if (must_wait_for_account(&check)) {
        hold(queue, item, check.account);
    } else {
        item->held = false;
        pending_tree_settle(queue, item);
    }
}

void pending_release_holds(struct pending_queue *queue)
{
    for (struct account_hold **at = &queue->holding; *at;) {
        struct account_hold *hold = *at;
        if (hold->releases == hold->account->releases) {
            at = &hold->next;
            continue;
        }
        struct tenant_queue *items = hold->queues;
        hold->queues = NULL;
        *at = hold->next;
        for (struct tenant_queue *item; (item = items);) {
            items = item->next;
            check_again(queue, item);
        }
    }
}
