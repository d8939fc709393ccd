/* The settings that a sweep varies with --set. A variant is one value of each. */
#ifndef SWEEP_VARIANTS_H
#define SWEEP_VARIANTS_H

#include "base/spec.h"

enum setting_kind {
    SETTING_FLAG,  /* an option of the simulation, such as round */
    SETTING_TRACE, /* a flag that describes generated jobs, such as users */
    SETTING_KEY,   /* an option of a policy or placer, such as depth */
    SETTING_NODES, /* the cluster's size, as cluster_resize counts it */
    SETTING_SITE,  /* a setting of the site, in Slurm's spelling */
};

struct setting_axis {
    const char *name;
    enum setting_kind kind;
    const char **values;
    size_t count;  /* of `values` */
    size_t stride; /* how many consecutive variants share a value */
};

/* Stands for the variant in which no varied setting is changed. */
#define AS_GIVEN SIZE_MAX

/* The setting's value in a variant; NULL for a varied one under AS_GIVEN. */
static inline const char *setting_value(const struct setting_axis *axis, size_t variant)
{
    if (variant == AS_GIVEN)
        return axis->count == 1 ? axis->values[0] : NULL;
    return axis->values[variant / axis->stride % axis->count];
}

/* The specification as typed, with the variant's values of those keys that it has. NULL when out of
 * memory. */
const char *variant_spec(const struct setting_axis *axes, size_t count, size_t variant,
                         const struct spec *spec, struct arena *arena);
/* The variant's changes to the site as lines of slurm.conf, or else as sacctmgr commands, joined by
 * "; ". NULL when out of memory. */
const char *variant_for_slurm(const struct setting_axis *axes, size_t count, size_t variant,
                              bool commands, struct arena *arena);

#endif
