/* A search with libpfm4 alone: `pfm_walk WORD` walks every event and unit mask of every PMU, and
 * prints those that have the word in their name or description. */
#include <err.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <string.h>

static void search_event(const char *pmu, int index, const char *word)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS) {
        return;
    }
    if (strcasestr(event.name, word) || strcasestr(event.desc, word)) {
        printf("%s\t%s\t%s\n", pmu, event.name, event.desc);
    }
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK &&
            (strcasestr(mask.name, word) || (mask.desc && strcasestr(mask.desc, word)))) {
            printf("%s\t%s:%s\t%s\n", pmu, event.name, mask.name, mask.desc ? mask.desc : "");
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 2 || pfm_initialize() != PFM_SUCCESS) {
        errx(2, "usage: pfm_walk WORD");
    }
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS) {
            for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
                search_event(pmu.name, index, argv[1]);
            }
        }
    }
    return 0;
}
