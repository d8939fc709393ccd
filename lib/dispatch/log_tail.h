/* Follows a job's log for its step reports. Jobs write to the file and not to a pipe, so that they
 * can still print, and so checkpoint, when their dispatcher is dead. */
#ifndef DISPATCH_LOG_TAIL_H
#define DISPATCH_LOG_TAIL_H

#include <stdbool.h>

struct log_tail;

/* From the present end of `log`, a descriptor that it then owns. NULL when out of memory. */
struct log_tail *tail_open(int log, const char *pattern);
void tail_close(struct log_tail *tail); /* NULL is allowed */
/* The time since the last report says nothing of the rate. */
void tail_interrupt(struct log_tail *tail);
/* Reads what is new. Returns steps per second if they are worth telling, else NaN: they are when
 * they have been measured for a second and have changed. The `last` time, any rate is. */
double tail_read(struct log_tail *tail, bool last);

#endif
