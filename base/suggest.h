/* Finds the known names that are nearest to a misspelt one. */
#pragma once

#include "base/error.h"

enum {
    SUGGEST_COUNT = 3,
    SUGGEST_MAX_LENGTH = 128
};

/* Start with {.wrong = name}. The names are loans until suggest_phrase returns. */
struct suggestions {
    const char *wrong;
    size_t count;
    const char *names[SUGGEST_COUNT];
    size_t distances[SUGGEST_COUNT];
};

void suggest_consider(struct suggestions *suggestions, const char *known);
/* The same for a NULL-terminated list, which may itself be NULL. */
void suggest_consider_all(struct suggestions *suggestions, const char *const *known);

/* "; did you mean a, b or c?", or "" when nothing is near. Free with g_free. */
char *suggest_phrase(const struct suggestions *suggestions);
/* Sets the usage error "unknown KIND 'wrong'", ended by that phrase or else `advice`. False. */
bool suggest_refuse(const struct suggestions *suggestions, const char *kind, const char *advice,
                    GError **error);
