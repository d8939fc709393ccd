/* Recognises the progress bars of tqdm. Private to lib/proc. */
#ifndef PROC_TQDM_H
#define PROC_TQDM_H

#include <stdbool.h>
#include <stdint.h>

struct tqdm_bar {
    double done;    /* iterations so far */
    double total;   /* 0 if unknown */
    double seconds; /* since the bar was opened, rounded down */
    uint64_t key;   /* identifies the loop: its bars have one key in every epoch */
};

/* Reads a line as a bar. False if it is none, or counts something other than training steps. */
bool tqdm_parse(const char *line, struct tqdm_bar *bar);

#endif
