/* Writes WRITES times to each of WORDS (1 by default) 8-byte words, in turn. They are at
 * 0x10000000, 0x10000008 and so on, for events such as mem:0x10000000:w. */
#include "workload.h"

#include <stdint.h>

enum {
    FIRST_ADDRESS = 0x10000000
};

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "WRITES [WORDS]");
    const size_t word_count = workload.numbers[1] ? workload.numbers[1] : 1;
    volatile uint64_t *words =
        mmap((void *)FIRST_ADDRESS, word_count * sizeof *words, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);
    if (words == MAP_FAILED) {
        err(1, "mmap");
    }
    workload_begin(&workload);
    for (unsigned long round = 0; round < workload.numbers[0]; round++) {
        for (size_t word = 0; word < word_count; word++) {
            words[word] = round;
        }
    }
    _exit(0);
}
