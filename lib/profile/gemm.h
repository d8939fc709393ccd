/* C = A B, n x n, in the MOC model (MPI + OpenMP + CUDA). Rank 0 deals blocks of A's rows out to
 * the ranks and collects C. Within a rank a thread feeds each device, panel by panel, and the
 * copies of one panel overlap the product of another. On a CPU the threads share the block. */
#ifndef PROFILE_GEMM_H
#define PROFILE_GEMM_H

#include "compute/device.h"
#include "proc/ranks.h"

enum { MAX_GEMM_DEVICES = 16 };

struct gemm_run {
    int n;
    const struct ranks *ranks;
    struct device *devices[MAX_GEMM_DEVICES]; /* this rank's */
    int device_count;

    /* In the host's pinned memory: rank 0 has all rows, the others their own. */
    float *a, *b, *c;
    struct gemm_buffers {
        float *b, *a[2], *c[2]; /* on the device */
    } buffers[MAX_GEMM_DEVICES];
    float *whole_a, *whole_c; /* on the first, for the vendor's call */
    int panel;                /* rows */
};

/* Set the first four fields. Rank 0 fills A and B at random. Close it whether or not it succeeds.
 */
MUST_USE bool gemm_run_open(struct gemm_run *run, struct diag *diag);
void gemm_run_close(struct gemm_run *run);

/* On all ranks; with `tiled`, by our own kernel. */
MUST_USE bool gemm_run_blocks(struct gemm_run *run, bool tiled, struct diag *diag);
/* On rank 0: one call of the vendor's library, with its copies; on a CPU with so many threads. */
MUST_USE bool gemm_run_vendor(struct gemm_run *run, int threads, struct diag *diag);
/* On rank 0: the worst row of C x - A (B x), in double precision for a random x, relative to a
 * usual row of C x. Any wrong entry shows in it. It then spoils C, for the next check. */
double gemm_run_error(struct gemm_run *run);

#endif
