/* Where a writer's bytes go. A regular file takes its name only once it is whole. */
#ifndef TABLE_OUTPUT_H
#define TABLE_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* An open destination. */
struct output {
    int fd;                   /* where the bytes are written */
    bool borrowed;            /* standard output, or a file that the caller will close */
    char target[PATH_MAX];    /* the path that a regular file will take, else empty */
    char temporary[PATH_MAX]; /* its path until then; empty while it has none */
};

/* Opens the path for writing; NULL is standard output. False with errno set. */
bool output_open(struct output *output, const char *path);
/* Closes the output and gives a regular file its name. False with errno set. */
bool output_commit(struct output *output);
/* Removes what was not committed. Call it after output_open, whatever that returned. */
void output_close(struct output *output);

/* Writes all the bytes, through interruptions and short writes. False with errno set. */
bool write_all(int fd, const char *bytes, size_t length);
/* A file without a name in TMPDIR, open to read and write; -1 on failure. */
int open_scratch_file(void);

#endif
