#include "eventdb/selection/item.h"

#include "base/text.h"
#include "eventdb/encoding/spelling.h"

#include <string.h>

bool item_read_heading(const char *item, GString *heading)
{
    const bool is_heading = *item == '[' && g_str_has_suffix(item, "]");
    if (is_heading) {
        g_string_append_len(g_string_truncate(heading, 0), item + 1, (gssize)strlen(item) - 2);
    }
    return is_heading;
}

const char *item_formula(const char *item)
{
    const size_t length = strcspn(item, "=/:,@{\n");
    return length > 0 && item[length] == '=' ? item + length + 1 : NULL;
}

static const char *find_item_end(const char *item);

static const char *find_brace_end(const char *at)
{
    do {
        at += 1 + strspn(at + 1, " \t\n{");
        at = find_item_end(at);
    } while (*at == ',' || *at == '\n');
    return at + (*at == '}') + strcspn(at + (*at == '}'), ",\n");
}

/* Past the first "]" that ends an item, so that a heading may hold commas; or NULL. */
static const char *find_heading_end(const char *at)
{
    while ((at = strchr(at, ']'))) {
        at++;
        if (strchr(",\n", at[strspn(at, " \t\r")])) {
            return at;
        }
    }
    return NULL;
}

static const char *find_item_end(const char *item)
{
    if (*item == '[') {
        const char *end = find_heading_end(item);
        return end ? end : item + strlen(item);
    }
    if (*item == '{') {
        return find_brace_end(item);
    }
    /* A formula divides with a slash, and a breakpoint puts one before its length. */
    const bool slash_is_plain = item_formula(item) || g_ascii_strncasecmp(item, "mem:", 4) == 0;
    const char terms_mark = slash_is_plain ? '@' : '/';
    bool in_terms = false;
    int depth = 0;
    const char *at = item;
    for (; *at && *at != '}' && (in_terms || depth > 0 || !strchr(",\n", *at)); at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == terms_mark && !g_str_has_prefix(at, "/*")) {
            in_terms = !in_terms;
        } else {
            depth += (*at == '(') - (*at == ')');
        }
    }
    return at;
}

char **item_split(const char *list)
{
    GPtrArray *items = g_ptr_array_new();
    while (*(list += strspn(list, ", \t\r\n"))) {
        const char *end = find_item_end(list);
        end += end == list;
        g_ptr_array_add(items, g_strchomp(g_strndup(list, (size_t)(end - list))));
        list = end;
    }
    g_ptr_array_add(items, NULL);
    return (char **)g_ptr_array_free(items, false);
}

static bool add_modifiers(const char *letters, struct modifiers *modifiers)
{
    /* libpfm4 writes u=1 and k=0. Naming one domain excludes the others, so k=0 means u. */
    const bool has_value = *letters && strchr("ukh", *letters) && letters[1] == '=';
    if (has_value && (g_str_equal(letters + 2, "0") || g_str_equal(letters + 2, "1"))) {
        const char letter[] = {letters[0], '\0'};
        const char *other = *letters == 'u' ? "k" : *letters == 'k' ? "u" : "uk";
        return add_modifiers(letters[2] == '1' ? letter : other, modifiers);
    }
    if (!*letters || letters[strspn(letters, "uUkKhpPDGHIWS")]) {
        return false;
    }
    modifiers->domains |= (strpbrk(letters, "uU") ? DOMAIN_USER : 0) |
                          (strpbrk(letters, "kK") ? DOMAIN_KERNEL : 0) |
                          (strchr(letters, 'h') ? DOMAIN_HYPERVISOR : 0);
    modifiers->pinned |= strchr(letters, 'D') != NULL;
    modifiers->guest |= strchr(letters, 'G') != NULL;
    modifiers->host |= strchr(letters, 'H') != NULL;
    modifiers->not_idle |= strchr(letters, 'I') != NULL;
    /* S asks for counts in each sample, which hwtop reads whenever there are several events. */
    modifiers->is_weak |= strchr(letters, 'W') != NULL;
    modifiers->is_most_precise |= strchr(letters, 'P') != NULL;
    modifiers->precise = modifiers->is_most_precise ? 3 : modifiers->precise;
    for (; *letters; letters++) {
        modifiers->precise = MIN(modifiers->precise + (*letters == 'p'), 3);
    }
    return true;
}

char *item_strip_modifiers(const char *item, struct modifiers *modifiers)
{
    char *name = g_strdup(item);
    for (char *colon; (colon = strrchr(name, ':')) && add_modifiers(colon + 1, modifiers);) {
        *colon = '\0';
    }
    char *slash = strrchr(name, '/');
    if (slash && slash != strchr(name, '/') && add_modifiers(slash + 1, modifiers)) {
        slash[1] = '\0';
    }
    return name;
}

char *item_with_modifiers(const char *name, const struct modifiers *modifiers)
{
    const unsigned domains = modifiers->domains;
    g_autofree char *letters =
        g_strconcat(domains & DOMAIN_USER ? "u" : "", domains & DOMAIN_KERNEL ? "k" : "",
                    domains & DOMAIN_HYPERVISOR ? "h" : "",
                    modifiers->is_most_precise ? "P" : &"ppp"[3 - modifiers->precise],
                    modifiers -> pinned ? "D" : "", modifiers->guest ? "G" : "",
                    modifiers->host ? "H" : "", modifiers->not_idle ? "I" : "", NULL);
    return g_strconcat(name, *letters && !g_str_has_suffix(name, "/") ? ":" : "", letters, NULL);
}

static char *respell_modifiers(const char *item)
{
    struct modifiers modifiers = {0};
    g_free(item_strip_modifiers(item, &modifiers));
    return item_with_modifiers("", &modifiers);
}

bool item_same_name(const char *first, const char *second)
{
    if (!text_equal_caseless(first, second)) {
        return false;
    }
    if (g_str_equal(first, second)) {
        return true;
    }
    g_autofree char *a = respell_modifiers(first), *b = respell_modifiers(second);
    return g_str_equal(a, b);
}

char *item_name_key(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1), *modifiers = respell_modifiers(name);
    return g_strconcat(modifiers, " ", lower, NULL);
}

bool item_is_code(const char *item)
{
    g_autofree char *name = item_strip_modifiers(item, &(struct modifiers){0});
    uint64_t code = 0;
    return spelling_read_raw(name, &code) || (!item_formula(name) && strchr(name, '='));
}

bool item_is_pattern(const char *item)
{
    /* The kernel's tracepoint systems are in lower case, and vendors' events are not. */
    return strchr(item, ':') && strpbrk(item, "*?[") && !strpbrk(item, "=/") &&
           !g_ascii_isupper(*item) && !g_str_has_prefix(item, "mem:");
}

char *item_label(const char *item)
{
    g_auto(GStrv) parts = g_strsplit(item, "/", 3);
    const char *terms = g_strv_length(parts) == 3 ? parts[1] : "";
    for (struct term term; term_next(&terms, &term);) {
        if (term.text && text_equal_caseless(term.name, "name")) {
            const char *start = term.text + strspn(term.text, " '");
            const size_t length = strcspn(start, ",'");
            return length > 0 ? g_strchomp(g_strndup(start, length)) : NULL;
        }
    }
    return NULL;
}
