/* The things that dispatch can be asked to do. Each mode ends `cli` and returns the exit status. */
#ifndef DISPATCH_MODES_H
#define DISPATCH_MODES_H

#include "../cli/cli.h"

#include "dispatch/inbox.h"

/* run.c: runs the jobs, and writes their results. */
int run_jobs(struct cli *cli);

/* submit.c: --submit with a table. */
int submit_table(struct cli *cli);
/* submit.c: --submit with a command, whose words are the operands. */
int submit_command(struct cli *cli);
/* submit.c: the flags that describe such a command's job. */
extern const struct flag command_flags[];

/* control.c: --cancel, --requeue, --hold or --release, by the flag's name. */
int control_jobs(struct cli *cli, const char *flag);
/* control.c: --set-priority. */
int set_priority(struct cli *cli);

/* watch.c: --status. */
int show_status(struct cli *cli);
/* watch.c: --wait and --wait-all. */
int wait_for_jobs(struct cli *cli);
/* watch.c: --tail. */
int tail_job(struct cli *cli);

/* client.c: the absolute path of the working directory. */
const char *working_directory(struct cli *cli);
/* client.c: makes a request that changes the folder of --state, and prints the ids in the answer,
 * under `header` unless that is NULL. A signal that comes meanwhile either withdraws the request,
 * or takes effect once the ids are printed. It exits if the request fails. */
void ask_and_print(struct cli *cli, struct client_request request, const char *header);

/* cluster_memory.c: returns --cluster, or without it the folder's last. If that is a table, `table`
 * gets its text; otherwise the text is NULL. */
const char *recall_cluster(struct cli *cli, struct table_source *table);
/* cluster_memory.c: saves those two in the folder, and notes a change. */
void remember_cluster(struct cli *cli, const struct state_dir *dir, const char *typed,
                      struct table_source table);

#endif
