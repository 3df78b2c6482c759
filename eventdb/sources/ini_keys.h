/* The keys of a section, as a table of the fields that they fill. */
#pragma once

#include "base/ini.h"

enum ini_key_type {
    INI_KEY_TEXT,
    INI_KEY_COUNT,
    INI_KEY_REAL,
    INI_KEY_FLAG,
    INI_KEY_OTHER, /* left to the caller */
};

struct ini_key {
    const char *name; /* NULL ends the table */
    enum ini_key_type type;
    size_t field;
};

/* NULL, with an error that suggests others, for an unknown key. */
const struct ini_key *ini_key_find(const struct ini_key *keys, const struct ini_entry *entry,
                                   GError **error);

/* Stores a number or a flag in `item`. Text is the caller's to keep. */
bool ini_key_store(const struct ini_key *key, const struct ini_entry *entry, void *item,
                   GError **error);
