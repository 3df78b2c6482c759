/* perf's many spellings of the kernel's generic cache events: CACHE[-OPERATION][-RESULT], with the
 * last two in either order. */
#include "eventdb/encoding/spelling.h"

#include <string.h>

/* In each, the first word is the one that the catalog's names have. */
static const char *const caches[] = {"L1-dcache l1-d l1d L1-data",
                                     "L1-icache l1-i l1i L1-instruction",
                                     "LLC L2",
                                     "dTLB d-tlb Data-TLB",
                                     "iTLB i-tlb Instruction-TLB",
                                     "branch branches bpu btb bpc",
                                     "node",
                                     NULL};
static const char *const operations[] = {"load loads read", "store stores write",
                                         "prefetch prefetches speculative-read speculative-load",
                                         NULL};
static const char *const results[] = {"refs Reference ops access", "misses miss", NULL};

/* The list that has the next word of *text, or NULL. Moves *text past that word and its hyphen. */
static const char *take_word(const char **text, const char *const *lists)
{
    for (; *lists; lists++) {
        for (const char *word = *lists; *word; word += strspn(word, " ")) {
            const size_t length = strcspn(word, " ");
            if (g_ascii_strncasecmp(*text, word, length) == 0 &&
                (!(*text)[length] || ((*text)[length] == '-' && (*text)[length + 1]))) {
                *text += length + ((*text)[length] == '-');
                return *lists;
            }
            word += length;
        }
    }
    return NULL;
}

const struct event *spelling_of_cache(const struct spelling *spelling)
{
    const char *text = spelling->text;
    const char *cache = take_word(&text, caches);
    const char *result = take_word(&text, results);
    const char *operation = take_word(&text, operations);
    result = result ? result : take_word(&text, results);
    if (!cache || *text) {
        return NULL;
    }
    operation = operation ? operation : operations[0];
    const char *ending = result == results[1] ? "-misses" : operation == operations[2] ? "es" : "s";
    g_autofree char *name = g_strdup_printf("%.*s-%.*s%s", (int)strcspn(cache, " "), cache,
                                            (int)strcspn(operation, " "), operation, ending);
    return core_find_event(catalog_generic(spelling->machine->catalog), name);
}
