/* For the commands that run under mpirun. Rank 0 reads all input, warns and writes. */
#ifndef CLI_MPI_GROUP_H
#define CLI_MPI_GROUP_H

#include "cli.h"

#include "proc/ranks.h"
#include "table/stream.h"

#define MPI_FLAG                                                                                   \
    {                                                                                              \
        "mpi", .help = "start MPI under a launcher other than Open MPI's mpirun"                   \
    }

/* Starts MPI if a launcher is at work, and silences the warnings of all ranks but 0. */
struct ranks mpi_group_start(struct cli *cli);
/* Calls cli_end and stops MPI. Every rank must call it. Returns the exit status. */
int mpi_group_end(struct cli *cli, const struct ranks *ranks);
/* Rank 0 reads the file, if `is_file`, so that the others need not have it. */
struct table_source mpi_group_fetch(struct cli *cli, const struct ranks *ranks, const char *path,
                                    bool is_file);
/* Receives a message from any rank, and returns that rank. It waits without keeping a core busy. */
int mpi_group_receive(void *message, size_t length);
/* Prints `with_mpi` for --help, or that this build has no MPI. */
void mpi_group_describe(const char *with_mpi);

#endif
