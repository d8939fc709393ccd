#include "solve/glpk_call.h"

#include <glpk.h>
#include <stdio.h>
#include <string.h>

static int keep_message(void *self, const char *text)
{
    struct glpk_call *call = self;
    if (!*call->message)
        snprintf(call->message, sizeof call->message, "%.*s", (int)strcspn(text, "\n"), text);
    return 1;
}

static void escape(void *self)
{
    longjmp(((struct glpk_call *)self)->escape, 1);
}

/* GLPK's state is per thread. Freeing it frees the problem too, and is the only way on after an
 * error. */
bool glpk_call_run(struct glpk_call *call, void (*run)(void *context), void *context)
{
    *call->message = '\0';
    if (glp_init_env() > 1)
        return false;
    if (setjmp(call->escape)) {
        glp_free_env();
        return false;
    }
    glp_term_hook(keep_message, call);
    glp_error_hook(escape, call);
    run(context);
    glp_free_env();
    return true;
}
