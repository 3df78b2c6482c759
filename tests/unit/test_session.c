/* What a session records of its source's notices. */
#include "tests/unit/support/unit.h"

#include "backend/session/session.h"

#include <sys/mman.h>
#include <unistd.h>

static bool read_frame(struct source *source, const struct frame **frame,
                       GError **error G_GNUC_UNUSED)
{
    static const struct scope total = {.kind = SCOPE_TOTAL, .id = SCOPE_NO_ID};
    static struct frame empty = {.phase = "", .scope_count = 1, .scopes = &total};
    empty.schema = source->schema;
    *frame = &empty;
    return true;
}

static bool fail_to_sample(struct source *source,
                           const struct sample_request *request G_GNUC_UNUSED, GError **error)
{
    source_notify(source, NOTICE_SAMPLING, "of the failed start");
    return error_failed(error, "refused");
}

static void free_nothing(struct source *source G_GNUC_UNUSED)
{
}

static bool ignore_frame(const struct frame *frame G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    return true;
}

static void a_failure_to_sample_drops_only_its_own_notices(void **state G_GNUC_UNUSED)
{
    static const struct source_ops ops = {
        .read = read_frame, .sample = fail_to_sample, .free = free_nothing};
    struct source source;
    source_init(&source, &ops, SOURCE_POLLED);
    source_set_schema(&source, schema_new("", ""));
    const int fd = memfd_create("recording", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct session *session =
        session_new(&source, &(struct session_options){.record_path = path}, ignore_frame, NULL);
    source_notify(&source, NOTICE_REGION, "of a region");
    assert_false(session_sample(session, &(struct sample_request){0}, NULL));
    assert_true(session_finish(session, NULL));
    session_free(session);
    source_free(&source);

    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    assert_non_null(memmem(bytes, size, "of a region", strlen("of a region")));
    assert_null(memmem(bytes, size, "failed start", strlen("failed start")));
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_to_sample_drops_only_its_own_notices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
