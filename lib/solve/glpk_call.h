/* Runs code that calls GLPK so that GLPK can neither print nor abort. */
#ifndef SOLVE_GLPK_CALL_H
#define SOLVE_GLPK_CALL_H

#include <setjmp.h>
#include <stdbool.h>

struct glpk_call {
    jmp_buf escape;    /* a longjmp here fails the run */
    char message[160]; /* GLPK's first */
};

/* False after an error inside GLPK. All of GLPK's objects are freed afterwards. */
bool glpk_call_run(struct glpk_call *call, void (*run)(void *context), void *context);

#endif
