#include "api/config.h"

#include "api/plugin.h"
#include "base/suggest.h"

#include <string.h>

/* The options that do not bear on the inputs come first. */
enum { RUN_FLAGS = 4 };

static const struct flag config_flags[] = {
    {"policy", "P", .fallback = "fifo"},
    PLACER_FLAG,
    SEED_FLAG,
    {"snapshots", "yes|no", .fallback = "yes"},
    CLUSTER_FLAG,
    {"jobs", "F", .table = true},
    {.group = workload_flags},
    {.group = engine_flags},
    {.group = world_flags},
    {0},
};

static const char *const no_yes[] = {"no", "yes", NULL};

static void pass_warning(void *context, const char *text)
{
    const struct callbacks *callbacks = context;
    if (callbacks->warn)
        callbacks->warn(callbacks->warn_context, text);
}

gs_config *gs_config_new(void)
{
    struct mem_region *region = mem_region_enter(NULL);
    gs_config *config = mem_calloc(1, sizeof *config);
    mem_region_enter(region);
    if (!config)
        return NULL;
    config->handle =
        (struct handle){HANDLE_CONFIG, {.warn = pass_warning, .context = &config->callbacks}};
    config->flags.diag = &config->handle.diag;
    if (flags_accept(&config->flags, config_flags))
        return config;
    mem_free(config);
    return NULL;
}

static void unload(gs_config *config)
{
    struct shared_inputs *loaded = config->loaded;
    config->loaded = NULL;
    if (!loaded || --loaded->users)
        return;
    inputs_free(&loaded->inputs);
    gs_config_free(loaded->options);
    mem_free(loaded);
}

void gs_config_free(gs_config *config)
{
    if (!handle_is(config, HANDLE_CONFIG))
        return;
    unload(config);
    for (size_t i = 0; i < config->flags.count; i++)
        gs_table_free(config->tables[i]);
    arena_free(&config->arena);
    mem_free(config);
}

static const char *keep_text(gs_config *config, const char *text)
{
    return text ? arena_text(&config->arena, text, strlen(text)) : NULL;
}

/* Gives the flag a value: a further one if it is repeatable. */
static bool add_value(gs_config *config, struct flag_use *use, const char *value)
{
    size_t kept = use->flag->repeatable ? use->count : 0;
    const char **values = arena_array(&config->arena, const char *, kept + 1);
    if (!values)
        return false;
    for (size_t i = 0; i < kept; i++)
        values[i] = use->values[i];
    values[kept] = keep_text(config, value);
    use->values = values;
    use->count = kept + (values[kept] || !value);
    return !config->arena.failed;
}

gs_config *gs_config_copy(const gs_config *config)
{
    gs_config *copy = handle_is(config, HANDLE_CONFIG) ? gs_config_new() : NULL;
    if (!copy)
        return NULL;
    struct mem_region *region = mem_region_enter(NULL);
    for (size_t i = 0; i < config->flags.count; i++) {
        const struct flag_use *use = &config->flags.uses[i];
        for (size_t k = 0; k < use->count; k++)
            add_value(copy, &copy->flags.uses[i], use->values[k]);
        copy->flags.uses[i].table = use->table;
        copy->tables[i] = table_share(config->tables[i]);
    }
    copy->callbacks = config->callbacks;
    copy->policy = config->policy;
    copy->policy.name = keep_text(copy, config->policy.name);
    copy->policy_context = config->policy_context;
    copy->placer = config->placer;
    copy->placer.name = keep_text(copy, config->placer.name);
    copy->placer_context = config->placer_context;
    if ((copy->loaded = config->loaded))
        copy->loaded->users++;
    mem_region_enter(region);
    if (!copy->arena.failed)
        return copy;
    gs_config_free(copy);
    return NULL;
}

static struct flag_use *find_option(gs_config *config, const char *name)
{
    struct diag *diag = &config->handle.diag;
    if (!require(diag, name, "the option's name"))
        return NULL;
    struct flag_use *use = flags_find(&config->flags, name);
    if (use)
        return use;
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < config->flags.count; i++)
        suggestion_offer(&suggestion, config->flags.uses[i].flag->name);
    diag_record(diag, FAILURE_USAGE, "unknown option \"%s\"; did you mean \"%s\"?",
                escaped(name).text, suggestion.nearest);
    return NULL;
}

/* Forgets whatever depended on the option's old value. */
static void note_change(gs_config *config, struct flag_use *use)
{
    size_t position = (size_t)(use - config->flags.uses);
    if (position >= RUN_FLAGS)
        unload(config);
    if (!strcmp(use->flag->name, "policy"))
        config->policy.size = 0;
    if (!strcmp(use->flag->name, "placer"))
        config->placer.size = 0;
    gs_table_free(config->tables[position]);
    config->tables[position] = NULL;
    use->table = (struct table_source){0};
}

static bool set_option(gs_config *config, const char *name, const char *value)
{
    struct flag_use *use = find_option(config, name);
    if (!use)
        return false;
    bool is_switch = !use->flag->value;
    if (is_switch && value && strcmp(value, "yes") != 0 && strcmp(value, "no") != 0)
        return fail_usage(&config->handle.diag, "--%s: expected yes or no, got \"%s\"", name,
                          escaped(value).text);
    note_change(config, use);
    if (value && (!is_switch || !strcmp(value, "yes")))
        return add_value(config, use, value);
    use->count = 0;
    return true;
}

gs_status gs_config_set(gs_config *config, const char *name, const char *value)
{
    struct call call;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    return call_leave(&call, set_option(config, name, value));
}

gs_status config_set_given(gs_config *config, const struct flags *flags, const char *const *skipped)
{
    gs_status status = GS_OK;
    for (const struct flag_use *use = flags->uses; use < flags->uses + flags->count; use++) {
        const char *name = use->flag->name, *const *skip = skipped;
        while (*skip && strcmp(*skip, name) != 0)
            skip++;
        for (size_t i = 0; !status && !*skip && i < use->count; i++)
            if (flags_find(&config->flags, name))
                status = gs_config_set(config, name, use->flag->value ? use->values[i] : "yes");
    }
    return status;
}

static bool set_table(gs_config *config, const char *name, const gs_table *table)
{
    struct diag *diag = &config->handle.diag;
    struct flag_use *use = find_option(config, name);
    if (!use || !table_check(table, diag))
        return false;
    if (!use->flag->table && strcmp(name, "cluster") != 0)
        return fail_usage(diag, "--%s takes no table", name);
    note_change(config, use);
    config->tables[use - config->flags.uses] = table_share(table);
    use->table = table->source;
    return add_value(config, use, table->source.path);
}

gs_status gs_config_set_table(gs_config *config, const char *name, const gs_table *table)
{
    struct call call;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    return call_leave(&call, set_table(config, name, table));
}

gs_status gs_config_set_policy(gs_config *config, const gs_policy *policy, void *context)
{
    struct call call;
    gs_policy own;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    bool valid = plugin_read_policy(&own, policy, &config->handle.diag) &&
                 (own.name = keep_text(config, own.name)) && set_option(config, "policy", "plugin");
    if (valid) {
        config->policy = own;
        config->policy_context = context;
    }
    return call_leave(&call, valid);
}

gs_status gs_config_set_placer(gs_config *config, const gs_placer *placer, void *context)
{
    struct call call;
    gs_placer own;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    bool valid = plugin_read_placer(&own, placer, &config->handle.diag) &&
                 (own.name = keep_text(config, own.name)) && set_option(config, "placer", "plugin");
    if (valid) {
        config->placer = own;
        config->placer_context = context;
    }
    return call_leave(&call, valid);
}

gs_status gs_config_on_warning(gs_config *config, gs_warning_fn *warn, void *context)
{
    if (!handle_is(config, HANDLE_CONFIG))
        return GS_INVALID;
    config->callbacks.warn = warn;
    config->callbacks.warn_context = context;
    return GS_OK;
}

gs_status gs_config_on_progress(gs_config *config, gs_progress_fn *progress, void *context)
{
    if (!handle_is(config, HANDLE_CONFIG))
        return GS_INVALID;
    config->callbacks.progress = progress;
    config->callbacks.progress_context = context;
    return GS_OK;
}

static gs_status set_stream(gs_config *config, enum run_stream stream,
                            struct stream_callback callback)
{
    if (!handle_is(config, HANDLE_CONFIG))
        return GS_INVALID;
    config->callbacks.streams[stream] = callback;
    return GS_OK;
}

gs_status gs_config_on_timeline(gs_config *config, int header, gs_write_fn *write, void *context)
{
    return set_stream(config, STREAM_TIMELINE, (struct stream_callback){write, context, header});
}

gs_status gs_config_on_reasons(gs_config *config, int header, gs_write_fn *write, void *context)
{
    return set_stream(config, STREAM_REASONS, (struct stream_callback){write, context, header});
}

static bool choose_policy(const gs_config *config, struct policy_choice *choice,
                          struct arena *arena)
{
    const char *typed = flags_text(&config->flags, "policy");
    struct diag *diag = config->flags.diag;
    const char *name = spec_name(typed, arena);
    if (name && !strcmp(name, manual_policy.name))
        return policy_configure(choice, &manual_policy, typed, arena, diag);
    if (!policy_choose(choice, typed, arena, diag))
        return false;
    if (config->policy.size)
        choice->spec.typed = config->policy.name;
    return true;
}

bool config_parse(const gs_config *config, struct run_options *options, struct arena *arena)
{
    const struct flags *flags = &config->flags;
    *options = (struct run_options){0};
    if (!choose_policy(config, &options->policy, arena) ||
        !placer_choose(&options->placer, flags_text(flags, "placer"), arena, flags->diag))
        return false;
    options->sim.sched = read_engine_options(flags);
    options->sim.options = read_world_options(flags);
    const struct policy *policy = options->policy.policy;
    if (policy->restarts && (!flags_given(flags, "preempted") || policy->needs & NEEDS_RECORD)) {
        options->sim.options.policy_restarts = options->sim.options.preempted != PREEMPTED_RESTART;
        options->sim.options.preempted = PREEMPTED_RESTART;
    }
    options->sim.sched.policy = &options->policy;
    options->sim.sched.placer = &options->placer;
    options->sim.sched.seed = (uint64_t)flags_integer(flags, "seed", 0, INT64_MAX);
    options->snapshots = flags_choice(flags, "snapshots", no_yes);
    read_workload_options(flags);
    return !flags->diag->failure;
}

/* Checks the options, and tells whether the policy runs jobs as they were recorded. */
static bool check_options(gs_config *config, bool *as_recorded)
{
    struct run_options options;
    struct arena arena = {0};
    bool valid = config_parse(config, &options, &arena);
    *as_recorded = valid && options.policy.policy->needs & NEEDS_RECORD;
    arena_free(&arena);
    return valid;
}

gs_status gs_config_check(gs_config *config)
{
    struct call call;
    bool as_recorded;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    return call_leave(&call, check_options(config, &as_recorded));
}

static bool load(gs_config *config, struct input_parts parts)
{
    unload(config);
    struct shared_inputs *loaded = mem_calloc(1, sizeof *loaded);
    if (!loaded || !(loaded->options = gs_config_copy(config))) {
        mem_free(loaded);
        return false;
    }
    loaded->users = 1;
    config->loaded = loaded;
    struct flags *flags = &loaded->options->flags;
    flags->diag = &config->handle.diag;
    bool read = inputs_load(&loaded->inputs, flags, parts);
    flags->diag = &loaded->options->handle.diag;
    if (!read)
        unload(config);
    else
        workload_warn_unmatched_names(&loaded->inputs.workload, &config->handle.diag);
    return read;
}

bool config_load(gs_config *config)
{
    bool as_recorded;
    if (config->loaded)
        return true;
    if (!check_options(config, &as_recorded) ||
        !load(config, (struct input_parts){.jobs_table = flags_table(&config->flags, "jobs")}))
        return false;
    workload_warn_unpriced(&config->loaded->inputs.workload, &config->handle.diag);
    if (!as_recorded) {
        workload_warn_rejected(&config->loaded->inputs.workload, &config->handle.diag);
        workload_warn_load(&config->loaded->inputs.workload, &config->handle.diag);
    }
    return true;
}

gs_status gs_config_load(gs_config *config)
{
    struct call call;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    return call_leave(&call, config_load(config));
}

gs_status config_load_parts(gs_config *config, struct input_parts parts)
{
    struct call call;
    if (!call_enter(&call, config, HANDLE_CONFIG))
        return GS_INVALID;
    bool loaded = load(config, parts);
    if (loaded)
        workload_warn_rejected(&config->loaded->inputs.workload, &config->handle.diag);
    return call_leave(&call, loaded);
}
