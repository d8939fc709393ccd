/* What a site changes in the jobs: the column qos of its entities table moves them to a class. */
#include "model/site.h"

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

static bool applies(const struct site_association *row, const struct jobs *jobs,
                    const struct job_spec *spec)
{
    const char *slash = strrchr(row->path, '/');
    size_t length = !*row->user ? strlen(row->path) : slash ? (size_t)(slash - row->path) : 0;
    return (!*row->user || !strcmp(row->user, interned_text(&jobs->users, spec->user))) &&
           covers(row->path, length, interned_text(&jobs->entities, spec->entity));
}

static bool copy_jobs(struct site *site, const struct jobs *jobs)
{
    struct job_spec *specs = arena_array(&site->arena, struct job_spec, jobs->count);
    if (!specs || !(site->jobs = arena_array(&site->arena, struct jobs, 1)))
        return false;
    *site->jobs = *jobs;
    site->jobs->specs = memcpy(specs, jobs->specs, jobs->count * sizeof *specs);
    site->jobs->classes = (struct intern_table){0};
    for (uint32_t id = 0; id < jobs->classes.count; id++)
        if (intern(&site->jobs->classes, jobs->classes.items[id].text,
                   jobs->classes.items[id].length) != id)
            return false;
    return true;
}

/* Rows are applied in order, so a user's, which follows its account's, has the last word. */
const struct jobs *site_jobs(struct site *site, const struct jobs *jobs)
{
    for (size_t i = 0; jobs->count && i < site->rules.association_count; i++) {
        const struct site_association *row = &site->rules.associations[i];
        if (!*row->qos)
            continue;
        uint32_t qos = site->jobs || copy_jobs(site, jobs)
                           ? intern(&site->jobs->classes, row->qos, strlen(row->qos))
                           : NO_NAME;
        if (qos == NO_NAME)
            return NULL;
        for (struct job_spec *spec = site->jobs->specs; spec < site->jobs->specs + jobs->count;
             spec++)
            if (applies(row, jobs, spec))
                spec->class_name = qos;
    }
    return site->jobs ? site->jobs : jobs;
}
