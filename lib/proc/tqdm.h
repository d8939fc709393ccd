/* Recognises the progress bars of tqdm. Private to lib/proc. */
#ifndef PROC_TQDM_H
#define PROC_TQDM_H

#include <stdbool.h>
#include <stdint.h>

struct tqdm_bar {
    double done, total; /* total is 0 if unknown */
    uint64_t key;       /* the same for one loop's bars in every epoch */
};

/* False also for a bar that counts something other than training steps. */
bool tqdm_parse(const char *line, struct tqdm_bar *bar);

#endif
