/* --constraint, as sbatch(1) gives it: features joined by & and |, from left to right, with
 * parentheses. Brackets, which ask that all nodes match alike, count as parentheses, and counts
 * such as *2 let any of the listed features serve. */
#include "policy/slurm/slurm.h"

#include "model/site_fields.h"

#include <string.h>

enum { MAX_NESTING = 16 };

static bool evaluate(const char **text, const char *features, bool any_serves, int depth)
{
    bool value = true, is_or = false;
    while (**text && !strchr(")]", **text)) {
        bool operand;
        if (strchr("([", **text) && depth < MAX_NESTING) {
            ++*text;
            operand = evaluate(text, features, any_serves, depth + 1);
            *text += **text != '\0';
        } else {
            size_t length = strcspn(*text, "&,|)]*");
            operand = word_position(features, *text, length) >= 0;
            *text += length;
        }
        value = is_or ? value || operand : value && operand;
        *text += strcspn(*text, "&,|)]");
        is_or = **text == '|' || any_serves;
        *text += **text && strchr("&,|", **text);
    }
    return value;
}

bool constraint_met(const char *constraint, const char *features)
{
    return evaluate(&constraint, features, strchr(constraint, '*'), 0);
}
