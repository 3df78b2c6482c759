/* hwtop doctor: what can be counted here, and how to get more. */
#include "cli/commands.h"

#include "backend/doctor/doctor.h"
#include "base/text.h"
#include "cli/output.h"

#include <string.h>

enum {
    FINDING_WIDTH = 9,
    TEXT_COLUMN = 22,
};

static void append_finding(GString *out, const struct finding *finding, size_t width, bool colored)
{
    static const char *const colors[] = {[FINDING_OK] = "\033[32m",
                                         [FINDING_NOTE] = "\033[36m",
                                         [FINDING_LIMITED] = "\033[33m",
                                         [FINDING_BLOCKED] = "\033[1;31m"};
    const char *bold = colored ? "\033[1m" : "", *plain = colored ? "\033[m" : "";
    g_string_append_printf(out, "%s%-*s%s%s%-*s%s", colored ? colors[finding->verdict] : "",
                           FINDING_WIDTH, finding_level_name(finding->verdict), plain, bold,
                           TEXT_COLUMN - FINDING_WIDTH, finding->check, plain);
    text_append_wrapped(out, finding->text, TEXT_COLUMN, width);
    if (finding->fix) {
        g_string_append_printf(out, "\n%*s%s", TEXT_COLUMN + (int)strlen("fix: "), "fix: ", bold);
        text_append_wrapped(out, finding->fix, TEXT_COLUMN + strlen("fix: "), width);
        g_string_append(out, plain);
    }
    g_string_append_c(out, '\n');
}

static bool print_for_people(const GPtrArray *findings, size_t width, GError **error)
{
    const char *no_color = g_getenv("NO_COLOR"), *terminal = g_getenv("TERM");
    const bool colored = !(no_color && *no_color) && terminal && !g_str_equal(terminal, "dumb");
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < findings->len; i++) {
        append_finding(text, findings->pdata[i], width, colored);
        g_string_append(text, i == 0 ? "\n" : "");
    }
    return output_print(text, error);
}

static bool print_table(const GPtrArray *findings, const struct options *options, GError **error)
{
    struct table *table = table_new((const char *[]){"check", "status", "finding", "fix", NULL});
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        table_add(table, cell_text(finding->check));
        table_add(table, cell_text(finding_level_name(finding->verdict)));
        table_add(table, cell_text(finding->text));
        table_add(table, cell_text(finding->fix));
    }
    return output_and_free_table(options, table, error);
}

bool command_doctor(struct invocation *invocation, GError **error)
{
    const struct options *options = invocation->options;
    const struct setup setup = setup_probe(invocation_machine(invocation, error));
    g_autoptr(GPtrArray) findings = doctor_examine(&setup);
    struct output output = {.format = options->format};
    if (!options->output &&
        (!output_open(&output, options, error) || !output_close(&output, error))) {
        return false;
    }
    return output.format == FORMAT_TABLE && !options->format_given
               ? print_for_people(findings, output.width, error)
               : print_table(findings, options, error);
}
