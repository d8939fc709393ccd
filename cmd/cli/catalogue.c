#include "catalogue.h"

#include "place/placer.h"
#include "policy/policy.h"
#include "table/writer.h"

#include <stdio.h>
#include <string.h>

struct words {
    char text[512];
};

static void add_word(struct words *words, const char *word, const char *value)
{
    size_t used = strlen(words->text);
    snprintf(words->text + used, sizeof words->text - used, "%s%s%s%s", used ? " " : "", word,
             value ? "=" : "", value ? value : "");
}

static void add_option(void *context, const struct option_spec *option)
{
    add_word(context, option->key, option->fallback);
}

static struct words option_words(const struct option_spec *options)
{
    struct words words = {""};
    options_visit(options, add_option, &words);
    return words;
}

static struct words need_words(unsigned needs)
{
    static const char *const names[] = {"true-run-time", "speeds",         "deadlines",  "users",
                                        "prices",        "recorded-start", "whole-trace"};
    _Static_assert(NEEDS_TRACE == 1 << (COUNT_OF(names) - 1), "a name for each policy_need");
    struct words words = {""};
    for (size_t bit = 0; bit < COUNT_OF(names); bit++)
        if (needs >> bit & 1)
            add_word(&words, names[bit], NULL);
    return words;
}

void list_policies(struct cli *cli)
{
    static const char *const evidence[] = {
        [EVIDENCE_DEFINING_TEST] = "passes only its defining test",
        [EVIDENCE_AUTHORS_RESULTS] = "matches its authors' results",
        [EVIDENCE_ABSTRACT] = "after the abstract",
    };
    struct writer *out = cli_start_table(cli, NULL, "name,shape,needs,options,summary,evidence");
    for (const struct policy *const *policy = policies; *policy; policy++) {
        write_text(out, (*policy)->name);
        write_text(out, (*policy)->shape);
        write_text(out, need_words((*policy)->needs).text);
        write_text(out, option_words((*policy)->options).text);
        write_text(out, (*policy)->summary);
        write_text(out, evidence[(*policy)->evidence]);
        write_end_row(out);
    }
    cli_check(cli, writer_close(out));
}

void list_placers(struct cli *cli)
{
    struct writer *out = cli_start_table(cli, NULL, "name,options,summary,needs");
    for (const struct placer *const *placer = placers; *placer; placer++) {
        write_text(out, (*placer)->name);
        write_text(out, option_words((*placer)->options).text);
        write_text(out, (*placer)->summary);
        write_text(out, need_words((*placer)->needs_trace ? NEEDS_TRACE : 0).text);
        write_end_row(out);
    }
    cli_check(cli, writer_close(out));
}

static void help_entry(const char *name, const char *summary, struct words keys)
{
    printf("  %-18s%s\n", name, summary);
    if (*keys.text)
        printf("  %-18s  %s\n", "", keys.text);
}

void help_policies(void)
{
    puts("\nPolicies, with their keys and defaults (all take aware=no; see gpusched-policies(7)):");
    for (const struct policy *const *policy = policies; *policy; policy++)
        help_entry((*policy)->name, (*policy)->summary, option_words((*policy)->options));
}

void help_placers(void)
{
    puts("\nPlacers:");
    for (const struct placer *const *placer = placers; *placer; placer++)
        help_entry((*placer)->name, (*placer)->summary, option_words((*placer)->options));
}

void help_policies_and_placers(void)
{
    help_policies();
    help_placers();
}
