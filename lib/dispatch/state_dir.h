/* The state folder of a dispatcher:
 *
 *     journal            all jobs and what became of them; see journal.h
 *     lock               held by the one process that may write the journal
 *     HOST.lock          held while a process of a job may be alive on that machine
 *     cluster            the last --cluster
 *     inbox/             requests from other processes; see inbox.h
 *     environments/      the variables of submitters; see environment.h
 *     logs/JOB.log       a job's output
 *     checkpoints/JOB/   a folder for the job's own use
 *     results.csv        the results of the last run
 *     throughputs.csv    the rates that jobs reported
 */
#ifndef DISPATCH_STATE_DIR_H
#define DISPATCH_STATE_DIR_H

#include "base/diag.h"

#include <limits.h>
#include <stdint.h>

struct state_dir {
    char path[PATH_MAX]; /* absolute */
    const char *typed;   /* the path as the user gave it, for messages; borrowed */
    int file;            /* the folder's descriptor */
    int lock;            /* the lock file's descriptor while the lock is held, else -1 */
};

/* Opens the folder. With `create`, it makes what is missing and makes the folder private; without,
 * the folder must have a journal. */
MUST_USE bool state_dir_open(struct state_dir *dir, const char *path, bool create,
                             struct diag *diag);
/* Releases the lock and closes the folder. */
void state_dir_close(struct state_dir *dir);

enum lock_result { LOCK_TAKEN, LOCK_BUSY, LOCK_FAILED };
/* Tries to take the lock, without waiting. */
enum lock_result state_dir_lock(struct state_dir *dir, struct diag *diag);
/* Releases the lock, if it is held. */
void state_dir_unlock(struct state_dir *dir);

struct path {
    char text[PATH_MAX + NAME_MAX + 32];
};
/* The absolute path of a file in the folder. */
struct path state_dir_path(const struct state_dir *dir, const char *name);

struct file_name {
    char text[160];
};
/* Turns a job's id into a file name that no other job has, and that stays within its folder. */
struct file_name job_file_name(const char *id, uint32_t job);
/* The path of the log of one part of a job. Part 0 is on the job's first node. */
struct path job_log_path(const struct state_dir *dir, const char *file_name, uint32_t part);
/* The path of a job's checkpoint folder. */
struct path job_checkpoint_path(const struct state_dir *dir, const char *file_name);

#endif
