/* Writing users' text into a web page. */
#ifndef CHART_HTML_TEXT_H
#define CHART_HTML_TEXT_H

#include <stdio.h>

/* How every page begins. It allows no script, and nothing from outside the file. */
#define HTML_PROLOGUE                                                                              \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                              \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<meta http-equiv=\"Content-Security-Policy\" "                                                \
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"

/* Writes text so that it stays text, in an element or in a quoted attribute. */
void write_escaped(FILE *out, const char *text);
/* Writes an element that holds the text. `attributes` is markup: "" or a blank and attributes. */
void write_element(FILE *out, const char *tag, const char *attributes, const char *text);

#endif
