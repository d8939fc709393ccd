#include "proc/process_tree.h"

#include "base/arena.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fields of /proc/ID/stat, numbered as in proc(5). */
enum { PARENT = 4, GROUP, SESSION, THREADS = 20, STARTED = 22, IGNORED = 33 };

bool process_read(pid_t id, struct process *process)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';

    /* The name may hold anything, parentheses too. */
    char *at = strrchr(text, ')');
    if (!at || !at[1] || !at[2])
        return false;
    char state = at[2];
    unsigned long long fields[IGNORED + 1];
    at += 3;
    for (int field = PARENT; field <= IGNORED; field++)
        fields[field] = strtoull(at, &at, 10);
    /* Z tells only of the first thread: the others may still run, and hold a GPU. */
    if (state == 'Z' && fields[THREADS] > 1)
        state = 'R';
    *process = (struct process){id,
                                (pid_t)fields[PARENT],
                                (pid_t)fields[GROUP],
                                (pid_t)fields[SESSION],
                                state,
                                fields[STARTED],
                                fields[IGNORED] >> (SIGINT - 1) & 1};
    return true;
}

/* Those of session 0 descend from no leader of a session. They are the kernel's threads, which are
 * most of /proc, and asking for a session costs far less than reading a file there. */
static bool list_processes(struct process **all, size_t *count)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return false;
    size_t capacity = 0;
    bool whole = true;
    for (struct dirent *entry; whole && (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        whole = array_reserve(*all, capacity, *count + 1);
        if (whole && id > 0 && getsid(id) != 0 && process_read(id, &(*all)[*count]))
            ++*count;
    }
    closedir(folder);
    return whole && *count > 0;
}

static void move_to_front(struct process *all, size_t position, size_t *members)
{
    struct process member = all[position];
    all[position] = all[*members];
    all[(*members)++] = member;
}

/* Puts the process tree first, and returns its size. */
static size_t gather(struct process *all, size_t count, pid_t leader)
{
    size_t members = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].id == leader || all[i].group == leader || all[i].session == leader)
            move_to_front(all, i, &members);
    for (size_t parent = 0; parent < members; parent++)
        for (size_t i = members; i < count; i++)
            if (all[i].parent == all[parent].id)
                move_to_front(all, i, &members);
    return members;
}

/* A group is signalled once and as a whole, which also reaches a member forked since the scan. */
static void signal_member(const struct process *all, size_t member, pid_t own_group, int signal)
{
    pid_t group = all[member].group;
    for (size_t i = 0; group != own_group && i < member; i++)
        if (all[i].group == group)
            return;
    kill(group == own_group ? all[member].id : -group, signal);
}

struct process_counts process_tree_signal(pid_t leader, int signal)
{
    struct process_counts counts = {0};
    if (leader <= 1)
        return counts;
    struct process *all = NULL;
    size_t count = 0;
    pid_t self = getpid(), own_group = getpgrp();
    bool listed = list_processes(&all, &count);
    if (!listed)
        counts.alive = leader != own_group && kill(-leader, signal) == 0;

    size_t members = listed ? gather(all, count, leader) : 0;
    for (size_t i = 0; i < members; i++) {
        if (all[i].id == self)
            continue;
        counts.alive += all[i].state != 'Z' && all[i].state != 'X';
        counts.stopped += all[i].state == 'T' || all[i].state == 't';
        if (signal && all[i].group > 1)
            signal_member(all, i, own_group, signal);
    }
    free(all);
    return counts;
}

static bool is_shell(pid_t id)
{
    static const char *const shells[] = {"sh", "dash", "bash", "zsh", "ksh", "mksh", "busybox"};
    char link[64], program[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", (int)id);
    ssize_t length = readlink(link, program, sizeof program - 1);
    program[length > 0 ? length : 0] = '\0';
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (!strcmp(basename(program), shells[i]))
            return true;
    return false;
}

static bool is_alive(const struct process *known)
{
    struct process now;
    return process_read(known->id, &now) && now.started == known->started && now.state != 'Z' &&
           now.state != 'X';
}

bool termination_step(struct termination *termination, pid_t only)
{
    while (termination->count && !is_alive(&termination->asked[termination->count - 1]))
        termination->count--;
    if (termination->count)
        return false;
    struct process *all = NULL;
    size_t count = 0, asked = 0;
    pid_t self = getpid();
    bool stopped = false;
    count = list_processes(&all, &count) ? gather(all, count, self) : 0;
    for (size_t i = 0; i < count; i++) {
        stopped |= all[i].state == 'T';
        if (all[i].parent == self && (!only || all[i].id == only))
            move_to_front(all, i, &asked);
    }
    for (size_t parent = 0; parent < asked; parent++)
        for (size_t i = is_shell(all[parent].id) ? asked : count; i < count; i++)
            if (all[i].parent == all[parent].id && !all[i].background)
                move_to_front(all, i, &asked);
    for (size_t i = 0; i < asked; i++)
        kill(all[i].id, SIGTERM);
    free(termination->asked);
    *termination = (struct termination){all, asked};
    return stopped;
}

static bool is_marked(pid_t id, const char *variable)
{
    char path[64], *entry = NULL;
    snprintf(path, sizeof path, "/proc/%d/environ", (int)id);
    FILE *file = fopen(path, "re");
    bool marked = false;
    for (size_t room = 0; file && !marked && getdelim(&entry, &room, '\0', file) > 0;)
        marked = !strcmp(entry, variable);
    if (file)
        fclose(file);
    free(entry);
    return marked;
}

size_t marked_signal(const char *variable, int signal)
{
    struct process *all = NULL;
    size_t count = 0, marked = 0;
    list_processes(&all, &count);
    for (size_t i = 0; i < count; i++)
        if (all[i].id != getpid() && is_marked(all[i].id, variable))
            marked += kill(all[i].id, signal) == 0;
    free(all);
    return marked;
}
