#include "policy/common/named_numbers.h"

#include "base/parse.h"

#include <string.h>
#include <strings.h>

const struct option_spec class_options[] = {
    {"classes", OPTION_LIST, "high/2/guaranteed/2/low/0/opportunistic/0",
     .help = "CLASS/PRIORITY/...; any other class, or none, has 1"},
    {0},
};

bool named_numbers_read(struct named_numbers *list, const struct policy_setup *setup)
{
    const struct option_value *value = spec_value(setup->spec, list->key);
    if (!(list->items = arena_array(setup->arena, struct named_number, value->item_count / 2)))
        return fail_memory(setup->diag);
    for (size_t i = list->first; i < value->item_count; i += 2) {
        double number;
        if (i + 1 == value->item_count || !parse_number(value->items[i + 1], &number) ||
            number > 1e12 || number < (list->zero_allowed ? 0 : 1e-12))
            return fail_usage(setup->diag, "%s: %s: expected a number %s after \"%s\"%s",
                              setup->spec->name, list->key,
                              list->zero_allowed ? "from 0 to 1e12" : "above 0, up to 1e12,",
                              escaped(value->items[i]).text,
                              i + 2 < value->item_count ? " (write a/b in a name as a\\/b)" : "");
        list->items[list->count++] = (struct named_number){value->items[i], .number = number};
    }
    return true;
}

bool named_numbers_find(struct named_numbers *list, const char *name, double *number)
{
    bool found = false;
    for (struct named_number *item = list->items; item < list->items + list->count; item++)
        if (!(list->any_case ? strcasecmp : strcmp)(item->name, name)) {
            *number = item->number;
            found = item->used = true;
        }
    return found;
}

void named_numbers_warn(const struct named_numbers *list, const struct policy_setup *setup)
{
    for (size_t i = 0; i < list->count && spec_value(setup->spec, list->key)->given; i++)
        if (!list->items[i].used)
            diag_warn(setup->diag, "%s: %s: no job belongs to \"%s\"", setup->spec->name, list->key,
                      escaped(list->items[i].name).text);
}

bool class_priorities_read(struct class_priorities *classes, const struct policy_setup *setup)
{
    *classes = (struct class_priorities){{"classes", .zero_allowed = true, .any_case = true},
                                         .highest = 1};
    if (!named_numbers_read(&classes->list, setup))
        return false;
    for (size_t i = 0; i < classes->list.count; i++)
        classes->highest = fmax(classes->highest, classes->list.items[i].number);
    return true;
}

bool class_priority(struct class_priorities *classes, const struct policy_setup *setup,
                    const struct job_spec *spec, double *priority)
{
    size_t row = (uint32_t)(spec->class_name + 1);
    if (!arena_reserve(setup->arena, classes->by_class, classes->capacity, row + 1))
        return fail_memory(setup->diag);
    struct named_number *known = &classes->by_class[row];
    if (!known->used) {
        *known = (struct named_number){
            interned_text(&setup->workload->jobs->classes, spec->class_name), 1, .used = true};
        if (row)
            named_numbers_find(&classes->list, known->name, &known->number);
    }
    *priority = known->number;
    return true;
}
