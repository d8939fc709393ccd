#include "policy/policy.h"

#include "base/suggest.h"

#include <string.h>

#define POLICY(symbol) extern const struct policy symbol;
#include "policy/registry.def"
#undef POLICY

const struct policy *const policies[] = {
#define POLICY(symbol) &(symbol),
#include "policy/registry.def"
    NULL,
};

bool policy_configure(struct policy_choice *choice, const struct policy *policy, const char *typed,
                      struct arena *arena, struct diag *diag)
{
    static const struct option_spec common[] = {
        {"aware", OPTION_FLAG, "yes", .help = "no hides the speeds of GPU types"},
        {"overload", OPTION_FLAG, "yes", .help = "has no effect; earlier releases needed it"},
        {0},
    };
    *choice = (struct policy_choice){.policy = policy};
    const struct option_spec options[] = {
        {.type = OPTION_GROUP, .group = choice->policy->options},
        {.type = OPTION_GROUP, .group = common},
        {0},
    };
    return spec_parse(&choice->spec, typed, options, arena, diag);
}

bool policy_choose(struct policy_choice *choice, const char *typed, struct arena *arena,
                   struct diag *diag)
{
    struct suggestion suggestion = {.typed = spec_name(typed, arena)};
    if (!suggestion.typed)
        return fail_memory(diag);
    for (size_t i = 0; policies[i]; i++)
        if (!strcmp(policies[i]->name, suggestion.typed))
            return policy_configure(choice, policies[i], typed, arena, diag);
    for (size_t i = 0; policies[i]; i++)
        suggestion_offer(&suggestion, policies[i]->name);
    return fail_usage(diag, "unknown policy \"%s\"; did you mean \"%s\"?",
                      escaped(suggestion.typed).text, suggestion.nearest);
}
