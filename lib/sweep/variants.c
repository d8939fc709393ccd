#include "sweep/variants.h"

#include "base/arena_text.h"
#include "model/site_fields.h"

#include <string.h>
#include <strings.h>

const char *variant_spec(const struct setting_axis *axes, size_t count, size_t variant,
                         const struct spec *spec, struct arena *arena)
{
    const char *typed = spec->typed;
    for (const struct setting_axis *axis = axes; axis < axes + count; axis++) {
        const char *value = setting_value(axis, variant);
        if (axis->kind == SETTING_KEY && value && spec_find(spec, axis->name))
            typed = arena_format(arena, "%s:%s=%s", typed, axis->name, value);
    }
    return arena->failed ? NULL : typed;
}

/* The text as one word of a shell command. */
static const char *shell_word(const char *text, struct arena *arena)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=/:.,+";
    if (!text[strspn(text, plain)])
        return text;
    const char *word = "'";
    for (; *text; text++)
        word = *text == '\'' ? arena_format(arena, "%s'\\''", word)
                             : arena_format(arena, "%s%c", word, *text);
    return arena_format(arena, "%s'", word);
}

/* One change in Slurm's words. Sets *is_command unless it is a line of slurm.conf. */
static const char *slurm_change(const char *path, const char *value, bool *is_command,
                                struct arena *arena)
{
    const char *first_dot = strchr(path, '.'), *last_dot = strrchr(path, '.');
    const char *key = last_dot ? last_dot + 1 : path;
    *is_command = false;
    if (first_dot == last_dot) {
        const struct site_field *field = site_field_named(setting_fields, key);
        if (!field || !field->group)
            return arena_format(arena, "%s=%s", key, value);
        if (field->type != FIELD_SWITCH)
            return arena_format(arena, "%s=...,%s=%s", field->group, key, value);
        bool on = word_position("yes|true|1|on", value, strlen(value)) >= 0;
        return arena_format(arena, on ? "%s=...,%s" : "%s=... (without %s)", field->group, key);
    }
    const char *kind = arena_format(arena, "%.*s", (int)(first_dot - path), path);
    const char *name = arena_format(arena, "%.*s", (int)(last_dot - first_dot - 1), first_dot + 1);
    bool all = !strcmp(name, "*"), is_partition = !strcasecmp(kind, "partition");
    if (is_partition || !strcasecmp(kind, "node"))
        return arena_format(arena, "%s=%s ... %s=%s", is_partition ? "PartitionName" : "NodeName",
                            all ? "DEFAULT" : name, key, value);
    *is_command = true;
    const char *assignment = shell_word(arena_format(arena, "%s=%s", key, value), arena);
    if (!strcasecmp(kind, "reservation"))
        return arena_format(arena, "scontrol update ReservationName=%s %s", shell_word(name, arena),
                            assignment);
    return arena_format(arena, "sacctmgr modify %s%s%s set %s", kind,
                        all ? "" : " where name=", all ? "" : shell_word(name, arena), assignment);
}

const char *variant_for_slurm(const struct setting_axis *axes, size_t count, size_t variant,
                              bool commands, struct arena *arena)
{
    const char *lines = "";
    for (const struct setting_axis *axis = axes; axis < axes + count; axis++) {
        if (axis->kind != SETTING_SITE)
            continue;
        bool is_command;
        const char *line =
            slurm_change(axis->name, setting_value(axis, variant), &is_command, arena);
        if (is_command == commands)
            lines = arena_format(arena, "%s%s%s", lines, *lines ? "; " : "", line);
    }
    return arena->failed ? NULL : lines;
}
