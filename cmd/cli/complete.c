#include "complete.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *current, const char *dashes, const char *word, size_t length)
{
    char candidate[256];
    snprintf(candidate, sizeof candidate, "%s%.*s", dashes, (int)length, word);
    if (!strncmp(candidate, current, strlen(current)))
        puts(candidate);
}

static void offer_words(const struct command *command, const char *flag, const char *current)
{
    const char *word;
    for (size_t i = 0; command->words && (word = command->words(flag, i)); i++)
        offer(current, "", word, strlen(word));
}

/* A value that --help shows as a|b|c. */
static void offer_choices(const char *choices, const char *current)
{
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        offer(current, "", choices, length);
    }
}

void complete_word(const struct cli *cli, const char *previous, const char *current)
{
    for (size_t i = 0; i < cli->flags.count; i++) {
        const struct flag *flag = cli->flags.uses[i].flag;
        if (flag->value && !strncmp(previous, "--", 2) && !strcmp(previous + 2, flag->name)) {
            offer_choices(strchr(flag->value, '|') ? flag->value : "", current);
            offer_words(cli->command, flag->name, current);
            return;
        }
    }
    if (!*previous)
        offer_words(cli->command, "", current);
    for (size_t i = 0; *current == '-' && i < cli->flags.count; i++)
        offer(current, "--", cli->flags.uses[i].flag->name, strlen(cli->flags.uses[i].flag->name));
}
