#include "model/mig.h"

#include "model/jobs.h"

/* The positions that `nvidia-smi mig -lgipp` lists for 1g, 2g, 3g, 4g and 7g, by NVIDIA's MIG
 * User Guide (r580); an H100 lists the same. They are tried from
 * the high end, which keeps slot 0, the only start of a 4g slice, free for longest. */
static const struct profile {
    int compute, slots;
    uint8_t starts;
} profiles[] = {
    {1, 1, 0x7f}, {2, 2, 0x15}, {3, 4, 0x11}, {4, 4, 0x01}, {7, 8, 0x01},
};

/* So that 0.143 and 0.43, as people write 1/7 and 3/7, get those slices. */
enum { ROUNDING = WHOLE_GPU / 200 };

struct mig_slice mig_slice(uint8_t taken, int32_t share)
{
    const struct profile *profile = profiles;
    while (profile->compute * WHOLE_GPU / 7 + ROUNDING < share)
        profile++;
    struct mig_slice slice = {profile->compute * WHOLE_GPU / 7, 0};
    for (int start = 6; start >= 0 && !slice.slots; start--) {
        uint8_t slots = (uint8_t)(((1u << profile->slots) - 1) << start);
        if (profile->starts >> start & 1 && !(slots & taken))
            slice.slots = slots;
    }
    return slice;
}
