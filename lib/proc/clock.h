/* The real clock. */
#ifndef PROC_CLOCK_H
#define PROC_CLOCK_H

#include "base/usec.h"

#include <time.h>

/* Returns the seconds since an arbitrary start, on a clock that is never set back. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Returns the time since 1970. */
static inline usec clock_date(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* Sleeps for that long, or until a signal is handled. */
static inline void clock_sleep(usec time)
{
    nanosleep(&(struct timespec){time / SECOND, time % SECOND * 1000}, NULL);
}

#endif
