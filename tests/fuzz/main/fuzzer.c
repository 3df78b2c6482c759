/* What libFuzzer calls. $FUZZ_TARGET names the target. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const char *data, size_t size);

static fuzz_target *target;

int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***arguments G_GNUC_UNUSED)
{
    target = fuzz_start(g_getenv("FUZZ_TARGET"));
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    /* Of the exact size, so that ASan sees a read past the NUL. */
    g_autofree char *ended = g_malloc0(size + 1);
    memcpy(ended, data, size);
    target(ended, size);
    return 0;
}
