/* The site's topology table, and the racks and NVLink domains of its nodes. */
#include "trace/import/slurm_site/dump.h"

static void store(struct dump *dump, const struct switch_tree *tree)
{
    struct site_table *cluster = &dump->site.tables[SITE_CLUSTER];
    struct site_table *topology = &dump->site.tables[SITE_TOPOLOGY];
    bool has_racks = false;
    for (size_t row = 0; row < cluster->count; row++) {
        struct node_place place = switch_tree_place(tree, site_cell(cluster, row, "node"));
        has_racks |= place.rack != NO_NAME;
        if (place.rack != NO_NAME)
            site_put(cluster, row, "rack", interned_text(&tree->switch_names, place.rack));
        if (place.domain != NO_NAME)
            site_put(cluster, row, "domain", interned_text(&tree->domain_names, place.domain));
    }
    if (!has_racks) {
        diag_warn(dump->diag, "%s names none of the cluster's nodes, so the site has no topology",
                  dump->import.stream->name);
        return;
    }
    for (uint32_t id = 0; id < tree->switch_names.count; id++) {
        if (!tree->switches[id].used)
            continue;
        size_t row = site_table_add_row(topology);
        site_put(topology, row, "switch", interned_text(&tree->switch_names, id));
        site_put(topology, row, "parent",
                 interned_text(&tree->switch_names, tree->switches[id].parent));
    }
    site_table_column(topology, "parent");
    site_table_column(topology, "uplink_gbps");
    diag_warn(dump->diag, DIAG_NOTE "topology.csv: %zu switches; " NO_LINK_SPEEDS, topology->count);
}

static bool read_topology(struct dump *dump)
{
    struct switch_tree tree = {0};
    bool read = import_topology_conf(&dump->import, &tree);
    if (read)
        store(dump, &tree);
    switch_tree_free(&tree);
    return read;
}

bool dump_read_topology(struct dump *dump)
{
    static const char reported[] = "scontrol-topology.txt";
    return dump_read(dump, dump_has(dump, reported) ? reported : "topology.conf", read_topology);
}
