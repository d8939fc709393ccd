#include "trace/import/kubernetes/network_labels.h"

#include "base/arena_text.h"
#include "model/topology.h"

/* Each is a list as --rack-label takes it: the leaf switch first. */
static const char *const known_switch_labels[] = {
    "fabric.topograph.run/tier-0,fabric.topograph.run/tier-1,fabric.topograph.run/tier-2,"
    "fabric.topograph.run/tier-3",
    "network.topology.nvidia.com/leaf,network.topology.nvidia.com/block,"
    "network.topology.nvidia.com/spine,network.topology.nvidia.com/core,"
    "network.topology.nvidia.com/datacenter",
    "topology.k8s.aws/network-node-layer-4,topology.k8s.aws/network-node-layer-3,"
    "topology.k8s.aws/network-node-layer-2,topology.k8s.aws/network-node-layer-1",
    "cloud.google.com/gce-topology-subblock,cloud.google.com/gce-topology-block",
    "oci.oraclecloud.com/host.rack_id,oci.oraclecloud.com/host.network_block_id",
};

/* The first that a node has counts. */
static const char known_domain_labels[] =
    "nvidia.com/gpu.clique,accelerator.topograph.run/domain,"
    "network.topology.nvidia.com/accelerator,topology.k8s.aws/ultraserver-id,"
    "ds.coreweave.com/nvlink.domain";

/* The values of those labels of the list that the node has, up to MAX_SWITCH_LEVELS. */
static size_t find_values(const struct json *labels, const char *list, const char **values)
{
    size_t count = 0;
    for (size_t length; count < MAX_SWITCH_LEVELS && *(list += strspn(list, ", "));
         list += length) {
        length = strcspn(list, ", ");
        for (const struct json *label = labels ? labels->first : NULL; label; label = label->next)
            if (!strncmp(label->key, list, length) && !label->key[length] && *label->text) {
                values[count++] = label->text;
                break;
            }
    }
    return count;
}

static size_t find_switches(const struct import_options *options, const struct json *labels,
                            const char **switches)
{
    size_t levels = options->rack_label ? find_values(labels, options->rack_label, switches) : 0;
    for (size_t i = 0; !options->rack_label && !levels && i < COUNT_OF(known_switch_labels); i++)
        levels = find_values(labels, known_switch_labels[i], switches);
    return levels;
}

uint64_t rack_hash(const struct import *import, const struct json *labels)
{
    const char *switches[MAX_SWITCH_LEVELS];
    uint64_t hashes[MAX_SWITCH_LEVELS];
    size_t levels = find_switches(import->options, labels, switches);
    for (size_t i = 0; i < levels; i++)
        hashes[i] = hash_bytes(switches[i], strlen(switches[i]));
    return levels ? hash_bytes(hashes, levels * sizeof *hashes) : 0;
}

/* A value need only be unique among its siblings, so one that is taken becomes PARENT/VALUE. */
static uint32_t switch_below(struct import *import, uint32_t parent, const char *value)
{
    struct switch_tree *tree = &import->nodes.network;
    size_t known = tree->switch_names.count;
    uint32_t id = switch_tree_switch(import, tree, value);
    if (id < known && tree->switches[id].parent != parent) {
        const char *path = arena_format(&import->arena, "%s/%s",
                                        interned_text(&tree->switch_names, parent), value);
        id = switch_tree_switch(import, tree, path);
    }
    if (id == known)
        tree->switches[id].parent = parent;
    return id;
}

bool read_network_labels(struct import *import, const char *node, const struct json *labels)
{
    const struct import_options *options = import->options;
    struct switch_tree *tree = &import->nodes.network;
    const char *switches[MAX_SWITCH_LEVELS], *domains[MAX_SWITCH_LEVELS];
    size_t levels = find_switches(options, labels, switches);
    bool has_domain = find_values(
        labels, options->domain_label ? options->domain_label : known_domain_labels, domains);
    if (!levels && !has_domain)
        return true;
    struct node_place *place = switch_tree_node(import, tree, node);
    if (!place ||
        (has_domain && (place->domain = switch_tree_domain(import, tree, *domains)) == NO_NAME))
        return false;
    while (levels)
        if ((place->rack = switch_below(import, place->rack, switches[--levels])) == NO_NAME)
            return false;
    return true;
}
