/* A line for the user about how something is measured, or what is missing from it. */
#pragma once

#include <glib.h>

/* Code decides by these where a notice is shown, and never by its words. */
enum notice_code {
    NOTICE_UNCOUNTED,  /* some rows have no number; it says no more than their reason does */
    NOTICE_NO_PMU,     /* hardware events are missing, and what to use in their place */
    NOTICE_METHOD,     /* events are counted in another way than the user may expect */
    NOTICE_TARGET,     /* what the target was taken to be, or a part of it that is left out */
    NOTICE_INCOMPLETE, /* counts were lost, or a file is cut short */
    NOTICE_FILE,       /* how a file was understood */
    NOTICE_SAMPLING,   /* what the samples leave out */
    NOTICE_REGION,     /* markers are unbalanced, or regions are left out; recordings keep it */
};

struct notice {
    enum notice_code code;
    char *text; /* outside text, not yet escaped */
    /* The cause alone. A notice outdates an earlier one with the same reason, which named the rows
     * of another selection. */
    char *reason;
};

/* Takes over `text`. Without a `reason`, the text stands for it. */
struct notice *notice_new(enum notice_code code, const char *reason, char *text);
void notice_free(struct notice *notice);
