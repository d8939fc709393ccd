/* What plug-in policies and placers share: loading, checking, and reporting a hook's failure. */
#include "api/plugin.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_STATE_BYTES = 1 << 30 };

const struct option_spec plugin_options[] = {
    {"path", OPTION_TEXT, .help = "a shared object, built against gpusched.h"},
    {"args", OPTION_TEXT, .help = "text for the plug-in"},
    {0},
};

static bool check_common(const char *name, uint32_t unknown_flags, size_t bytes, struct diag *diag)
{
    if (!name || !*name)
        return fail_usage(diag, "a policy or placer needs a name");
    if (unknown_flags)
        return fail_usage(diag, "%s: unknown flags %#x", escaped(name).text, unknown_flags);
    return bytes <= MOST_STATE_BYTES ||
           fail_usage(diag, "%s: the limit of state_bytes and job_bytes is 1 GiB",
                      escaped(name).text);
}

bool plugin_read_policy(gs_policy *own, const gs_policy *given, struct diag *diag)
{
    const uint32_t queue_flags = GS_QUEUE_SKIP | GS_QUEUE_PREEMPT;
    if (!read_struct(own, sizeof *own, SIZE_THROUGH(gs_policy, destroy), given, "gs_policy", diag))
        return false;
    uint32_t unknown = own->flags & ~(GS_OUTSIDE_STATE | GS_READS_RUN_TIMES | queue_flags);
    size_t bytes = own->state_bytes > own->job_bytes ? own->state_bytes : own->job_bytes;
    return check_common(own->name, unknown, bytes, diag) &&
           (!own->decide || !(own->flags & queue_flags) ||
            fail_usage(diag, "%s: the GS_QUEUE flags are for a policy without a decide hook",
                       escaped(own->name).text));
}

bool plugin_read_placer(gs_placer *own, const gs_placer *given, struct diag *diag)
{
    const uint32_t known = GS_OUTSIDE_STATE | GS_READS_RUN_TIMES | GS_REFUSES_BY_JOB;
    return read_struct(own, sizeof *own, SIZE_THROUGH(gs_placer, destroy), given, "gs_placer",
                       diag) &&
           check_common(own->name, own->flags & ~known, own->state_bytes, diag) &&
           (own->place || fail_usage(diag, "%s has no place hook", escaped(own->name).text));
}

static void *open_object(const char *path, struct arena *arena, struct diag *diag)
{
    /* Without a slash, dlopen would search the system's folders. */
    char *file = arena_array(arena, char, strlen(path) + sizeof "./");
    if (!file)
        return NULL;
    stpcpy(stpcpy(file, strchr(path, '/') ? "" : "./"), path);
    void *object = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!object)
        diag_record(diag, FAILURE_INPUT, "cannot load the plug-in: %s", dlerror());
    return object;
}

const void *plugin_load(const struct spec *spec, const char *symbol, struct arena *arena,
                        struct diag *diag)
{
    const char *path = spec_value(spec, "path")->text;
    if (!path)
        diag_record(diag, FAILURE_USAGE, "plugin needs path=FILE");
    void *object = path ? open_object(path, arena, diag) : NULL;
    if (!object)
        return NULL;
    const void *(*entry)(uint32_t abi);
    *(void **)&entry = dlsym(object, symbol);
    dlclose(object);
    const void *given = entry ? entry(GS_ABI) : NULL;
    if (!entry)
        diag_record(diag, FAILURE_INPUT, "%s: it has no function %s", path, symbol);
    else if (!given)
        diag_record(diag, FAILURE_INPUT, "%s: it was not built for version %d of the interface",
                    path, GS_ABI);
    return given;
}

gs_setup plugin_setup(const struct spec *spec, uint64_t seed)
{
    const char *args = spec_value(spec, "args")->text;
    return (gs_setup){sizeof(gs_setup), &host_functions, args ? args : "", NULL, seed, NAN, NAN};
}

bool hook_end(gs_scheduler *view, const char *name, gs_status status)
{
    const char *message = view->handle.diag.error;
    view->access = ACCESS_NONE;
    if (status == GS_OK)
        return !view->run_diag->failure;
    diag_record(view->run_diag, status == GS_STOPPED ? FAILURE_CLOSED_PIPE : FAILURE_INPUT,
                "%s: at time %.15g: %s", escaped(name).text, gs_now(view),
                *message ? message : "a hook failed");
    return false;
}
