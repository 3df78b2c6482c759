/* C++ and Rust symbols as their source code spells them. */
#pragma once

/* The name without its parameters, or a copy of `symbol` if that is not mangled or its name
 * is too long. Free it with
 * g_free. */
char *demangle(const char *symbol);
