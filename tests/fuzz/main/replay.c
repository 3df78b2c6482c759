/* replay TARGET FILE...: runs a fuzz target on each file, without libFuzzer. */
#include "tests/fuzz/fuzz.h"

int main(int count, char **arguments)
{
    fuzz_target *target = fuzz_start(arguments[1]);
    for (int i = 2; i < count; i++) {
        g_autofree char *data = NULL;
        size_t size = 0;
        g_printerr("%s\n", arguments[i]);
        g_assert_true(g_file_get_contents(arguments[i], &data, &size, NULL));
        target(data, size);
    }
    return 0;
}
