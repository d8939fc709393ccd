/* The processes of one command under mpirun. ranks_alone.c implements this for a single process; a
 * command that is linked with cmd/ranks/mpi.c gets MPI instead, which ends the job on any error.
 * Calls that name no rank are collective: every rank makes them, in the same order. */
#ifndef PROC_RANKS_H
#define PROC_RANKS_H

#include "base/diag.h"

enum { MAX_PENDING_SUMS = 17 }; /* the number of slots for sums that are in progress */

struct ranks {
    int rank, count;             /* this process's number, and how many there are */
    int local_rank, local_count; /* the number and count among the ranks on this machine */
    bool started;                /* MPI is in use */
};

/* Whether this program was linked with MPI. */
extern const bool ranks_have_mpi;

/* Starts MPI if it is `wanted`. Otherwise this process is rank 0 of 1. */
MUST_USE bool ranks_start(struct ranks *ranks, bool wanted, struct diag *diag);
/* Shuts MPI down, if it was started. */
void ranks_stop(const struct ranks *ranks);

/* Copies rank 0's bytes to all ranks. */
void ranks_broadcast(const struct ranks *ranks, void *bytes, size_t length);
/* Fills `all` with `length` bytes from each rank, in the ranks' order. */
void ranks_gather(const struct ranks *ranks, const void *own, size_t length, void *all);
/* Returns the largest of the ranks' numbers. */
double ranks_max(const struct ranks *ranks, double own);
/* Starts to sum the numbers over all ranks, in place. Do not touch them until ranks_end_sum. */
void ranks_begin_sum(const struct ranks *ranks, int slot, float *numbers, size_t count);
/* Waits for the sum that was begun in the slot. */
void ranks_end_sum(const struct ranks *ranks, int slot);

/* Sends a message to another rank. */
void ranks_send(int rank, const void *message, size_t length);
/* Waits for a message of that length from another rank. */
void ranks_receive_from(int rank, void *message, size_t length);
/* Returns the rank of a message that waits and sets its length, or returns -1. Not collective. */
int ranks_probe(size_t *length);

/* Sums the numbers over all ranks, in place, and waits for the result. */
static inline void ranks_sum(const struct ranks *ranks, float *numbers, size_t count)
{
    ranks_begin_sum(ranks, MAX_PENDING_SUMS - 1, numbers, count);
    ranks_end_sum(ranks, MAX_PENDING_SUMS - 1);
}

#endif
