#include "eventdb/sources/ini_keys.h"

#include "base/number.h"
#include "base/suggest.h"

#include <string.h>

const struct ini_key *ini_key_find(const struct ini_key *keys, const struct ini_entry *entry,
                                   GError **error)
{
    for (const struct ini_key *key = keys; key->name; key++) {
        if (key->name[0] == entry->key[0] && strcmp(key->name, entry->key) == 0) {
            return key;
        }
    }
    struct suggestions near = {.wrong = entry->key};
    for (const struct ini_key *key = keys; key->name; key++) {
        suggest_consider(&near, key->name);
    }
    g_autofree char *hint = suggest_phrase(&near);
    error_failed(error, "[%s] has no key '%s'%s", entry->kind, entry->key, hint);
    return NULL;
}

bool ini_key_store(const struct ini_key *key, const struct ini_entry *entry, void *item,
                   GError **error)
{
    void *field = G_STRUCT_MEMBER_P(item, key->field);
    switch (key->type) {
    case INI_KEY_COUNT:
        return number_parse_count(entry->value, field) ||
               error_failed(error, "%s is '%s'; expected a whole number, such as 17 or 0x11%s",
                            entry->key, entry->value, ini_comment_hint(entry->value));
    case INI_KEY_REAL:
        return number_parse_real(entry->value, field) ||
               error_failed(error, "%s is '%s'; expected a number%s", entry->key, entry->value,
                            ini_comment_hint(entry->value));
    case INI_KEY_FLAG:
        return ini_parse_flag(entry, field, error);
    default:
        return true;
    }
}
