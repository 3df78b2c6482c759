/* `time_plan CORE LIST` prints the CPU seconds that it takes to plan the events in LIST. */
#include "eventdb/planner/plan.h"

#include <err.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        errx(2, "usage: time_plan CORE LIST");
    }
    GError *error = NULL;
    struct catalog *catalog = catalog_new();
    struct machine *machine = machine_new_for_core(catalog, argv[1], &error);
    struct selection *selection =
        machine ? selection_new(machine, (const char *const *)argv + 2, &error) : NULL;
    if (!selection) {
        errx(1, "%s", error->message);
    }
    const clock_t start = clock();
    plan_free(plan_new(selection, NULL));
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    selection_free(selection);
    machine_free(machine);
    catalog_free(catalog);
    return 0;
}
