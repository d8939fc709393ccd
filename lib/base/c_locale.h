/* Runs strtod and printf in the C locale, whatever locale the calling program has chosen. */
#ifndef BASE_C_LOCALE_H
#define BASE_C_LOCALE_H

#include <locale.h>

/* Switches the calling thread to the C locale. Returns the locale to pass to c_locale_leave. */
static inline locale_t c_locale_enter(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

/* Restores the locale that the thread had before c_locale_enter. */
static inline void c_locale_leave(locale_t previous)
{
    freelocale(uselocale(previous));
}

#endif
