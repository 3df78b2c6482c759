/* Takes PAGES minor page faults. */
#include "workload.h"

int main(int argc, char **argv)
{
    const struct workload workload = workload_parse(argc, argv, "PAGES");
    workload_begin(&workload);
    workload_touch_pages(workload.numbers[0]);
    _exit(0);
}
