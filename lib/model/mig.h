/* Multi-instance GPU slices of an A100 or H100: seven compute slices over eight memory slots. */
#ifndef MODEL_MIG_H
#define MODEL_MIG_H

#include <stdint.h>

struct mig_slice {
    int32_t share; /* of the GPU's compute, in millionths */
    uint8_t slots; /* the memory slots that it takes; 0 if it does not fit */
};

/* The smallest slice of at least `share`, at a valid position beside the slots that are `taken`. */
struct mig_slice mig_slice(uint8_t taken, int32_t share);

#endif
