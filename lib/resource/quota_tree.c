/* Finds the accounts that bind each job, and makes them when they are first needed. */
#include "resource/quota_tree.h"

#include "model/fields.h"

#include <stdio.h>
#include <string.h>

/* In place of a row of the limits table, in an account's key. */
#define ENTITY_ACCOUNT UINT32_MAX
#define USER_ACCOUNT (UINT32_MAX - 1)

/* Who a job belongs to, or which jobs a row chooses. The entity is a number in tree.entities. */
struct scope {
    uint32_t of[SCOPE_COUNT];
};

struct account_key {
    uint32_t row;
    struct scope each; /* the job's own, where the row has `*` */
};

static bool index_rows(struct quota_tree *tree)
{
    const struct limits *limits = &tree->workload->limits;
    tree->first_row = arena_array(&tree->arena, uint32_t, limits->count);
    tree->next_row = arena_array(&tree->arena, uint32_t, limits->count);
    if (tree->arena.failed)
        return fail_memory(tree->diag);
    for (uint32_t row = (uint32_t)limits->count; row--;) {
        struct scope scope;
        tree->limits_nodes |= limits->rows[row].most[LIMITED_NODES] < UNLIMITED;
        memcpy(scope.of, limits->rows[row].scope, sizeof scope.of);
        uint32_t *entity = &scope.of[SCOPE_ENTITY];
        if (*entity < SCOPE_EACH &&
            !entities_resolve(&tree->entities, interned_text(&limits->names, *entity), entity,
                              tree->diag))
            return false;
        size_t known = tree->scopes.count;
        uint32_t id = intern(&tree->scopes, &scope, sizeof scope);
        if (id == NO_NAME)
            return fail_memory(tree->diag);
        tree->next_row[row] = id == known ? NO_NAME : tree->first_row[id];
        tree->first_row[id] = row;
    }
    return true;
}

bool quota_tree_init(struct quota_tree *tree, const struct workload *workload,
                     const char *entities_path, struct diag *diag)
{
    *tree = (struct quota_tree){
        workload, .diag = diag, .active = workload->limits.count,
        .usual_nominal = {[SCOPE_USER] = UNLIMITED, [SCOPE_ENTITY] = UNLIMITED}};
    if (entities_path || !workload->entities.count
            ? !entities_load(&tree->entities, entities_path, diag)
            : !entities_copy(&tree->entities, &workload->entities, diag))
        return false;
    for (size_t id = 0; id < tree->entities.count; id++) {
        tree->active |= isfinite(tree->entities.items[id].quota_gpus);
        tree->lending |= isfinite(tree->entities.items[id].lend_gpus);
    }
    return index_rows(tree);
}

void quota_tree_free(struct quota_tree *tree)
{
    entities_free(&tree->entities);
    intern_table_free(&tree->quota_users);
    intern_table_free(&tree->scopes);
    intern_table_free(&tree->account_keys);
    intern_table_free(&tree->owners);
    intern_table_free(&tree->class_keys);
    arena_free(&tree->arena);
}

bool quota_tree_set_nominal(struct quota_tree *tree, enum limit_scope scope, const char *name,
                            double gpus)
{
    uint32_t id;
    tree->active |= isfinite(gpus);
    if (!name) {
        tree->usual_nominal[scope] = limit_of_gpus(gpus);
    } else if (scope == SCOPE_ENTITY) {
        if (!entities_resolve(&tree->entities, name, &id, tree->diag))
            return false;
        tree->entities.items[id].quota_gpus = gpus;
    } else {
        if ((id = intern(&tree->quota_users, name, strlen(name))) == NO_NAME ||
            !arena_reserve(&tree->arena, tree->user_nominal, tree->user_capacity, id + 1))
            return fail_memory(tree->diag);
        tree->user_nominal[id] = limit_of_gpus(gpus);
    }
    return true;
}

void quota_tree_allow_borrowing(struct quota_tree *tree)
{
    tree->borrows = true;
}

/* Sets *fresh if the account is new, and then has no limit. NULL when out of memory. */
static struct quota_account *account_of(struct quota_tree *tree, struct account_key key,
                                        bool *fresh)
{
    size_t known = tree->account_keys.count;
    uint32_t id = intern(&tree->account_keys, &key, sizeof key);
    if (id == NO_NAME ||
        !arena_reserve(&tree->arena, tree->accounts, tree->account_capacity, id + 1))
        return NULL;
    if ((*fresh = id == known) &&
        (tree->accounts[id] = arena_array(&tree->arena, struct quota_account, 1))) {
        *tree->accounts[id] = quota_account_unlimited();
        tree->accounts[id]->id = id;
    }
    return tree->accounts[id];
}

static bool add_found(struct quota_tree *tree, struct quota_account *account, bool enforced)
{
    if (!account ||
        !arena_reserve(&tree->arena, tree->found, tree->found_capacity, tree->found_count + 1))
        return false;
    size_t at = enforced ? tree->found_enforced++ : tree->found_count;
    tree->found[tree->found_count++] = tree->found[at];
    tree->found[at] = account;
    return true;
}

/* `borrow_gpus` is NaN if it is not stated. */
static void set_nominal(const struct quota_tree *tree, struct quota_account *account,
                        int64_t nominal, double borrow_gpus)
{
    int64_t borrowed = !isnan(borrow_gpus) ? limit_of_gpus(borrow_gpus)
                       : tree->borrows     ? UNLIMITED
                                           : 0;
    account->nominal[LIMITED_GPUS] = nominal;
    account->most[LIMITED_GPUS] = nominal + borrowed < UNLIMITED ? nominal + borrowed : UNLIMITED;
}

static struct quota_account *entity_account(struct quota_tree *tree, uint32_t id)
{
    const struct entity *entity = &tree->entities.items[id];
    bool fresh;
    struct quota_account *account =
        account_of(tree, (struct account_key){ENTITY_ACCOUNT, {{id}}}, &fresh);
    if (!account || !fresh)
        return account;
    account->entity = id;
    set_nominal(tree, account, limit_of_gpus(entity->quota_gpus), entity->borrow_gpus);
    if (isfinite(entity->lend_gpus))
        account->withheld[LIMITED_GPUS] =
            limit_of_gpus(fmax(0, entity->quota_gpus - entity->lend_gpus));
    int64_t cluster = (int64_t)tree->workload->cluster->gpus * WHOLE_GPU;
    if (id == ROOT_ENTITY && tree->lending && cluster < account->most[LIMITED_GPUS])
        account->most[LIMITED_GPUS] = cluster;
    return account;
}

/* Counts what each entity withholds in the accounts above it. Children come after their parents. */
static bool count_withheld(struct quota_tree *tree)
{
    for (uint32_t id = (uint32_t)tree->entities.count; --id;) {
        struct quota_account *child = entity_account(tree, id);
        if (!child || !(child->parent = entity_account(tree, tree->entities.items[id].parent)))
            return false;
        quota_account_withhold(child);
    }
    return true;
}

/* `named` is the entity that the job names, and `own` the user's row inside it, if there is one. */
static bool find_entity_accounts(struct quota_tree *tree, uint32_t named, uint32_t own)
{
    int64_t usual = tree->usual_nominal[SCOPE_ENTITY];
    for (uint32_t id = own; id != NO_NAME; id = tree->entities.items[id].parent) {
        const struct entity *entity = &tree->entities.items[id];
        /* The usual quota reaches an entity whenever a job first names it. */
        bool may_be_limited =
            isfinite(entity->quota_gpus) || (usual < UNLIMITED && id != ROOT_ENTITY);
        if (!may_be_limited && !tree->lending)
            continue;
        struct quota_account *account = entity_account(tree, id);
        if (!add_found(tree, account, true))
            return false;
        if (tree->found_count > 1)
            tree->found[tree->found_count - 2]->parent = account;
        if (id == named && id != ROOT_ENTITY && account->nominal[LIMITED_GPUS] == UNLIMITED)
            set_nominal(tree, account, usual, entity->borrow_gpus);
    }
    return true;
}

static bool find_user_account(struct quota_tree *tree, uint32_t user)
{
    const char *name = interned_text(&tree->workload->jobs->users, user);
    uint32_t listed = intern_find(&tree->quota_users, name, strlen(name));
    int64_t nominal =
        listed == NO_NAME ? tree->usual_nominal[SCOPE_USER] : tree->user_nominal[listed];
    if (user == NO_NAME || nominal == UNLIMITED)
        return true;
    bool fresh;
    struct quota_account *account =
        account_of(tree, (struct account_key){USER_ACCOUNT, {{user}}}, &fresh);
    if (account && fresh)
        set_nominal(tree, account, nominal, NAN);
    return add_found(tree, account, true);
}

/* A job as the limits table sees it. */
struct owner {
    struct scope ids;   /* in the jobs table, but for the entity; NO_NAME where it has none */
    struct scope names; /* in the limits table, but for the entity; NO_NAME if no row names it */
};

static uint32_t first_row_of(const struct quota_tree *tree, struct scope scope)
{
    uint32_t id = intern_find(&tree->scopes, &scope, sizeof scope);
    return id == NO_NAME ? NO_NAME : tree->first_row[id];
}

/* A row that names someone replaces, for them, each limit that it states in a row that has `*` in
 * the name's place and is otherwise the same. */
static void lift_replaced(const struct quota_tree *tree, const struct owner *owner,
                          struct scope scope, struct quota_account *account)
{
    for (unsigned named = 1; named < 1 << SCOPE_COUNT; named++) {
        struct scope narrower = scope;
        bool exists = true;
        for (int i = 0; i < SCOPE_COUNT; i++)
            if (named >> i & 1)
                exists &=
                    scope.of[i] == SCOPE_EACH && (narrower.of[i] = owner->names.of[i]) != NO_NAME;
        for (uint32_t row = exists ? first_row_of(tree, narrower) : NO_NAME; row != NO_NAME;
             row = tree->next_row[row]) {
            const struct limit *limit = &tree->workload->limits.rows[row];
            if (limit->typed != account->typed || limit->types != account->types)
                continue;
            for (int i = 0; i < LIMITED_COUNT; i++)
                account->most[i] = limit->most[i] < UNLIMITED ? UNLIMITED : account->most[i];
            account->wall_time = limit->wall_time < TIME_NEVER ? TIME_NEVER : account->wall_time;
        }
    }
}

static bool is_exempt(const struct quota_tree *tree, const struct limit *limit,
                      const struct owner *owner)
{
    const struct intern_table *names = &tree->workload->limits.names;
    const struct jobs *jobs = tree->workload->jobs;
    return items_include(interned_text(names, limit->exempt_classes),
                         interned_text(&jobs->classes, owner->ids.of[SCOPE_CLASS])) ||
           items_include(interned_text(names, limit->exempt_partitions),
                         interned_text(&jobs->partitions, owner->ids.of[SCOPE_PARTITION]));
}

static bool start_counting_nodes(struct quota_tree *tree, struct quota_account *account)
{
    account->parts_on_node =
        arena_array(&tree->arena, int32_t, tree->workload->cluster->node_count);
    account->nodes = arena_array(&tree->arena, uint32_t, tree->workload->cluster->node_count);
    account->next_node_account = tree->node_accounts;
    tree->node_accounts = account;
    return !tree->arena.failed;
}

static bool find_rows_of_scope(struct quota_tree *tree, const struct owner *owner,
                               struct scope scope)
{
    for (uint32_t row = first_row_of(tree, scope); row != NO_NAME; row = tree->next_row[row]) {
        const struct limit *limit = &tree->workload->limits.rows[row];
        struct account_key key = {.row = row};
        for (int i = 0; i < SCOPE_COUNT; i++)
            key.each.of[i] = scope.of[i] == SCOPE_EACH ? owner->ids.of[i] : 0;
        bool fresh;
        struct quota_account *account = account_of(tree, key, &fresh);
        if (!add_found(tree, account, !is_exempt(tree, limit, owner)))
            return false;
        if (!fresh)
            continue;
        account->typed = limit->typed;
        account->types = limit->types;
        account->wall_time = limit->wall_time;
        memcpy(account->most, limit->most, sizeof account->most);
        lift_replaced(tree, owner, scope, account);
        if (account->most[LIMITED_NODES] < UNLIMITED && !start_counting_nodes(tree, account))
            return false;
    }
    return true;
}

/* Tries, in each column from `column` on, every cell that would choose the job. */
/* NOLINTNEXTLINE(misc-no-recursion): one level for each of the four columns */
static bool find_rows(struct quota_tree *tree, const struct owner *owner, struct scope scope,
                      int column)
{
    if (column == SCOPE_COUNT)
        return find_rows_of_scope(tree, owner, scope);
    uint32_t cells[MAX_ENTITY_DEPTH + 3] = {SCOPE_ALL};
    size_t count = 1;
    if (owner->ids.of[column] != NO_NAME)
        cells[count++] = SCOPE_EACH;
    for (uint32_t name = owner->names.of[column]; name != NO_NAME;
         name = column == SCOPE_ENTITY ? tree->entities.items[name].parent : NO_NAME)
        cells[count++] = name;
    for (size_t i = 0; i < count; i++) {
        scope.of[column] = cells[i];
        if (!find_rows(tree, owner, scope, column + 1))
            return false;
    }
    return true;
}

static struct owner owner_of(const struct quota_tree *tree, struct scope ids, uint32_t entity)
{
    const struct jobs *jobs = tree->workload->jobs;
    const struct intern_table *tables[] = {&jobs->users, &jobs->entities, &jobs->classes,
                                           &jobs->partitions};
    struct owner owner = {ids, ids};
    for (int i = 0; i < SCOPE_COUNT; i++) {
        const char *name = interned_text(tables[i], ids.of[i]);
        owner.names.of[i] = intern_find(&tree->workload->limits.names, name, strlen(name));
    }
    owner.names.of[SCOPE_ENTITY] = entity;
    owner.ids.of[SCOPE_ENTITY] = entity == ROOT_ENTITY ? NO_NAME : entity;
    return owner;
}

/* The class of the accounts in `found`. NULL when out of memory. */
static const struct quota_class *class_of_found(struct quota_tree *tree, size_t entity_count,
                                                uint32_t demand)
{
    size_t known = tree->class_keys.count,
           bytes = tree->found_count * sizeof(struct quota_account *);
    if (!arena_reserve(&tree->arena, tree->found, tree->found_capacity, tree->found_count + 2))
        return NULL;
    bool counts_nodes = false;
    for (size_t i = 0; i < tree->found_count; i++)
        counts_nodes |= tree->found[i]->parts_on_node != NULL;
    /* The key is the accounts, how many are enforced, and the demand. */
    uintptr_t rest[] = {tree->found_enforced, counts_nodes ? demand : 0};
    memcpy(&tree->found[tree->found_count], rest, sizeof rest);
    uint32_t id = intern(&tree->class_keys, tree->found, bytes + sizeof rest);
    if (id == NO_NAME || !arena_reserve(&tree->arena, tree->classes, tree->class_capacity, id + 1))
        return NULL;
    struct quota_class *class =
        id == known ? arena_alloc(&tree->arena, 1, sizeof *class + bytes) : NULL;
    if (class) {
        *class = (struct quota_class){id + 1, entity_count, tree->found_count, tree->found_enforced,
                                      counts_nodes};
        memcpy(class->accounts, tree->found, bytes);
        tree->classes[id] = class;
    }
    return tree->classes[id];
}

static bool classify_owner(struct quota_tree *tree, struct scope ids, uint32_t demand,
                           const struct quota_class **class)
{
    const struct jobs *jobs = tree->workload->jobs;
    uint32_t user = ids.of[SCOPE_USER], named;
    if (tree->lending && !tree->account_keys.count && !count_withheld(tree))
        return fail_memory(tree->diag);
    if (!entities_resolve(&tree->entities, interned_text(&jobs->entities, ids.of[SCOPE_ENTITY]),
                          &named, tree->diag))
        return false;
    tree->found_count = tree->found_enforced = 0;
    if (!find_entity_accounts(
            tree, named,
            entities_row_of_user(&tree->entities, named, interned_text(&jobs->users, user))))
        return fail_memory(tree->diag);
    size_t entity_count = tree->found_count;
    struct owner owner = owner_of(tree, ids, named);
    return (find_user_account(tree, user) &&
            (!tree->scopes.count || find_rows(tree, &owner, ids, 0)) &&
            (!tree->found_count || (*class = class_of_found(tree, entity_count, demand)))) ||
           fail_memory(tree->diag);
}

bool quota_tree_classify(struct quota_tree *tree, const struct job_spec *spec,
                         const struct quota_class **class)
{
    *class = NULL;
    if (!tree->active)
        return true;
    struct {
        struct scope ids;
        uint32_t demand;
    } key = {{{spec->user, spec->entity, spec->class_name,
               tree->workload->jobs->requests[spec->request].partition}},
             tree->limits_nodes ? workload_profile(tree->workload, spec)->demand.id : 0};
    size_t known = tree->owners.count;
    uint32_t id = intern(&tree->owners, &key, sizeof key);
    if (id == NO_NAME ||
        !arena_reserve(&tree->arena, tree->by_owners, tree->owner_capacity, id + 1))
        return fail_memory(tree->diag);
    if (id == known && !classify_owner(tree, key.ids, key.demand, &tree->by_owners[id]))
        return false;
    *class = tree->by_owners[id];
    return true;
}

/* The name in one column of an account's scope; "" if that column does not narrow it. */
static const char *scope_name(const struct quota_tree *tree, struct account_key key, int column)
{
    const struct jobs *jobs = tree->workload->jobs;
    const struct intern_table *tables[] = {&jobs->users, &tree->entities.paths, &jobs->classes,
                                           &jobs->partitions};
    if (key.row == ENTITY_ACCOUNT || key.row == USER_ACCOUNT)
        return column == (key.row == USER_ACCOUNT ? SCOPE_USER : SCOPE_ENTITY)
                   ? interned_text(tables[column], key.each.of[0])
                   : "";
    const struct limits *limits = &tree->workload->limits;
    uint32_t cell = limits->rows[key.row].scope[column];
    return cell == SCOPE_EACH ? interned_text(tables[column], key.each.of[column])
                              : interned_text(&limits->names, cell);
}

struct account_name quota_account_name(const struct quota_tree *tree,
                                       const struct quota_account *account)
{
    static const char *const columns[] = {"user", "entity", "class", "partition"};
    struct account_name name = {"all"};
    if (account->name) {
        snprintf(name.text, sizeof name.text, "%s", account->name);
        return name;
    }
    struct account_key key;
    memcpy(&key, interned_text(&tree->account_keys, account->id), sizeof key);
    size_t used = 0;
    for (int column = 0; column < SCOPE_COUNT; column++)
        if (*scope_name(tree, key, column))
            used +=
                (size_t)snprintf(name.text + used, sizeof name.text - used, "%s%s=%.110s",
                                 used ? " " : "", columns[column], scope_name(tree, key, column));
    return name;
}
