/* Follows a job's log for its step reports. Jobs write to the file and not to a pipe, so that they
 * can still print, and so checkpoint, when their dispatcher is dead. */
#ifndef DISPATCH_LOG_TAIL_H
#define DISPATCH_LOG_TAIL_H

#include <stdbool.h>

struct log_tail;

/* Starts at the present end of `log`, and takes over that descriptor. `pattern` is as for
 * step_reader_open. NULL when out of memory. */
struct log_tail *tail_open(int log, const char *pattern);
/* Closes the log and frees the tail. NULL is allowed. */
void tail_close(struct log_tail *tail);
/* Starts the measurement anew, for a job that is paused or resumed. */
void tail_interrupt(struct log_tail *tail);
/* Reads what is new in the log. Returns the steps per second if they have been measured for a
 * second and have changed by 5%, or else NaN. With `last`, it returns any rate that is known. */
double tail_read(struct log_tail *tail, bool last);

#endif
