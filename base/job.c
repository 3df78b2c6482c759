#include "base/job.h"

#include "base/number.h"

#include <limits.h>
#include <unistd.h>

int job_rank(void)
{
    /* Slurm's comes last: under mpirun it numbers the nodes' daemons, not the ranks. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *text = g_getenv(variables[i]);
        uint64_t rank = 0;
        if (text && number_parse_count(text, &rank) && rank <= INT_MAX) {
            return (int)rank;
        }
    }
    return -1;
}

char *job_expand_path(const char *pattern, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        switch (*at == '%' ? at[1] : '\0') {
        case 'h':
            g_string_append(path, g_get_host_name());
            break;
        case 'p':
            g_string_append_printf(path, "%d", getpid());
            break;
        case 'r':
            if (job_rank() < 0) {
                error_usage(error, "%s has %%r, but no MPI or Slurm rank is set", pattern);
                return NULL;
            }
            g_string_append_printf(path, "%d", job_rank());
            break;
        case '%':
            g_string_append_c(path, '%');
            break;
        default:
            g_string_append_c(path, *at);
            continue;
        }
        at++;
    }
    return g_string_free(g_steal_pointer(&path), false);
}
