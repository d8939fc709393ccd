/* Child processes, and the reading of their step reports. */
#include "../support/check.h"

#include "dispatch/log_tail.h"
#include "proc/clock.h"
#include "proc/process_tree.h"
#include "proc/steps.h"
#include "proc/supervisor_pool.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The count after `output`, which must not depend on how it is cut into pieces. */
static double steps_in(const char *pattern, const char *output)
{
    struct diag diag = {0};
    struct step_reader *whole = step_reader_open(pattern, &diag);
    struct step_reader *bytewise = step_reader_open(pattern, &diag);
    CHECK_OK(whole && bytewise, &diag);
    struct step_count count = step_reader_feed(whole, output, strlen(output)), other = {0};
    for (const char *at = output; *at; at++)
        other = step_reader_feed(bytewise, at, 1);
    step_reader_close(whole);
    step_reader_close(bytewise);
    CHECK_NEAR(other.steps, count.steps, 0);
    return count.series ? count.steps : -1;
}

/* Appends what tqdm prints for each of the counts, at one step a second. A bar that is `depth` rows
 * below the outermost one moves the cursor down and up again. */
static void draw(char *log, const char *label, int depth, int total, const char *counts)
{
    log += strlen(log);
    for (char *end; *counts; counts = end) {
        long done = strtol(counts, &end, 10);
        log += sprintf(log, "%.*s\r%s%3ld%%|# | %ld/%d [%02ld:%02ld<00:00,  1.00it/s]%.*s", depth,
                       "\n\n", label, 100 * done / total, done, total, done / 60, done % 60,
                       3 * depth, "\033[A\033[A");
    }
}

TEST(step_lines_give_a_running_count)
{
    CHECK_EQUAL(steps_in(NULL, "step 500\nnoise\nStep: 510/900 loss 3\r\nSTEP=1,000\n"), 500);
    CHECK_EQUAL(steps_in(NULL, "\033[32mstep\033[0m 1\n  step 4, loss 2\nstep 9"), 3);
    CHECK_EQUAL(steps_in(NULL, "steps 5\nstep 0.5\nstep size 3\nlr step 7\nstep1\n"), -1);
}

TEST(epochs_add_up_and_other_workers_do_not)
{
    CHECK_EQUAL(steps_in(NULL, "step 1\nstep 2\nstep 3\nstep 1\nstep 2\nstep 3\n"), 5);
    CHECK_EQUAL(steps_in(NULL, "step 0\nstep 1\nstep 2\nstep 0\nstep 1\nstep 2\n"), 5);
    CHECK_EQUAL(steps_in(NULL, "step 10\nstep 10\nstep 11\nstep 12\nstep 11\nstep 12\n"), 2);
}

TEST(a_pattern_captures_the_count_or_counts_lines)
{
    CHECK_EQUAL(steps_in("iter \\[ *(\\d+)/", "iter [  5/90]\nstep 99\niter [ 25/90]\n"), 20);
    CHECK_EQUAL(steps_in("n=([\\d,]+)", "n=1,000\nn=2,500\n"), 1500);
    CHECK_EQUAL(steps_in("^loss", "loss 3\nloss 2\nother\nloss 1\n"), 2);
    struct diag diag = {0};
    CHECK(!step_reader_open("(", &diag) && diag.failure == FAILURE_USAGE);
}

TEST(bars_are_read_in_each_form)
{
    CHECK_EQUAL(steps_in(NULL, "\r  0%|  | 0/90 [00:00<?, ?it/s]"
                               "\r 10%|# | 9/90 [00:01<00:09,  9.00it/s, loss=2]"),
                9);
    CHECK_EQUAL(steps_in(NULL, "\r0it [00:00, ?it/s]\r7it [1:00:10,  1.50s/it]"), 7);
    CHECK_EQUAL(steps_in(NULL, "\rEpoch 1: 50% 5/10 [00:01<00:01, 5.00batch/s]"
                               "\rEpoch 1: 80% 8/10 [00:01<00:01, 5.00batch/s]"
                               "\rEpoch 2:  0% 0/10 [00:00<?, ?batch/s]"
                               "\rEpoch 2: 30% 3/10 [00:01<00:01, 5.00batch/s]"),
                8);
}

TEST(bars_of_other_work_are_not_steps)
{
    CHECK_EQUAL(steps_in(NULL, "\rw.bin: 0%| | 0/500 [00:00<?, ?B/s]"
                               "\rw.bin: 9%| | 45/500 [00:01<00:09, 45.0B/s]"
                               "\rLoading shards: 0%| | 0/4 [00:00<?, ?it/s]"
                               "\rLoading shards: 50%| | 2/4 [00:01<00:01, 2.00it/s]"),
                -1);
    /* The inner of two nested bars. */
    CHECK_EQUAL(steps_in(NULL, "\r 0%| | 0/3 [00:00<?, ?it/s]\n\r 0%| | 0/50 [00:00<?, ?it/s]\033[A"
                               "\n\r 40%| | 20/50 [00:01<00:01, 20.00it/s]\033[A"
                               "\n\r100%| | 50/50 [00:02<00:00, 20.00it/s]\033[A"
                               "\r 33%| | 1/3 [00:02<00:05, 2.50s/it]"),
                50);
    CHECK_EQUAL(steps_in(NULL, "step 1\nstep 2\n\r0it [00:00, ?it/s]\r7it [00:01, 7.00it/s]"
                               "\r8it [00:01, 7.00it/s]"),
                1);
}

TEST(the_last_word_of_a_label_may_say_validation)
{
    static const struct {
        const char *label;
        int steps;
    } cases[] = {{"Epoch 1/9 [Val]: ", -1},     {"Running evaluation: ", -1},
                 {"Epoch 2 - test 2/9: ", -1},  {"Epoch 1/9 [Train]: ", 4},
                 {"Epoch 1 val_loss=0.3: ", 4}, {"loss 0.5 val 0.7: ", 4},
                 {"Fitting values: ", 4}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char log[4096] = "";
        draw(log, cases[i].label, 0, 9, "0 2 4");
        check_context("%s", cases[i].label);
        CHECK_EQUAL(steps_in(NULL, log), cases[i].steps);
    }
}

TEST(an_epoch_that_is_cut_short_adds_only_the_steps_that_it_took)
{
    char log[4096] = "";
    draw(log, "", 0, 5000, "0 10 20 0 10 20 0 10");
    CHECK_EQUAL(steps_in(NULL, log), 50);
}

TEST(a_total_gives_the_steps_after_an_epochs_last_line)
{
    CHECK_EQUAL(steps_in(NULL, "step 0/391\nstep 200/391\nstep 0/391\n"), 391);
    CHECK_EQUAL(steps_in("\\[ *(\\d+)", "[100/ 250]\n[200/ 250]\n[100/ 250]\n"), 250);
    CHECK_EQUAL(steps_in(NULL, "step 10/9000\nstep 20/9000\nstep 10/9000\n"), 20);
}

TEST(bars_of_several_workers_count_an_epoch_once)
{
    char log[4096] = "", short_epochs[4096] = "";
    /* Each worker closes its bar and opens the next, one after another. */
    draw(log, "", 0, 30, "0 0 0 10 10 10 20 20 20 30 0 30 0 30 0 10 10 10 20 20 20 30 30 30");
    CHECK_EQUAL(steps_in(NULL, log), 60);
    draw(short_epochs, "", 0, 30, "0 30 0 30 0 30");
    CHECK_EQUAL(steps_in(NULL, short_epochs), 90);
}

TEST(the_next_bar_succeeds_one_that_never_showed_its_end)
{
    char log[4096] = "", no_total[4096] = "\r0it [00:00, ?it/s]";
    draw(log, "", 0, 55, "0 10 20 30 40 50");
    draw(log, "", 0, 900, "0 1 2 3");
    CHECK_EQUAL(steps_in(NULL, log), 3);
    for (int done = 10; done <= 50; done += 10)
        sprintf(no_total + strlen(no_total), "\r%dit [00:01, 9.00it/s]", done);
    draw(no_total, "", 0, 900, "0 1 2 3");
    CHECK_EQUAL(steps_in(NULL, no_total), 3);
}

TEST(evaluation_within_a_loop_of_steps_is_not_followed)
{
    /* As the Trainer of Hugging Face draws them, with and without an evaluation at the start. */
    for (int at_start = 0; at_start < 2; at_start++) {
        char log[4096] = "";
        const char *evaluation = "0 10 20 30 40 50 60 70 80 90";
        draw(log, "", 0, 8, "0");
        draw(log, "", 1, 95, at_start ? evaluation : "");
        draw(log, "", 0, 8, "1 2 3 4");
        draw(log, "", 1, 95, evaluation);
        CHECK_EQUAL(steps_in(NULL, log), 4);
        draw(log, "", 0, 8, "5 6 7 8");
        draw(log, "", 1, 95, evaluation);
        CHECK_EQUAL(steps_in(NULL, log), 8);
    }
    char unclosed[4096] = "";
    draw(unclosed, "", 0, 55, "0 10 20 30 40 50");
    draw(unclosed, "", 1, 900, "0 1 2 3");
    CHECK_EQUAL(steps_in(NULL, unclosed), 3);
}

TEST(validation_between_epochs_succeeds_training_only_once)
{
    char log[4096] = "";
    for (int epoch = 0; epoch < 2; epoch++) {
        draw(log, "", 0, 6, "0 1 2 3 4 5 6");
        draw(log, "", 0, 4, "0 1 2 3 4");
    }
    CHECK_EQUAL(steps_in(NULL, log), 12);
}

TEST(of_bars_that_take_turns_the_longer_is_training)
{
    char log[4096] = "";
    for (int epoch = 0; epoch < 2; epoch++) {
        draw(log, "", 0, 60, "0 20 40 60");
        draw(log, "", 0, 8, "0 1 2 3 4 5 6 7 8");
    }
    CHECK_EQUAL(steps_in(NULL, log), 120);
}

TEST(a_logs_rate_goes_by_the_times_of_its_writes)
{
    int log = memfd_create("log", MFD_CLOEXEC);
    struct log_tail *tail = tail_open(log, NULL);
    for (int second = 0; second < 4; second++) {
        dprintf(log, "step %d\n", 20 * second);
        CHECK(futimens(log, (struct timespec[]){{.tv_sec = 0}, {.tv_sec = 1000 + second}}) == 0);
        double rate = tail_read(tail, false); /* told once, since it does not change */
        CHECK(second == 1 ? rate == 20 : isnan(rate));
    }
    CHECK_NEAR(tail_read(tail, true), 20, 0);
    tail_close(tail);
}

/* Starts the command, under the supervisor if one is given, and reads the first line that it
 * prints. */
static pid_t start(struct child_spec spec, struct supervisor *supervisor, usec grace,
                   char line[static 64])
{
    struct diag diag = {0};
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    spec.output = ends[1];
    pid_t child = supervisor ? supervisor_start(supervisor, &spec, grace, -1, &diag)
                             : child_start(&spec, &diag);
    CHECK_OK(child > 0, &diag);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    CHECK(output && fgets(line, 64, output));
    fclose(output);
    return child;
}

static bool is_alive(const char *id)
{
    struct process process;
    return process_read((pid_t)strtol(id, NULL, 10), &process) && process.state != 'Z';
}

TEST(a_child_gets_its_variables_and_gives_its_status)
{
    char line[64];
    setenv("GONE", "here", 1);
    const char *const variables[] = {"A=old", "A=$(x) y", "GONE", NULL};
    struct child_spec spec = {"echo \"$A|$GONE|$(pwd)\"; exit 3", NULL, variables,
                              .directory = "/"};
    CHECK_EQUAL(child_reap(start(spec, NULL, 0, line)), 3);
    CHECK_TEXT(line, "$(x) y||/\n");

    struct diag diag = {0};
    struct supervisor supervisor;
    spec = (struct child_spec){.argv = (const char *const[]){"/no/such/program", NULL}};
    CHECK(!supervisor_start(&supervisor, &spec, 0, -1, &diag));
    CHECK_TEXT(diag.error, "cannot run /no/such/program: No such file or directory");
    diag = (struct diag){0};
    CHECK(child_start(&(struct child_spec){"true", .directory = "/no/such"}, &diag) < 0);
    CHECK_TEXT(diag.error,
               "cannot enter the working directory /no/such: No such file or directory");
}

TEST(a_process_tree_includes_workers_in_other_sessions)
{
    char worker[64];
    struct child_spec spec = {.command = "setsid sh -c 'echo $$; exec sleep 60' & wait"};
    pid_t child = start(spec, NULL, 0, worker);
    CHECK_EQUAL(process_tree_signal(child, SIGSTOP).alive, 2);
    for (int tries = 0; process_tree_signal(child, 0).stopped < 2;
         tries++, clock_sleep(SECOND / 100))
        CHECK(tries < 2000);
    process_tree_signal(child, SIGKILL);
    CHECK_EQUAL(child_reap(child), 128 + SIGKILL);
    for (int tries = 0; is_alive(worker); tries++, clock_sleep(SECOND / 100))
        CHECK(tries < 2000);
}

TEST(a_supervisor_ends_even_a_deaf_orphan)
{
    char orphan[64];
    struct supervisor supervisor;
    struct child_spec spec = {
        .command = "(setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 60' &); sleep 60"};
    start(spec, &supervisor, 0, orphan);
    CHECK(is_alive(orphan));
    CHECK(supervisor_end(&supervisor) > 128); /* by either signal */
    CHECK(!is_alive(orphan));
}

/* The worker answers a request only if it has not had SIGTERM. A copy of the shell under another
 * name stands for a program that is no shell. */
TEST(a_command_keeps_its_workers_until_it_has_ended)
{
    char folder[] = "/tmp/gpusched-proc-XXXXXX", worker[64], answer[64];
    struct supervisor supervisor;
    CHECK(mkdtemp(folder));
    struct child_spec spec = {
        "cp /bin/sh trainer; mkfifo ask answer; ./trainer -c '"
        "exec 3<>ask 4<>answer; (read -r _ <&3; echo alive >&4; read -r _ <&3) & exec 4<answer; "
        "trap \"echo >&3; head -n 1 <&4 >saved; exit\" TERM; echo $!; "
        "while :; do wait; done'; exit 1",
        .directory = folder};
    start(spec, &supervisor, 20 * SECOND, worker);
    supervisor_end(&supervisor);
    CHECK(!is_alive(worker));
    spec.command = "saved=$(cat saved); rm trainer ask answer saved; echo $saved";
    CHECK_EQUAL(child_reap(start(spec, NULL, 0, answer)), 0);
    CHECK_TEXT(answer, "alive\n");
    CHECK(rmdir(folder) == 0);
}

TEST(a_shell_that_traps_the_signal_does_not_keep_it_from_its_command)
{
    char line[64];
    struct supervisor supervisor;
    struct child_spec spec = {.command =
                                  "exec 2>&-; trap 'exit 7' TERM; sh -c 'echo; exec sleep 60'"};
    start(spec, &supervisor, 20 * SECOND, line);
    CHECK_EQUAL(supervisor_end(&supervisor), 7);
}

/* Gives the pool a command with one variable, and returns the reading end of its output. */
static FILE *send_exec_request(struct supervisor_pool *pool, struct supervisor *supervisor,
                               const char *command, const char *variable)
{
    struct diag diag = {0};
    char *texts;
    int ends[2], length = asprintf(&texts, "/%c%s%c%s", 0, command, 0, variable);
    CHECK(length > 0 && pipe2(ends, O_CLOEXEC) == 0);
    CHECK_OK(supervisor_pool_run(pool, supervisor,
                                 (struct exec_request){texts, (size_t)length + 1, ends[1]}, &diag),
             &diag);
    free(texts);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

/* Returns the command's status. */
static int await_idle(struct supervisor_pool *pool, struct supervisor supervisor)
{
    for (enum supervisor_message message;
         (message = supervisor_receive(&supervisor)) != SUPERVISOR_IDLE;)
        CHECK(message != SUPERVISOR_END &&
              poll(&(struct pollfd){supervisor.socket, POLLIN, 0}, 1, 20000) == 1);
    int status = supervisor_status(&supervisor);
    supervisor_pool_return(pool, supervisor);
    return status;
}

static void first_line(FILE *output, char line[static 64])
{
    CHECK(output && fgets(line, 64, output));
    fclose(output);
}

TEST(one_supervisor_runs_command_after_command)
{
    char line[64];
    struct supervisor first, second;
    struct supervisor_pool pool = {.lock = -1};
    first_line(send_exec_request(&pool, &first, "trap '' TERM; echo $$; exec sleep 60", "A=1"),
               line);
    supervisor_send(&first, SUPERVISOR_STOP);
    CHECK_EQUAL(await_idle(&pool, first), 128 + SIGKILL);
    CHECK(!is_alive(line));

    /* Requests that come too late for one command must not reach the next. */
    supervisor_send(&first, SUPERVISOR_PAUSE);
    supervisor_send(&first, SUPERVISOR_STOP);
    first_line(send_exec_request(&pool, &second, "sh -c 'echo \"$A|$B\"'; exit 3", "B=2"), line);
    CHECK_TEXT(line, "|2\n");
    CHECK_EQUAL(await_idle(&pool, second), 3);
    CHECK_EQUAL(second.id, first.id);
    supervisor_pool_close(&pool);
    CHECK(kill(first.id, 0) != 0);
}

TEST(a_long_variable_reaches_the_command_whole)
{
    static char variable[100000 + sizeof "A="] = "A=";
    for (int i = 0; i < 100000; i++)
        variable[2 + i] = (char)('a' + i % 23);
    static char printed[sizeof variable];
    struct supervisor supervisor;
    struct supervisor_pool pool = {.lock = -1};
    FILE *output = send_exec_request(&pool, &supervisor, "printf A=%s \"$A\"", variable);
    CHECK(output && fgets(printed, sizeof printed, output) && !strcmp(printed, variable));
    fclose(output);
    CHECK_EQUAL(await_idle(&pool, supervisor), 0);
    supervisor_pool_close(&pool);
}

TEST(a_supervisor_that_died_while_idle_is_replaced)
{
    char line[64];
    struct supervisor first, second;
    struct supervisor_pool pool = {.lock = -1};
    first_line(send_exec_request(&pool, &first, "echo", "A="), line);
    CHECK_EQUAL(await_idle(&pool, first), 0);
    kill(first.id, SIGKILL);
    CHECK(poll(&(struct pollfd){first.socket, POLLIN, 0}, 1, 20000) == 1);
    first_line(send_exec_request(&pool, &second, "echo again", "A="), line);
    CHECK_TEXT(line, "again\n");
    CHECK_EQUAL(await_idle(&pool, second), 0);
    supervisor_pool_close(&pool);
}
