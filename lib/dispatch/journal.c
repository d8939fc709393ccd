#include "dispatch/journal.h"

#include "base/format.h"
#include "table/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "gpusched-journal "
#define SUM_FORMAT "%08x"
enum { SUM_DIGITS = 8 };

/* FNV-1a. */
static uint32_t checksum(const char *text, size_t length)
{
    uint32_t sum = 2166136261U;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (unsigned char)text[i]) * 16777619U;
    return sum;
}

static bool is_whole(const char *line, size_t length)
{
    char sum[SUM_DIGITS + 1];
    if (length <= SUM_DIGITS || line[SUM_DIGITS] != '\t')
        return false;
    snprintf(sum, sizeof sum, SUM_FORMAT, checksum(line + SUM_DIGITS, length - SUM_DIGITS));
    return !memcmp(sum, line, SUM_DIGITS);
}

/* Each field of the text begins with a tab. */
static bool apply_record(struct journal *journal, const char *text, size_t length)
{
    char *out = arena_text(&journal->arena, text, length);
    size_t count = 0;
    for (size_t i = 0; out && i < length; i++) {
        if (text[i] == '\t') {
            if (!array_reserve(journal->fields, journal->field_capacity, count + 1))
                return fail_memory(journal->diag);
            *out++ = '\0';
            journal->fields[count++] = out;
        } else if (text[i] == '\\' && i + 1 < length) {
            i++;
            *out++ = (char)(text[i] == 't' ? '\t' : text[i] == 'n' ? '\n' : text[i]);
        } else {
            *out++ = text[i];
        }
    }
    if (!out)
        return fail_memory(journal->diag);
    *out = '\0';
    return journal->apply(journal->context, journal->fields, count);
}

static bool read_records(struct journal *journal, const char *text, size_t length, size_t from)
{
    const char *end;
    for (; (end = memchr(text + from, '\n', length - from)); journal->records_read++) {
        size_t bytes = (size_t)(end - text) - from;
        bool whole = is_whole(text + from, bytes);
        if (!whole && end + 1 == text + length)
            break;
        if (!whole || !apply_record(journal, text + from + SUM_DIGITS, bytes - SUM_DIGITS))
            return fail(journal->diag, "%s:%zu: the record is damaged", journal->name.text,
                        journal->records_read + 2);
        from += bytes + 1;
    }
    journal->synced_length += from;
    return true;
}

static bool read_text(struct journal *journal, const char *text, size_t length)
{
    static const char new_header[] = MAGIC "1\n";
    size_t header_length = strlen(new_header);
    if (journal->synced_length)
        return read_records(journal, text, length, 0);
    journal->format = 1;
    journal->unsynced.length = 0;
    if (length < header_length && !memcmp(text, new_header, length)) {
        bytes_add(&journal->unsynced, new_header, header_length);
        return true;
    }
    if (length >= header_length && !strncmp(text, MAGIC, strlen(MAGIC)) &&
        text[header_length - 1] == '\n' && (journal->format = text[strlen(MAGIC)] - '0') >= 1 &&
        journal->format <= JOURNAL_FORMAT)
        return read_records(journal, text, length, header_length);
    if (strncmp(text, MAGIC, strlen(MAGIC)) != 0)
        return fail(journal->diag, "%s:1: this is not a journal of dispatch", journal->name.text);
    return fail(journal->diag, "%s:1: the journal has format %ld, and this release reads up to %d",
                journal->name.text, strtol(text + strlen(MAGIC), NULL, 10), JOURNAL_FORMAT);
}

static bool complain(const struct journal *journal)
{
    return fail(journal->diag, "%s: %s", journal->name.text, strerror(errno));
}

static bool read_file(struct journal *journal, struct bytes *text)
{
    enum { PIECE = 1 << 16 };
    for (char *room; (room = bytes_room(text, PIECE));) {
        ssize_t length =
            pread(journal->file, room, PIECE, (off_t)(journal->synced_length + text->length));
        if (length < 0)
            return complain(journal);
        room[length] = '\0';
        text->length += (size_t)length;
        if (!length)
            return read_text(journal, text->at, text->length);
    }
    return fail_memory(journal->diag);
}

bool journal_open(struct journal *journal, const struct state_dir *dir, record_reader *apply,
                  void *context, struct diag *diag)
{
    bool writes = dir->lock >= 0;
    *journal = (struct journal){.apply = apply, .context = context, .diag = diag};
    snprintf(journal->name.text, sizeof journal->name.text, "%s%sjournal", dir->typed,
             dir->typed[strlen(dir->typed) - 1] == '/' ? "" : "/");
    journal->file =
        openat(dir->file, "journal", O_CLOEXEC | (writes ? O_RDWR | O_CREAT | O_APPEND : O_RDONLY),
               S_IRUSR | S_IWUSR);
    struct bytes text = {0};
    bool read = journal->file >= 0 ? read_file(journal, &text) : complain(journal);
    free(text.at);
    if (!read || !writes)
        return read;
    if (text.length > journal->synced_length)
        diag_warn(diag, "%s: its last line was cut short, and is dropped", journal->name.text);
    /* What the last writer had not synced is acted on from now, too. */
    return (ftruncate(journal->file, (off_t)journal->synced_length) == 0 &&
            fdatasync(journal->file) == 0 && fsync(dir->file) == 0) ||
           complain(journal);
}

bool journal_read_new(struct journal *journal)
{
    struct bytes text = {0};
    bool read = read_file(journal, &text);
    free(text.at);
    return read;
}

void journal_close(struct journal *journal)
{
    if (journal->file > 0)
        close(journal->file);
    free(journal->record.at);
    free(journal->unsynced.at);
    free(journal->fields);
    arena_free(&journal->arena);
}

void journal_text(struct journal *journal, const char *text)
{
    bytes_add(&journal->record, "\t", 1);
    for (size_t plain; *text; text += plain + (text[plain] != '\0')) {
        plain = strcspn(text, "\t\n\\");
        bytes_add(&journal->record, text, plain);
        if (text[plain])
            bytes_add(&journal->record,
                      text[plain] == '\t'   ? "\\t"
                      : text[plain] == '\n' ? "\\n"
                                            : "\\\\",
                      2);
    }
}

void journal_integer(struct journal *journal, int64_t integer)
{
    char text[FORMAT_BYTES];
    *format_integer(text, integer) = '\0';
    journal_text(journal, text);
}

void journal_number(struct journal *journal, double number)
{
    char text[FORMAT_BYTES];
    *format_exact(text, number) = '\0';
    journal_text(journal, text);
}

bool journal_end(struct journal *journal)
{
    struct bytes *record = &journal->record;
    char sum[SUM_DIGITS + 1];
    size_t length = record->length;
    record->length = 0;
    if (record->failed)
        return fail_memory(journal->diag);
    snprintf(sum, sizeof sum, SUM_FORMAT, checksum(record->at, length));
    bytes_add(&journal->unsynced, sum, SUM_DIGITS);
    bytes_add(&journal->unsynced, record->at, length);
    bytes_add(&journal->unsynced, "\n", 1);
    return (!journal->unsynced.failed && apply_record(journal, record->at, length)) ||
           fail_memory(journal->diag);
}

/* Linux ignores the offset of a write while the file is open for appending. */
static bool raise_format(struct journal *journal)
{
    if (journal->needed_format <= journal->format)
        return true;
    journal->format = journal->needed_format;
    return fcntl(journal->file, F_SETFL, 0) == 0 &&
           pwrite(journal->file, &(char){(char)('0' + journal->format)}, 1, strlen(MAGIC)) == 1 &&
           fcntl(journal->file, F_SETFL, O_APPEND) == 0;
}

bool journal_sync(struct journal *journal)
{
    struct bytes *unsynced = &journal->unsynced;
    if (!unsynced->length)
        return true;
    if (write_all(journal->file, unsynced->at, unsynced->length) && raise_format(journal) &&
        fdatasync(journal->file) == 0) {
        journal->synced_length += unsynced->length;
        unsynced->length = 0;
        return true;
    }
    complain(journal);
    if (ftruncate(journal->file, (off_t)journal->synced_length) != 0)
        diag_warn(journal->diag, "%s may end in a line that is cut short", journal->name.text);
    return false;
}
