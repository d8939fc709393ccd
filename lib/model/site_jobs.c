/* What a site changes in the jobs: the column qos of its entities table moves them to a class,
 * those that name no partition get the default one, and some partitions make them exclusive. */
#include "model/site.h"

#include "model/fields.h"
#include "model/jobs.h"

#include <string.h>

/* Whether the path is the entity, one above it, or ends in its name. */
static bool covers(const char *path, size_t length, const char *entity)
{
    size_t own = strlen(entity);
    if (own >= length)
        return !strncmp(path, entity, length) && (own == length || entity[length] == '/');
    return own && path[length - own - 1] == '/' && !strncmp(path + length - own, entity, own);
}

/* The path of the only row that ends in the name, unless a row has it as its path; else the name.
 */
static const char *whole_path(const struct site_rules *rules, const char *name)
{
    const char *path = name;
    size_t matches = 0;
    for (size_t i = 0; i < rules->association_count; i++) {
        const char *own = rules->associations[i].path, *slash = strrchr(own, '/');
        if (!strcmp(own, name))
            return name;
        if (slash && !strcmp(slash + 1, name) && !matches++)
            path = own;
    }
    return matches == 1 ? path : name;
}

/* By the number of each of the jobs' entities. NULL when out of memory. */
static const char **whole_paths(struct site *site, const struct jobs *jobs)
{
    const char **paths = arena_array(&site->arena, const char *, jobs->entities.count + 1);
    for (uint32_t id = 0; paths && id < jobs->entities.count; id++)
        paths[id] = whole_path(&site->rules, interned_text(&jobs->entities, id));
    return paths;
}

static bool applies(const struct site_association *row, const struct jobs *jobs,
                    const struct job_spec *spec, const char **paths)
{
    const char *slash = strrchr(row->path, '/');
    size_t length = !*row->user ? strlen(row->path) : slash ? (size_t)(slash - row->path) : 0;
    return (!*row->user || !strcmp(row->user, interned_text(&jobs->users, spec->user))) &&
           covers(row->path, length, spec->entity == NO_NAME ? "" : paths[spec->entity]);
}

static bool copy_names(struct intern_table *copy, const struct intern_table *names)
{
    for (uint32_t id = 0; id < names->count; id++)
        if (intern(copy, names->items[id].text, names->items[id].length) != id)
            return false;
    return true;
}

/* Gives the site its own requests and names, once. The specs are still those of `jobs`. */
static bool copy_requests(struct site *site, const struct jobs *jobs)
{
    if (site->jobs)
        return true;
    struct job_request *requests =
        arena_array(&site->arena, struct job_request, jobs->request_count);
    if (!requests || !(site->jobs = arena_array(&site->arena, struct jobs, 1)))
        return false;
    *site->jobs = *jobs;
    site->jobs->requests = memcpy(requests, jobs->requests, jobs->request_count * sizeof *requests);
    site->jobs->classes = site->jobs->partitions = (struct intern_table){0};
    return copy_names(&site->jobs->classes, &jobs->classes) &&
           copy_names(&site->jobs->partitions, &jobs->partitions);
}

/* Gives the site its own specs too, once. They take memory for every job. */
static bool copy_specs(struct site *site, const struct jobs *jobs)
{
    if (!copy_requests(site, jobs))
        return false;
    if (site->jobs->specs != jobs->specs)
        return true;
    struct job_spec *specs = arena_array(&site->arena, struct job_spec, jobs->count);
    if (!specs)
        return false;
    site->jobs->specs = memcpy(specs, jobs->specs, jobs->count * sizeof *specs);
    return true;
}

/* The last default partition that has nodes, or NULL. */
static const char *default_partition(const struct site *site)
{
    const struct site_table *cluster = &site->tables[SITE_CLUSTER];
    for (size_t p = site->rules.partition_count; p--;)
        for (size_t row = 0; site->rules.partitions[p].is_default && row < cluster->count; row++)
            if (items_include(site_cell(cluster, row, "partition"), site->rules.partitions[p].name))
                return site->rules.partitions[p].name;
    return NULL;
}

static bool fill_in_partitions(struct site *site, const struct jobs *jobs)
{
    const char *name = default_partition(site);
    for (size_t r = 0; name && r < jobs->request_count; r++)
        if (jobs->requests[r].partition == NO_NAME &&
            (!copy_requests(site, jobs) ||
             (site->jobs->requests[r].partition =
                  intern(&site->jobs->partitions, name, strlen(name))) == NO_NAME))
            return false;
    return true;
}

bool site_gives_whole_nodes(const struct site_rules *rules, const char *partitions)
{
    size_t listed = 0, exclusive = 0;
    for (size_t p = 0; p < rules->partition_count; p++)
        exclusive +=
            rules->partitions[p].exclusive && items_include(partitions, rules->partitions[p].name);
    const char *name;
    for (size_t length; exclusive && next_item(&partitions, &name, &length);)
        listed++;
    return rules->settings.select_type == SELECT_LINEAR || (exclusive && exclusive == listed);
}

/* Rows are applied in order, so a user's, which follows its account's, has the last word. */
const struct jobs *site_jobs(struct site *site, const struct jobs *jobs)
{
    if (!fill_in_partitions(site, jobs))
        return NULL;
    const char **paths = NULL;
    for (size_t i = 0; jobs->count && i < site->rules.association_count; i++) {
        const struct site_association *row = &site->rules.associations[i];
        if (!*row->qos)
            continue;
        uint32_t qos = copy_specs(site, jobs)
                           ? intern(&site->jobs->classes, row->qos, strlen(row->qos))
                           : NO_NAME;
        if (qos == NO_NAME || (!paths && !(paths = whole_paths(site, jobs))))
            return NULL;
        for (struct job_spec *spec = site->jobs->specs; spec < site->jobs->specs + jobs->count;
             spec++)
            if (applies(row, jobs, spec, paths))
                spec->class_name = qos;
    }
    return site->jobs ? site->jobs : jobs;
}
