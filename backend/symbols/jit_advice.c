#include "backend/symbols/jit_advice.h"

#include "backend/symbols/object.h"
#include "backend/symbols/ranges.h"
#include "base/file.h"

#include <string.h>

#define JAVA_FLAG "-XX:+DumpPerfMapAtExit"

enum {
    MAX_COMMAND_SIZE = 1 << 20,
    FIRST_PYTHON_WITH_LIST = 12 /* of Python 3 */
};

static enum jit_runtime runtime_of(const char *path)
{
    const char *name = place_short_name(path);
    name += g_str_has_prefix(name, "lib") ? strlen("lib") : 0;
    if (g_str_has_prefix(name, "python3.")) {
        return g_ascii_strtoull(name + strlen("python3."), NULL, 10) >= FIRST_PYTHON_WITH_LIST
                   ? RUNTIME_PYTHON
                   : RUNTIME_OTHER;
    }
    return g_str_has_prefix(name, "jvm.so") ? RUNTIME_JAVA
           : g_str_equal(name, "node") || g_str_equal(name, "nodejs") ||
                   g_str_has_prefix(name, "node.so")
               ? RUNTIME_NODE
               : RUNTIME_OTHER;
}

bool jit_advice_applies(const struct place *place)
{
    return g_str_equal(place->object, ANONYMOUS_OBJECT) ||
           (g_str_has_prefix(place->object, "/memfd:") && place_is_unnamed(place->symbol)) ||
           runtime_of(place->object) == RUNTIME_PYTHON;
}

enum jit_runtime jit_advice_find_runtime(GTree *mappings)
{
    enum jit_runtime runtime = RUNTIME_OTHER;
    for (const struct range *range = ranges_next(mappings, 0); range;
         range = ranges_next(mappings, range->end)) {
        runtime = MIN(runtime, runtime_of(range->object->name));
    }
    return runtime;
}

/* The other runtimes write theirs from the start. */
bool jit_advice_is_followed(enum jit_runtime runtime, pid_t pid)
{
    if (runtime != RUNTIME_JAVA) {
        return false;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    size_t size = 0;
    g_autofree char *words = file_read(path, MAX_COMMAND_SIZE, &size, NULL);
    return words && memmem(words, size, JAVA_FLAG, sizeof JAVA_FLAG);
}

char *jit_advice(enum jit_runtime runtime, pid_t pid)
{
    switch (runtime) {
    case RUNTIME_JAVA:
        return g_strdup_printf(
            "to name Java's methods, run 'jcmd %d Compiler.perfmap' while it is sampled, or start "
            "java with -XX:+UnlockDiagnosticVMOptions " JAVA_FLAG "; their callers need "
            "-XX:+PreserveFramePointer",
            pid);
    case RUNTIME_NODE:
        return g_strdup("to name JavaScript's functions, start node with --perf-basic-prof "
                        "--interpreted-frames-native-stack");
    case RUNTIME_PYTHON:
        return g_strdup(
            "to name Python's functions, start python with -X perf, and sample with -g");
    default:
        return g_strdup_printf("process %d runs code that is in no file; to name it, make its "
                               "runtime write /tmp/perf-%d.map",
                               pid, pid);
    }
}
