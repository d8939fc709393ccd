/* The nodes of one of Slurm's host lists. */
#include "trace/import/slurm.h"

#include "base/hostlist.h"

struct host_visit {
    struct import *import;
    host_visitor *visit;
    void *context;
};

static bool visit_host(void *context, const char *name)
{
    const struct host_visit *host = context;
    return host->visit(host->import, name, host->context);
}

bool hostlist_visit(struct import *import, const char *list, host_visitor *visit, void *context)
{
    enum hostlist_result result =
        hostlist_expand(list, visit_host, &(struct host_visit){import, visit, context});
    return result == HOSTLIST_MALFORMED
               ? import_fail(import, HOSTLIST_EXPECTED ", got \"%s\"", escaped(list).text)
               : result == HOSTLIST_OK;
}

static bool is_out_of_service(const char *state)
{
    return state &&
           (strcasestr(state, "dr") || strcasestr(state, "fail") || !strncasecmp(state, "down", 4));
}

static bool import_host(struct import *import, const char *name, void *context)
{
    struct imported_node *node = context;
    node->name = name;
    return import_node(import, node);
}

bool import_hosts(struct import *import, const char *list, struct imported_node *node)
{
    struct imported_node named = *node;
    if (!import_wants_cluster(import, node->cluster))
        return import_skip(import, OTHER_CLUSTER);
    if (!hostlist_visit(import, list, import_host, &named))
        return false;
    if (node->gpus.count && is_out_of_service(node->state))
        import_note(import, "list GPUs that are down or drained now; they are included");
    import_note_slices(import, &node->gpus);
    import->account->kept++;
    return true;
}
