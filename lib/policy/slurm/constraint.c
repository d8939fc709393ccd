/* --constraint, as sbatch(1) gives it: features joined by & and |, from left to right, with
 * parentheses. Brackets, which ask that all nodes match alike, count as parentheses. A count such
 * as *2 lets any of the terms beside it serve, up to the enclosing parentheses. */
#include "policy/slurm/requests.h"

#include "model/site_fields.h"

#include <string.h>

enum { MAX_NESTING = 16 };

static bool evaluate(const char **text, const char *features, int depth)
{
    bool value = true, is_or = false, any_met = false, has_count = false;
    while (**text && !strchr(")]", **text)) {
        bool operand;
        if (strchr("([", **text) && depth < MAX_NESTING) {
            ++*text;
            operand = evaluate(text, features, depth + 1);
            *text += **text != '\0';
        } else {
            size_t length = strcspn(*text, "&,|)]*");
            operand = word_position(features, *text, length) >= 0;
            *text += length;
        }
        value = is_or ? value || operand : value && operand;
        any_met |= operand;
        has_count |= **text == '*';
        *text += strcspn(*text, "&,|)]");
        is_or = **text == '|';
        *text += **text && strchr("&,|", **text);
    }
    return has_count ? any_met : value;
}

bool constraint_met(const char *constraint, const char *features)
{
    return evaluate(&constraint, features, 0);
}
