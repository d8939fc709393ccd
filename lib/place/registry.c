#include "place/placer.h"

#include "base/suggest.h"

#include <string.h>

#define PLACER(symbol) extern const struct placer symbol;
#include "place/registry.def"
#undef PLACER

const struct placer *const placers[] = {
#define PLACER(symbol) &(symbol),
#include "place/registry.def"
    NULL,
};

bool placer_choose(struct placer_choice *choice, const char *typed, struct arena *arena,
                   struct diag *diag)
{
    struct suggestion suggestion = {.typed = spec_name(typed, arena)};
    if (!suggestion.typed)
        return fail_memory(diag);
    for (size_t i = 0; placers[i]; i++)
        if (!strcmp(placers[i]->name, suggestion.typed)) {
            *choice = (struct placer_choice){.placer = placers[i]};
            return spec_parse(&choice->spec, typed, placers[i]->options, arena, diag);
        }
    for (size_t i = 0; placers[i]; i++)
        suggestion_offer(&suggestion, placers[i]->name);
    return fail_usage(diag, "unknown placer \"%s\"; did you mean \"%s\"?",
                      escaped(suggestion.typed).text, suggestion.nearest);
}
