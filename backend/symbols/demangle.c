/* Of libiberty, only cp-demangle.o and rust-demangle.o may be linked: their licences have a linking
 * exception, and the rest have none. That rules out cplus_demangle, which needs xmalloc. */
#include "backend/symbols/demangle.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>

/* Distributions differ on where it goes. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* The three character classes that the Rust demangler looks up, with the bits of safe-ctype.h.
 * Defining the table here keeps libiberty's safe-ctype.o out of the program. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const unsigned short _sch_istable[256] = {
    ['0' ... '9'] = 0x04, ['a' ... 'z'] = 0x08, ['A' ... 'Z'] = 0x80};

enum {
    /* A symbol can refer to its own parts, so a short one may stand for a name of any length. */
    MAX_NAME_SIZE = 16 << 10
};

struct demangling {
    GString *name;
    jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
    struct demangling *demangling = context;
    g_string_append_len(demangling->name, text, (gssize)size);
    if (demangling->name->len > MAX_NAME_SIZE) {
        longjmp(demangling->too_long, 1);
    }
}

static bool append_demangled(struct demangling *demangling, const char *symbol)
{
    if (setjmp(demangling->too_long)) {
        return false;
    }
    /* Rust comes first, because its older symbols are also valid C++ symbols. */
    if (rust_demangle_callback(symbol, DMGL_ANSI, append, demangling)) {
        return true;
    }
    g_string_truncate(demangling->name, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_ANSI, append, demangling);
}

char *demangle(const char *symbol)
{
    struct demangling demangling = {.name = g_string_new(NULL)};
    if (!append_demangled(&demangling, symbol)) {
        g_string_assign(demangling.name, symbol);
    }
    return g_string_free(demangling.name, false);
}
