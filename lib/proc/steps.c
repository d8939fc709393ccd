#include "proc/steps.h"

#include "proc/tqdm.h"

#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    LINE_BYTES = 4096, /* the rest of a longer line is not searched */
    MAX_BARS = 16,
    MOVES_TO_SUCCEED = 3, /* after which a bar takes over from one that has finished */
};

struct epoch {
    double latest;  /* its last count */
    double total;   /* of its bar; 0 if unknown */
    double stride;  /* the largest rise of the count */
    double seconds; /* the age of its bar at the last rise */
};

struct counter {
    uint64_t key;
    bool started, has_led;
    bool finished; /* it is near its total, or another bar has taken its row */
    bool is_aside; /* it has run inside a loop of steps, as an evaluation does */
    int depth;     /* its row, counted from that of the outermost bar */
    struct epoch epoch, previous;
    double steps;
    size_t moves, moves_alone; /* in all, and since the leader last moved */
};

struct step_reader {
    regex_t pattern;
    bool has_pattern;
    struct counter lines, bars[MAX_BARS], *leader;
    unsigned series;

    char line[LINE_BYTES];
    size_t length;
    int rows_up; /* by which the line has moved the cursor */
    enum { PLAIN, ESCAPED, IN_SEQUENCE } state;
};

/* POSIX lacks the \d that nearly everyone writes. The result is malloc'ed. */
static char *expand_digits(const char *pattern)
{
    char *expanded = malloc(3 * strlen(pattern) + 1), *out = expanded;
    bool in_set = false;
    for (const char *at = pattern; out && *at; at++) {
        if (at[0] == '\\' && at[1] == 'd') {
            out = stpcpy(out, in_set ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        if (*at == '[' || *at == ']')
            in_set = *at == '[';
        else if (*at == '\\' && at[1] && !in_set)
            *out++ = *at++;
        *out++ = *at;
    }
    if (out)
        *out = '\0';
    return expanded;
}

static bool compile(regex_t *compiled, const char *pattern, struct diag *diag)
{
    char *expanded = expand_digits(pattern), cause[128];
    if (!expanded)
        return fail_memory(diag);
    int error = regcomp(compiled, expanded, REG_EXTENDED);
    free(expanded);
    if (!error)
        return true;
    regerror(error, compiled, cause, sizeof cause);
    return fail_usage(diag, "--step-pattern: \"%s\": %s", escaped(pattern).text, cause);
}

struct step_reader *step_reader_open(const char *pattern, struct diag *diag)
{
    struct step_reader *reader = calloc(1, sizeof *reader);
    if (reader ? pattern && !compile(&reader->pattern, pattern, diag) : !fail_memory(diag)) {
        free(reader);
        return NULL;
    }
    reader->has_pattern = pattern != NULL;
    return reader;
}

void step_reader_close(struct step_reader *reader)
{
    if (reader && reader->has_pattern)
        regfree(&reader->pattern);
    free(reader);
}

/* Whether the epoch may have reached `total` with no further report. */
static bool is_near_end(const struct counter *counter, double total)
{
    return total > 0 && total - counter->epoch.latest <= 2 * counter->epoch.stride;
}

/* The steps after an epoch's last report. A loop that was left far from its end took none. */
static double unseen_steps(const struct counter *counter, double total)
{
    return is_near_end(counter, total) ? fmax(total - counter->epoch.latest, 0) : 0;
}

/* Whether the count rose. `unseen`: steps that a new epoch implies, beyond its own count. */
static bool advance(struct counter *counter, double count, double unseen)
{
    double added = count - counter->epoch.latest;
    if (!counter->started) {
        added = 0;
    } else if (added < 0 && count <= counter->epoch.latest / 2) {
        added = count + unseen;
        counter->previous = counter->epoch;
        counter->epoch = (struct epoch){.stride = count};
    } else if (added > 0) {
        counter->epoch.stride = fmax(counter->epoch.stride, added);
    } else {
        return false;
    }
    counter->started = true;
    counter->epoch.latest = count;
    counter->steps += added;
    return added > 0;
}

static void follow(struct step_reader *reader, struct counter *counter)
{
    reader->series += reader->leader != counter;
    reader->leader = counter;
    counter->has_led = true;
}

/* Reads digits with any thousands marks, and returns their end. NULL for a fraction. */
static const char *parse_count(const char *text, const char *end, double *count)
{
    const char *at = text;
    for (*count = 0; at < end && *at; at++)
        if (strchr(DIGITS, *at))
            *count = *count * 10 + (*at - '0');
        else if (at == text || !strchr(",_", *at) || strspn(at + 1, DIGITS) != 3)
            break;
    bool fraction = at < end && *at == '.' && strspn(at + 1, DIGITS);
    return at > text && !fraction && *count < 1e15 ? at : NULL;
}

/* `rest` is what follows the count, which may be the epoch's total, as in `300/391`. */
static void count_line(struct step_reader *reader, double count, const char *rest)
{
    double total;
    rest += strspn(rest, " ");
    if (*rest != '/' ||
        !parse_count(rest + 1 + strspn(rest + 1, " "), reader->line + reader->length, &total))
        total = 0;
    /* In a loop that counts from 0, that report too stands for a step. */
    advance(&reader->lines, count, fmax(unseen_steps(&reader->lines, total), count == 0));
    follow(reader, &reader->lines);
}

static void read_match(struct step_reader *reader)
{
    regmatch_t parts[2];
    double count = reader->lines.epoch.latest + 1;
    const char *rest = "";
    if (regexec(&reader->pattern, reader->line, 2, parts, 0) != 0)
        return;
    if (reader->pattern.re_nsub) {
        if (parts[1].rm_so < 0)
            return;
        const char *group = reader->line + parts[1].rm_so;
        rest = parse_count(group + strspn(group, " "), reader->line + parts[1].rm_eo, &count);
    }
    if (rest)
        count_line(reader, count, rest);
}

static bool read_step_line(struct step_reader *reader)
{
    const char *at = reader->line + strspn(reader->line, " \t");
    double count;
    if (strncasecmp(at, "step", 4) != 0)
        return false;
    size_t gap = strspn(at + 4, " \t:=");
    if (!gap || !(at = parse_count(at + 4 + gap, reader->line + reader->length, &count)))
        return false;
    count_line(reader, count, at);
    return true;
}

/* A new bar takes the place of the one that has moved least. */
static struct counter *counter_of(struct step_reader *reader, uint64_t key)
{
    struct counter *spare = NULL;
    for (struct counter *counter = reader->bars; counter < reader->bars + MAX_BARS; counter++) {
        if (counter->started && counter->key == key)
            return counter;
        if (counter != reader->leader &&
            (!spare || counter->moves + counter->started < spare->moves + spare->started))
            spare = counter;
    }
    *spare = (struct counter){.key = key};
    return spare;
}

/* A bar of epochs moves less often than the one inside it, so an outer bar that leads counts steps.
 * Without a total, nothing tells whether it is still running. */
static bool interrupts(const struct counter *leader, const struct counter *bar)
{
    return leader && bar->depth > leader->depth && leader->moves >= MOVES_TO_SUCCEED &&
           leader->epoch.total > 0 && !leader->finished;
}

static double epoch_seconds(const struct counter *bar)
{
    return fmax(bar->epoch.seconds, bar->previous.seconds);
}

static bool takes_over(const struct step_reader *reader, const struct counter *bar)
{
    const struct counter *leader = reader->leader;
    if (!leader || leader == bar)
        return true;
    if (bar->is_aside || (leader == &reader->lines && leader->steps > 0))
        return false;
    /* Training takes turns with validation, and lasts longer. */
    if (bar->has_led && bar->previous.latest > 0)
        return epoch_seconds(bar) != epoch_seconds(leader)
                   ? epoch_seconds(bar) > epoch_seconds(leader)
                   : bar->moves > leader->moves;
    return bar->moves > leader->moves || (leader->finished && bar->moves_alone >= MOVES_TO_SUCCEED);
}

/* Whether a worker draws the end of the previous epoch, after another has opened the next. An epoch
 * that really ends in one leap is much younger than one that took three reports or more. */
static bool is_late(const struct counter *counter, const struct tqdm_bar *bar)
{
    const struct epoch *previous = &counter->previous;
    return previous->latest > 0 && 3 * previous->stride <= previous->latest &&
           bar->done >= previous->latest - previous->stride &&
           bar->done - counter->epoch.latest > previous->latest / 2 &&
           bar->seconds > previous->seconds / 2;
}

/* tqdm draws an inner bar on a lower row, and ends the line by moving the cursor up again. */
static void note_depth(struct step_reader *reader, struct counter *counter)
{
    struct counter *leader = reader->leader;
    counter->depth = reader->rows_up;
    if (leader && leader != counter && counter->depth <= leader->depth)
        leader->finished = true;
}

static void read_bar(struct step_reader *reader, bool line_is_whole)
{
    struct tqdm_bar bar;
    if (!tqdm_parse(reader->line, &bar))
        return;
    struct counter *counter = counter_of(reader, bar.key);
    if (line_is_whole)
        note_depth(reader, counter);
    /* A bar that erases itself does not show its last steps. */
    if (is_late(counter, &bar) || !advance(counter, bar.done, unseen_steps(counter, bar.total)))
        return;
    counter->epoch.seconds = bar.seconds;
    counter->epoch.total = bar.total;
    counter->is_aside |= interrupts(reader->leader, counter);
    counter->finished = is_near_end(counter, bar.total);
    counter->moves++;
    counter->moves_alone++;
    if (!takes_over(reader, counter))
        return;
    follow(reader, counter);
    for (size_t i = 0; i < MAX_BARS; i++)
        reader->bars[i].moves_alone = 0;
}

static void end_line(struct step_reader *reader)
{
    if (!reader->length)
        return;
    reader->line[reader->length] = '\0';
    if (reader->has_pattern)
        read_match(reader);
    else if (!read_step_line(reader))
        read_bar(reader, true);
    reader->length = 0;
}

/* Colours and cursor movements are dropped. */
static void take_byte(struct step_reader *reader, char byte)
{
    if (byte == '\n' || byte == '\r' || byte == '\b') {
        reader->state = PLAIN;
        end_line(reader);
        reader->rows_up = 0;
    } else if (byte == '\033') {
        reader->state = ESCAPED;
    } else if (reader->state == ESCAPED) {
        reader->state = byte == '[' ? IN_SEQUENCE : PLAIN;
    } else if (reader->state == IN_SEQUENCE) {
        reader->rows_up += byte == 'A' && reader->rows_up < MAX_BARS;
        reader->state = byte >= '@' && byte <= '~' ? PLAIN : IN_SEQUENCE;
    } else if (byte && reader->length < LINE_BYTES - 1) {
        reader->line[reader->length++] = byte;
    }
}

struct step_count step_reader_feed(struct step_reader *reader, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        take_byte(reader, bytes[i]);
    /* A bar is ended only by the next one, which would make each report late. Reading it twice
     * adds nothing. */
    reader->line[reader->length] = '\0';
    if (!reader->has_pattern)
        read_bar(reader, false);
    const struct counter *leader = reader->leader;
    if (!leader)
        return (struct step_count){0};
    return (struct step_count){leader->steps, reader->series,
                               leader != &reader->lines && leader->finished &&
                                   leader->previous.latest == 0};
}
