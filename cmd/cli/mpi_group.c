#include "mpi_group.h"

#include "proc/clock.h"
#include "table/slurp.h"

#include <stdio.h>
#include <stdlib.h>

enum { SHORTEST_PAUSE = 20, LONGEST_PAUSE = 1000 };

struct ranks mpi_group_start(struct cli *cli)
{
    struct ranks ranks;
    cli_check(cli, ranks_start(&ranks, cli_given(cli, "mpi") || getenv("OMPI_COMM_WORLD_SIZE"),
                               &cli->diag));
    if (ranks.rank)
        cli->diag.warn = NULL;
    return ranks;
}

int mpi_group_end(struct cli *cli, const struct ranks *ranks)
{
    int status = cli_end(cli);
    ranks_stop(ranks);
    return status;
}

struct table_source mpi_group_fetch(struct cli *cli, const struct ranks *ranks, const char *path,
                                    bool is_file)
{
    struct table_source source = {.path = path};
    if (!ranks->rank && is_file)
        cli_check(cli, slurp(&source, path, &cli->arena, &cli->diag));
    int64_t bytes = source.text ? (int64_t)source.text_bytes : -1;
    ranks_broadcast(ranks, &bytes, sizeof bytes);
    if (bytes < 0)
        return source;
    char *text =
        ranks->rank ? arena_array(&cli->arena, char, (size_t)bytes + 1) : (char *)source.text;
    cli_check(cli, text);
    ranks_broadcast(ranks, text, (size_t)bytes);
    return (struct table_source){path, text, (size_t)bytes};
}

int mpi_group_receive(void *message, size_t length)
{
    size_t waiting;
    int rank;
    for (usec pause = SHORTEST_PAUSE; (rank = ranks_probe(&waiting)) < 0;
         pause = usec_min(pause * 3 / 2, LONGEST_PAUSE))
        clock_sleep(pause);
    ranks_receive_from(rank, message, length);
    return rank;
}

void mpi_group_describe(const char *with_mpi)
{
    printf("\n%s\n",
           ranks_have_mpi ? with_mpi : "This was built without MPI: it runs on one machine.");
}
