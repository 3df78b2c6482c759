/* `long_recording FILE SECONDS` makes up a recording of eight events, with a frame each second. */
#include "backend/files/recording/recorder.h"
#include "base/number.h"

#include <err.h>

enum {
    EVENT_COUNT = 8
};

int main(int argc, char **argv)
{
    uint64_t seconds = 0;
    if (argc != 3 || !number_parse_count(argv[2], &seconds)) {
        errx(2, "usage: long_recording FILE SECONDS");
    }
    struct schema *schema = schema_new("", "made up");
    for (size_t event = 0; event < EVENT_COUNT; event++) {
        g_autofree char *name = g_strdup_printf("event%zu", event);
        schema_add_counter(schema, name);
        g_ptr_array_add(schema->rows, row_new_count(name, event));
    }
    struct reading readings[EVENT_COUNT];
    const struct scope total = {.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID};
    struct frame frame = {
        .schema = schema, .phase = "", .scope_count = 1, .scopes = &total, .readings = readings};
    GError *error = NULL;
    struct recorder *recorder =
        recorder_new(argv[1], (struct recorder_options){.schema = schema}, &error);
    g_random_set_seed(1);
    for (uint64_t second = 0; !error && second < seconds; second++) {
        const uint64_t ran = g_random_int() % NS_PER_SECOND + 1;
        for (size_t event = 0; event < EVENT_COUNT; event++) {
            readings[event] =
                (struct reading){g_random_int() >> (3 * event), ran, ran, .missing = STATUS_EXACT};
        }
        frame.start = frame.end;
        frame.end += NS_PER_SECOND;
        recorder_add(recorder, &frame, NULL, &error);
    }
    if (error || !recorder_close(recorder, &error)) {
        errx(1, "%s", error->message);
    }
    schema_unref(schema);
    return 0;
}
