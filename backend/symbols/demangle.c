/* Of libiberty, only cp-demangle.o and rust-demangle.o may be linked: their licences have a linking
 * exception, and the rest have none. That rules out cplus_demangle, which needs xmalloc. */
#include "backend/symbols/demangle.h"

#include <glib.h>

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

char *demangle(const char *symbol)
{
    /* Rust comes first, because its older symbols are also valid C++ symbols. */
    char *name = rust_demangle(symbol, DMGL_ANSI);
    if (!name) {
        name = cplus_demangle_v3(symbol, DMGL_ANSI);
    }
    return name ? name : g_strdup(symbol);
}
