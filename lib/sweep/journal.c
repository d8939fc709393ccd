/* After a heading, each line is an entry and then its checksum, as 64-bit words in hexadecimal. */
#include "sweep/journal.h"

#include "table/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define HEADING "gpusched sweep journal: finished runs, kept for the next sweep. Safe to delete.\n"

enum {
    WORDS = sizeof(struct journal_entry) / sizeof(uint64_t) + 1,
    WORD_BYTES = 17,
    LINE_BYTES = WORDS * WORD_BYTES
};

static bool refuse(const struct sweep_journal *journal, struct diag *diag)
{
    return fail(diag, "%s: %s", journal->path,
                errno == EWOULDBLOCK ? "another sweep is writing to this output" : strerror(errno));
}

static bool append(const struct sweep_journal *journal, const char *text, struct diag *diag)
{
    return write_all(journal->fd, text, strlen(text)) || refuse(journal, diag);
}

/* False only when out of memory. */
static bool take_line(struct sweep_journal *journal, char *line)
{
    uint64_t words[WORDS];
    struct journal_entry entry;
    for (int i = 0; i < WORDS; i++)
        words[i] = strtoull(line, &line, 16);
    if (words[WORDS - 1] != hash_bytes(words, sizeof entry))
        return true;
    memcpy(&entry, words, sizeof entry);
    uint32_t id = intern(&journal->keys, &entry.key, sizeof entry.key);
    if (id == NO_NAME || !array_reserve(journal->entries, journal->capacity, (size_t)id + 1))
        return false;
    journal->entries[id] = entry;
    return true;
}

static bool read_lines(struct sweep_journal *journal, FILE *file, struct diag *diag)
{
    char line[LINE_BYTES + sizeof HEADING] = "";
    if (!fgets(line, sizeof line, file))
        return append(journal, HEADING, diag);
    if (strcmp(line, HEADING) != 0)
        return fail(diag, "%s: this is not a sweep's journal; move it away", journal->path);
    bool ends_whole = true;
    while (fgets(line, sizeof line, file)) {
        ends_whole = strchr(line, '\n');
        if (!take_line(journal, line))
            return fail_memory(diag);
    }
    return ends_whole || append(journal, "\n", diag);
}

bool sweep_journal_open(struct sweep_journal *journal, const char *path, struct diag *diag)
{
    *journal = (struct sweep_journal){
        path, .fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    /* Some network file systems have no locks; only one that is held stops us. */
    if (journal->fd < 0 || (flock(journal->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK))
        return refuse(journal, diag);
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse(journal, diag);
    bool read = read_lines(journal, file, diag);
    fclose(file);
    return read;
}

bool sweep_journal_recall(const struct sweep_journal *journal, uint64_t key, struct record *record)
{
    uint32_t id = intern_find(&journal->keys, &key, sizeof key);
    if (id != NO_NAME)
        memcpy(record->figures, journal->entries[id].figures, sizeof record->figures);
    return id != NO_NAME;
}

bool sweep_journal_keep(const struct sweep_journal *journal, uint64_t key,
                        const struct record *record, struct diag *diag)
{
    uint64_t words[WORDS] = {key};
    memcpy(words + 1, record->figures, sizeof record->figures);
    words[WORDS - 1] = hash_bytes(words, sizeof(struct journal_entry));
    char line[LINE_BYTES + 1];
    for (size_t i = 0; i < WORDS; i++)
        snprintf(line + i * WORD_BYTES, WORD_BYTES + 1, "%016" PRIx64 "%c", words[i],
                 i + 1 < WORDS ? ' ' : '\n');
    return append(journal, line, diag);
}

void sweep_journal_close(struct sweep_journal *journal)
{
    if (journal->fd >= 0)
        close(journal->fd);
    intern_table_free(&journal->keys);
    free(journal->entries);
}
