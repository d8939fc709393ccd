/* An amount that changes at points in time, such as the free GPUs of a node. It is the one capacity
 * timeline that the availability profile is made of.
 *
 * The steps are kept in sorted blocks, so that a change costs little even among 100,000 of them. */
#ifndef RESOURCE_STEP_FUNCTION_H
#define RESOURCE_STEP_FUNCTION_H

#include "base/arena.h"
#include "base/usec.h"

struct step {
    usec time;
    int64_t value; /* less its block's offset */
};

struct step_block {
    usec time;      /* of its first step */
    int64_t offset; /* added to the value of each of its steps */
    struct step *steps;
    uint32_t count, capacity;
};

/* A zeroed function is ready for step_function_reset. */
struct step_function {
    usec origin;               /* earlier times are forgotten */
    int64_t first;             /* the value at the origin */
    struct step_block *blocks; /* the steps after the origin; neighbours differ in value */
    uint32_t block_count;
    uint32_t spare_blocks; /* empty blocks after those in use, kept for their memory */
    size_t block_capacity;
    uint32_t step_count, fall_count; /* all steps, and those to a lower value */
    usec last_fall;                  /* the value never falls after this time */
};

/* A stretch of time with one value. */
struct step_cursor {
    usec start, end; /* the last stretch ends at TIME_NEVER */
    int64_t value;
    uint32_t block, index; /* of the step at `end` */
};

/* Makes the function constant from `origin` on, and keeps its memory. */
void step_function_reset(struct step_function *function, usec origin, int64_t value);
void step_function_free(struct step_function *function);
/* Adds `amount` from `from` until `to`, which may be TIME_NEVER. False when out of memory. */
MUST_USE bool step_function_add(struct step_function *function, usec from, usec to, int64_t amount);
/* Moves the origin forward to `time`. */
void step_function_forget(struct step_function *function, usec time);

/* The stretch that holds at `time`, or at the origin if that is later. It starts no earlier. */
struct step_cursor step_function_seek(const struct step_function *function, usec time);
/* The least value from `from` until `to`. */
int64_t step_function_least(const struct step_function *function, usec from, usec to);
/* The first time from `from` on at which the value is below `need`; TIME_NEVER if none. */
usec step_function_first_below(const struct step_function *function, usec from, int64_t need);
/* The first time from `from` on at which the value stays at `need` or more for `length`;
 * TIME_NEVER if none. */
usec step_function_earliest(const struct step_function *function, usec from, int64_t need,
                            usec length);

/* Moves the cursor to the next stretch. False if it is at the last. */
static inline bool step_function_next(const struct step_function *function,
                                      struct step_cursor *cursor)
{
    if (cursor->block == function->block_count)
        return false;
    const struct step_block *block = &function->blocks[cursor->block];
    cursor->start = cursor->end;
    cursor->value = block->offset + block->steps[cursor->index].value;
    if (++cursor->index < block->count) {
        cursor->end = block->steps[cursor->index].time;
        return true;
    }
    cursor->index = 0;
    cursor->end = ++cursor->block < function->block_count ? block[1].time : TIME_NEVER;
    return true;
}

#endif
