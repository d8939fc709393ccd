#include "policy_specs.h"

#include "check.h"

#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PLACERS_POLICY "srtf"

static const char *const required_policy_options[] = {
    "external:command=external-fifo", "optimal:work=20:variables=600", "lp-round:variables=600",
    "search:evaluations=200",         "learned:model=untrained",       NULL};
static const char *const required_placer_options[] = {"learned:model=untrained", NULL};

const char *const plain_queue_variants[] = {
    "fifo:skip=yes",
    "fifo:aware=no",
    "backfill:depth=3:estimate=predicted",
    "backfill:depth=all:noise=1:aware=no",
    "sjf:aging=0.5:estimate=column",
    "srsf:estimate=predicted:noise=0.5",
    "edf:admit=yes",
    "edf:preempt=no",
    "round-robin:quantum=30",
    "gittins:thresholds=200/1000:promote=3",
    "gittins:thresholds=none:tick=60",
    "e-las:thresholds=100/1000",
    "las:thresholds=100/1000",
    "las:thresholds=100/1000:order=start:move=no",
    "las:thresholds=200:promote=2:tick=30",
    "las:thresholds=none:tick=60:aware=no",
    NULL,
};

/* One line for each further option that takes a policy down another path. */
static const char *const policy_variants[] = {
    "gandiva:pairs=no",
    "gandiva:equal=gpu-time",
    "priority:preempt=class:skip=no",
    "priority:user_quota=8:borrow=yes",
    "fair-share:backfill=yes",
    "fair-share:algorithm=classic:skip=yes:period=0:priority=500",
    "drf:by=entity:skip=no",
    "tetris:by=entity:estimate=predicted",
    "antman:user_quota=8",
    "hawk:long=200:reserved=0.3",
    "sparrow:late=no",
    "kueue:fair=yes",
    "max-min:pairs=yes",
    "max-min:aware=no:resolve=120",
    "min-cost:slo=yes",
    "hierarchical:within=fifo",
    "pollux:ramp=yes",
    "chronus:refused=wait:lease=30",
    "chronus:window=2",
    "pollux:aware=no:draw=yes:delay=30",
    "elasticflow:refused=wait:estimate=predicted",
    "lucid:profiler=1:profile=20",
    "allox:window=4",
    "flow:preempt=no",
    "quasar:classify=yes:trained=1",
    "learned:model=untrained:resize=yes",
    NULL,
};

static const char *const placer_variants[] = {"pack:strict=yes", "spread:split=no",
                                              "best-fit:steps=100", NULL};

static bool is_one_of(const char *name, const char *spaced_names)
{
    const char *at = spaced_names;
    for (size_t length = strlen(name); (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_work_conserving(const struct spec *spec, const struct policy *policy)
{
    if (is_one_of(policy->name, " fifo sjf qssf priority fair-share drf "))
        return spec_flag(spec, "skip") && !strstr(spec->typed, "backfill=yes") &&
               !strstr(spec->typed, "_quota=") && !strstr(spec->typed, "entities=");
    if (!strcmp(policy->shape, "share"))
        return strcmp(policy->name, "min-cost") != 0 && !strstr(spec->typed, "rounds=gavel") &&
               !strstr(spec->typed, "rounds=sia") && !strstr(spec->typed, "resolve=");
    if (!strcmp(policy->name, "edf"))
        return !spec_flag(spec, "admit");
    return !strcmp(policy->shape, "elastic") ||
           is_one_of(policy->name, " srtf srsf las gittins e-las round-robin gandiva tetris flow ");
}

unsigned traits_of(const struct sim_config *config)
{
    const struct policy *policy = config->sched.policy->policy;
    const struct spec *spec = &config->sched.policy->spec, *placer = &config->sched.placer->spec;
    bool borrows = is_one_of(policy->name, " antman borg ") ||
                   (!strcmp(policy->name, "priority") && spec_flag(spec, "borrow"));
    unsigned traits = borrows ? BORROWS_FREELY : 0;
    bool may_refuse = is_one_of(config->sched.placer->placer->name, " skew hived ") ||
                      strstr(placer->typed, "strict=yes") || strstr(placer->typed, "split=no");
    if (may_refuse || config->options.schedulers > 1 || config->options.decision_delay ||
        config->options.decide_in_rounds || config->options.mtbf)
        return traits;
    if (is_work_conserving(spec, policy))
        traits |= WORK_CONSERVING;
    if (is_one_of(policy->name, " max-min finish-time-fair hierarchical gandiva-fair min-cost ") &&
        !strstr(spec->typed, "within=fifo") && !strstr(spec->typed, "slo=yes") &&
        !strstr(spec->typed, "objective=sum") && !strstr(spec->typed, "slack="))
        traits |= STARVATION_FREE;
    return traits;
}

/* The example plug-in, which `make tools` builds beside the folder of this program. */
static const char *plugin_spec(void)
{
    static char spec[PATH_MAX + 64];
    char program[PATH_MAX] = "";
    CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    snprintf(spec, sizeof spec, "plugin:path=%s/../mocks/plugin.so", dirname(program));
    return spec;
}

static const char *with_options(const char *name, const char *const *specs)
{
    if (!strcmp(name, "plugin"))
        return plugin_spec();
    for (size_t length = strlen(name); *specs; specs++)
        if (!strncmp(*specs, name, length) && (*specs)[length] == ':')
            return *specs;
    return name;
}

const char *policy_spec(const char *name)
{
    return with_options(name, required_policy_options);
}

const char *placer_spec(const char *name)
{
    return with_options(name, required_placer_options);
}

static bool is_picked(const char *spec, const char *variable, const char *other_variable)
{
    const char *pattern = getenv(variable);
    if (!pattern)
        return !getenv(other_variable);
    regex_t regex;
    CHECK(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    bool picked = regexec(&regex, spec, 0, NULL, 0) == 0;
    regfree(&regex);
    return picked;
}

bool policy_is_picked(const char *spec)
{
    return is_picked(spec, "POLICIES", "PLACERS");
}

struct spec_case {
    const char *policy, *placer;
    enum spec_filter filter;
    property *check;
};

static void run_case(const void *argument)
{
    const struct spec_case *c = argument;
    struct arena arena = {0};
    struct diag diag = {0};
    struct policy_choice policy;
    struct placer_choice placer;
    CHECK_OK(policy_choose(&policy, c->policy, &arena, &diag), &diag);
    CHECK_OK(placer_choose(&placer, c->placer, &arena, &diag), &diag);
    bool online = !policy_needs_trace(&policy) && !placer_needs_trace(&placer);
    bool wanted = !(policy.policy->needs & NEEDS_RECORD) && (online || c->filter == ALL_SPECS);
    arena_free(&arena);
    if (wanted)
        c->check(c->policy, c->placer);
}

static void check_policy(enum spec_filter filter, property *check, const char *spec)
{
    if (policy_is_picked(spec))
        check_part(run_case, &(struct spec_case){spec, "pack", filter, check});
}

static void check_placer(enum spec_filter filter, property *check, const char *spec)
{
    if (is_picked(spec, "PLACERS", "POLICIES"))
        check_part(run_case, &(struct spec_case){PLACERS_POLICY, spec, filter, check});
}

void for_each_spec(enum spec_filter filter, property *check)
{
    for (const struct policy *const *policy = policies; *policy; policy++)
        check_policy(filter, check, policy_spec((*policy)->name));
    for (const char *const *spec = plain_queue_variants; *spec; spec++)
        check_policy(filter, check, *spec);
    for (const char *const *spec = policy_variants; *spec; spec++)
        check_policy(filter, check, *spec);
    for (const struct placer *const *placer = placers; *placer; placer++)
        check_placer(filter, check, placer_spec((*placer)->name));
    for (const char *const *spec = placer_variants; *spec; spec++)
        check_placer(filter, check, *spec);
}
