/* Finds names in limits and reservations that were probably meant for some job, and match none. */
#include "model/workload.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 256 }; /* longer ones are compared by their first bytes */

/* A cap on the QOS "normal" is easily set for a log that names no QOS. */
static void warn_of_class_limits(const struct workload *workload, struct diag *diag)
{
    const struct limits *limits = &workload->limits;
    if (!workload->jobs->count)
        return;
    for (size_t i = 0; !workload->jobs->classes.count && i < limits->count; i++) {
        uint32_t class_name = limits->rows[i].scope[SCOPE_CLASS];
        if (class_name == SCOPE_ALL || class_name == SCOPE_EACH)
            continue;
        diag_warn(diag, "no job has a class, so the limit on the class or QOS \"%s\" holds nothing",
                  escaped(interned_text(&limits->names, class_name)).text);
        return;
    }
}

static size_t lower_case(char *lowered, const char *name)
{
    size_t length = strnlen(name, LONGEST_NAME);
    for (size_t i = 0; i < length; i++)
        lowered[i] = (char)tolower((unsigned char)name[i]);
    return length;
}

/* The jobs' names of one kind. */
struct job_names {
    const char *kind;
    const struct intern_table *names;
    struct intern_table lowered; /* filled on the first miss */
};

/* Returns whether it has warned. */
static bool warn_of_case(struct job_names *known, const char *table, const char *name,
                         struct diag *diag)
{
    char lowered[LONGEST_NAME];
    if (intern_find(known->names, name, strlen(name)) != NO_NAME)
        return false;
    bool is_first_miss = !known->lowered.count;
    for (uint32_t id = 0; is_first_miss && id < known->names->count; id++)
        if (intern(&known->lowered, lowered,
                   lower_case(lowered, interned_text(known->names, id))) == NO_NAME)
            return false;
    if (intern_find(&known->lowered, lowered, lower_case(lowered, name)) == NO_NAME)
        return false;
    diag_warn(diag, "the %s \"%s\" in the %s matches no job, since case matters in names",
              known->kind, escaped(name).text, table);
    return true;
}

void workload_warn_unmatched_names(const struct workload *workload, struct diag *diag)
{
    const struct jobs *jobs = workload->jobs;
    const struct limits *limits = &workload->limits;
    struct job_names known[SCOPE_COUNT] = {
        [SCOPE_USER] = {"user", .names = &jobs->users},
        [SCOPE_ENTITY] = {"entity", .names = &jobs->entities},
        [SCOPE_CLASS] = {"class", .names = &jobs->classes},
        [SCOPE_PARTITION] = {"partition", .names = &jobs->partitions}};
    const struct intern_table *reserved_for[SCOPE_COUNT] = {
        [SCOPE_USER] = &workload->reservations.users,
        [SCOPE_ENTITY] = &workload->reservations.entities};
    warn_of_class_limits(workload, diag);
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        bool warned = false;
        for (size_t i = 0; !warned && i < limits->count; i++) {
            uint32_t id = limits->rows[i].scope[scope];
            warned = id != SCOPE_ALL && id != SCOPE_EACH &&
                     warn_of_case(&known[scope], "limits", interned_text(&limits->names, id), diag);
        }
        for (uint32_t id = 0; !warned && reserved_for[scope] && id < reserved_for[scope]->count;
             id++)
            warned = warn_of_case(&known[scope], "reservations",
                                  interned_text(reserved_for[scope], id), diag);
        intern_table_free(&known[scope].lowered);
    }
}
