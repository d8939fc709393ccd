/* The state folder of a dispatcher:
 *
 *     journal            see journal.h          logs/JOB.log       a job's output
 *     lock               held by the one writer  checkpoints/JOB/   the job's own
 *     inbox/             see inbox.h            throughputs.csv    the rates that jobs reported
 *     HOST.lock          held while a process of a job may be alive on that machine
 */
#ifndef DISPATCH_STATE_DIR_H
#define DISPATCH_STATE_DIR_H

#include "base/diag.h"

#include <limits.h>
#include <stdint.h>

struct state_dir {
    char path[PATH_MAX]; /* absolute */
    const char *typed;   /* for messages; borrowed */
    int file, lock;      /* descriptors; the second is -1 unless we hold the lock */
};

/* With `create`, makes what is missing, and makes the folder private. */
MUST_USE bool state_dir_open(struct state_dir *dir, const char *path, bool create,
                             struct diag *diag);
void state_dir_close(struct state_dir *dir);

enum lock_result { LOCK_TAKEN, LOCK_BUSY, LOCK_FAILED };
enum lock_result state_dir_lock(struct state_dir *dir, struct diag *diag);
void state_dir_unlock(struct state_dir *dir);

struct path {
    char text[PATH_MAX + NAME_MAX + 32];
};
struct path state_dir_path(const struct state_dir *dir, const char *name);

/* A job's id as the name of a file: one that no other job has, and that leads nowhere else. */
struct file_name {
    char text[160];
};
struct file_name job_file_name(const char *id, uint32_t job);
/* Part 0 is the job's first node. */
struct path job_log_path(const struct state_dir *dir, const char *file_name, uint32_t part);
struct path job_checkpoint_path(const struct state_dir *dir, const char *file_name);

#endif
