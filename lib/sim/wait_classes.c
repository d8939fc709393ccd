#include "sim/wait_classes.h"

#include "policy/own_quotas.h"

struct account_classes {
    struct wait_class **items;
    size_t count, capacity;
};

/* Limits count what the request asks for, which may be more than its demand shows. */
struct class_key {
    uint32_t demand, request, limit_class, placer_class, quota_group;
};

void wait_classes_init(struct wait_classes *classes, const struct workload *workload,
                       struct arena *arena)
{
    *classes = (struct wait_classes){arena, .shared_obstacles = workload->power.capped ||
                                                                workload->reservations.count};
    list_init(&classes->occupied);
}

void wait_classes_free(struct wait_classes *classes)
{
    intern_table_free(&classes->keys);
}

static void mark_stale(struct wait_classes *classes, struct wait_class *class)
{
    if (class->stale || list_empty(&class->members))
        return;
    class->stale = true;
    class->next_stale = classes->stale;
    classes->stale = class;
}

static bool list_under_accounts(struct wait_classes *classes, struct wait_class *class,
                                const struct quota_class *quotas)
{
    for (size_t i = 0; quotas && i < quotas->count; i++) {
        uint32_t id = quotas->accounts[i]->id;
        if (!arena_reserve(classes->arena, classes->by_account, classes->account_capacity, id + 1))
            return false;
        struct account_classes *list = &classes->by_account[id];
        if (!arena_reserve(classes->arena, list->items, list->capacity, list->count + 1))
            return false;
        list->items[list->count++] = class;
    }
    return true;
}

/* NULL when out of memory. */
static struct wait_class *class_of(struct wait_classes *classes, const struct class_member *member)
{
    const struct job *job = member->job;
    struct class_key key = {
        job->profile->demand.id, job->quotas ? job->profile->id : 0, sched_limit_class(job),
        classes->shared_obstacles ? sched_placer_class(member->sched, job) : 0, job->quota_group};
    classes->shifting_limits |= job->quota_group || quota_counts_nodes(job->quotas);
    size_t known = classes->keys.count;
    uint32_t id = intern(&classes->keys, &key, sizeof key);
    if (id == NO_NAME ||
        !arena_reserve(classes->arena, classes->classes, classes->class_capacity, id + 1))
        return NULL;
    if (id < known)
        return classes->classes[id];
    struct wait_class *class = arena_array(classes->arena, struct wait_class, 1);
    if (!class || !list_under_accounts(classes, class, job->quotas))
        return NULL;
    list_init(&class->members);
    return classes->classes[id] = class;
}

void wait_classes_join(struct wait_classes *classes, struct class_member *member)
{
    struct wait_class *class = member->class = class_of(classes, member);
    if (!class) {
        classes->arena->failed = true;
        return;
    }
    bool was_empty = list_empty(&class->members);
    if (was_empty) {
        class->count = 0;
        list_append(&classes->occupied, &class->link);
    }
    list_append(&class->members, &member->link);
    member->first = class->count - (class->count > 0);
    if (was_empty && member->job->quotas)
        mark_stale(classes, class);
}

void wait_classes_leave(struct class_member *member)
{
    if (!member->class)
        return;
    list_remove(&member->link);
    if (list_empty(&member->class->members))
        list_remove(&member->class->link);
    member->class = NULL;
}

void wait_classes_note_usage(struct wait_classes *classes, const struct job *job)
{
    for (size_t i = 0; job->quotas && i < job->quotas->count; i++) {
        uint32_t id = job->quotas->accounts[i]->id;
        for (size_t c = 0; id < classes->account_capacity && c < classes->by_account[id].count; c++)
            mark_stale(classes, classes->by_account[id].items[c]);
    }
}

/* A job is held back only if it is on all of its types. The first type's obstacle stands for all.
 */
static struct obstacle find_obstacle(const struct class_member *member, usec now, bool only_limits)
{
    const struct job *job = member->job;
    struct obstacle first = {now, WAIT_NONE, sched_own_refusal(member->sched, job)};
    if (first.account)
        return (struct obstacle){now, WAIT_LIMIT, first.account};
    type_set rest = job->profile->demand.types;
    do {
        int type = rest ? lowest_bit(rest) : NO_TYPE;
        struct obstacle here = {now, WAIT_LIMIT, sched_refusing_account(member->sched, job, type)};
        if (!here.account)
            here.reason = only_limits ? WAIT_NONE : sched_probe(member->sched, job, type);
        if (here.reason == WAIT_NONE || here.reason == WAIT_RESOURCES)
            return (struct obstacle){now, WAIT_NONE, NULL};
        first = first.reason == WAIT_NONE ? here : first;
    } while ((rest &= rest - 1));
    return first;
}

static void test_class(struct wait_classes *classes, struct wait_class *class, usec now,
                       bool only_limits)
{
    const struct class_member *member =
        container_of(class->members.next, struct class_member, link);
    if (member->job->profile->reject_reason != REJECT_NONE) /* it runs as recorded, anywhere */
        return;
    struct obstacle found = find_obstacle(member, now, only_limits);
    struct obstacle last = class->count ? class->history[class->count - 1] : (struct obstacle){0};
    if ((found.reason != last.reason || found.account != last.account) &&
        arena_reserve(classes->arena, class->history, class->capacity, class->count + 1))
        class->history[class->count++] = found;
}

void wait_classes_test(struct wait_classes *classes, usec now, bool nodes_out)
{
    bool only_limits = !classes->shared_obstacles && !nodes_out;
    if (!only_limits || classes->nodes_were_out || classes->shifting_limits)
        list_for_each (link, &classes->occupied)
            mark_stale(classes, container_of(link, struct wait_class, link));
    classes->nodes_were_out = nodes_out;
    for (; classes->stale; classes->stale = classes->stale->next_stale) {
        classes->stale->stale = false;
        if (!list_empty(&classes->stale->members))
            test_class(classes, classes->stale, now, only_limits);
    }
}
