/* Counts on made-up x86 and POWER machines. A model of the rules of Linux's drivers judges each
 * attr that reaches the system call, and the kernel's clock then counts in the event's place. */
#include "tests/unit/support/unit.h"

#include "backend/model/value.h"
#include "backend/sources/count/open_groups.h"
#include "backend/sources/live/live.h"
#include "backend/sources/sample/sample_event.h"
#include "base/number.h"
#include "tests/unit/support/interpose.h"
#include "tests/unit/support/sandbox.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define TOPDOWN_FILES                                                                              \
    "events/slots=event=0x00,umask=0x4", "events/topdown-retiring=event=0x00,umask=0x80"

enum {
    SLOTS = 0x400,
    MAX_FD = 1024
};

struct opened {
    struct perf_event_attr attr;
    unsigned general; /* of a leader: the general counters that its group takes */
    unsigned named;   /* the same, as a set, for POWER's events that need one counter */
};

static struct model {
    unsigned counters;
    bool has_fixed, is_paranoid, needs_host, is_power, stands_still, is_precise_on_cpus_only;
    struct opened by_fd[MAX_FD], last;
    int last_leader;
    GString *log; /* "type:config" and flags of each event that is opened for good */
    struct catalog *catalog;
    struct machine *host;
    struct source *source;
} model;

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE;
}

static bool is_metric(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_RAW && (attr->config & ~0x700ULL) == 0x8000;
}

static unsigned pmu_of(const struct perf_event_attr *attr)
{
    const unsigned extended = (unsigned)(attr->config >> PERF_PMU_TYPE_SHIFT);
    const bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return !is_generic ? attr->type : extended ? extended : PERF_TYPE_RAW;
}

static bool takes_general(const struct perf_event_attr *attr)
{
    const uint32_t code = (uint32_t)attr->config;
    const bool is_fixed = attr->type == PERF_TYPE_HARDWARE
                              ? code <= PERF_COUNT_HW_INSTRUCTIONS
                              : code == 0x3c || code == 0xc0 || (code & 0xff) == 0;
    return is_hardware(attr) && !(model.has_fixed && is_fixed);
}

/* POWER9 counts both branches and their misses on counter 4. */
static unsigned named_counter(const struct perf_event_attr *attr)
{
    const bool is_branch =
        attr->type == PERF_TYPE_HARDWARE && (attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
                                             attr->config == PERF_COUNT_HW_BRANCH_MISSES);
    return model.is_power && is_branch ? 1U << 4 : 0;
}

static int judge(const struct perf_event_attr *attr, const struct opened *leader)
{
    if (leader && (attr->pinned || attr->inherit != leader->attr.inherit)) {
        return EINVAL;
    }
    if (model.is_paranoid && !attr->exclude_kernel) {
        return EACCES;
    }
    if (!is_hardware(attr)) {
        return 0;
    }
    if (model.needs_host && !attr->exclude_guest) {
        return EOPNOTSUPP;
    }
    const bool is_wrong =
        (attr->precise_ip && !attr->sample_period) ||
        (attr->precise_ip && model.is_precise_on_cpus_only && interpose_site().task >= 0) ||
        (is_metric(attr) && (attr->sample_period || !leader || leader->attr.config != SLOTS)) ||
        (leader && is_hardware(&leader->attr) && pmu_of(&leader->attr) != pmu_of(attr)) ||
        (leader && leader->named & named_counter(attr)) ||
        (leader && leader->general + takes_general(attr) > model.counters);
    return is_wrong ? EINVAL : 0;
}

static int filter(struct perf_event_attr *attr, int leader)
{
    const int refusal = judge(attr, leader >= 0 ? &model.by_fd[leader] : NULL);
    model.last = (struct opened){*attr, takes_general(attr), named_counter(attr)};
    model.last_leader = leader;
    if (is_hardware(attr)) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = model.stands_still ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_TASK_CLOCK;
        attr->precise_ip = 0;
        attr->exclude_kernel = 1;
    }
    return refusal;
}

static void note_opened(int fd)
{
    assert_in_range(fd, 0, MAX_FD - 1);
    const struct perf_event_attr *attr = &model.last.attr;
    model.by_fd[fd] = model.last;
    if (model.last_leader >= 0) {
        model.by_fd[model.last_leader].general += model.last.general;
        model.by_fd[model.last_leader].named |= model.last.named;
    }
    if (is_hardware(attr) && attr->read_format & PERF_FORMAT_GROUP) {
        g_string_append_printf(model.log, "%s%u:%llx%s%s%s%s", model.last_leader < 0 ? "|" : " ",
                               attr->type, attr->config, attr->exclude_kernel ? "u" : "",
                               attr->exclude_guest ? "H" : "", attr->pinned ? "D" : "",
                               attr->precise_ip ? "p" : "");
    }
}

static void boot(unsigned counters, bool has_fixed)
{
    if (access_read().refusal) {
        skip();
    }
    model.counters = counters;
    model.has_fixed = has_fixed;
    model.log = g_string_new(NULL);
    model.catalog = catalog_new();
    model.host = machine_new_host(model.catalog);
    model.host->has_watchdog = false;
    interpose_perf_open(filter, note_opened);
}

static int shut_down(void **state G_GNUC_UNUSED)
{
    interpose_perf_open(NULL, NULL);
    if (model.log) {
        g_clear_pointer(&model.source, source_free);
        machine_free(model.host);
        catalog_free(model.catalog);
        g_string_free(model.log, true);
    }
    memset(&model, 0, sizeof model);
    return 0;
}

static const struct target *ourselves(void)
{
    static pid_t pid;
    static const struct target target = {.kind = TARGET_PROCESSES, .ids = &pid, .id_count = 1};
    pid = getpid();
    return &target;
}

/* Returns the log. */
static const char *count(const char *items)
{
    g_auto(GStrv) list = g_strsplit(items, " ", -1);
    g_clear_pointer(&model.source, source_free);
    g_string_truncate(model.log, 0);
    model.source =
        live_source_new(model.host, ourselves(),
                        &(struct live_options){.items = (const char *const *)list}, NULL, NULL);
    assert_non_null(model.source);
    return model.log->str;
}

static void expect_all_counted(const char *items)
{
    count(items);
    const struct schema *schema = model.source->schema;
    for (size_t i = 0; i < schema->counters->len; i++) {
        const struct counter *counter = schema_counter(schema, i);
        if (counter->status != STATUS_EXACT) {
            fail_msg("%s in %s: %s", counter->name, items, counter->reason);
        }
    }
}

static void expect_reason(const char *item, const char *words)
{
    assert_null(strstr(count(item), "8000"));
    const struct schema *schema = model.source->schema;
    assert_non_null(
        strstr(schema_reason(schema, schema_row(schema, 0), STATUS_UNSUPPORTED), words));
}

static void boot_sapphire_rapids(void)
{
    sandbox_new_machine("GenuineIntel-6-8F-8");
    sandbox_pmu("cpu", "type=4", INTEL_FORMATS, TOPDOWN_FILES);
    boot(8, true);
}

static void a_split_metric_says_so_while_it_is_counted(void **state G_GNUC_UNUSED)
{
    boot_sapphire_rapids();
    count("whole=r11/r12,wide=r21+r22+r23+r24+r25+r26+r27+r28+r29");
    const struct schema *schema = model.source->schema;
    assert_string_equal(schema_row(schema, 0)->description, "");
    assert_true(g_str_has_prefix(schema_row(schema, 1)->description, "Split over "));
    bool has_notice = false;
    for (struct notice *notice; (notice = source_take_notice(model.source)); notice_free(notice)) {
        has_notice |= g_str_has_prefix(notice->text, "wide is split over groups");
    }
    assert_true(has_notice);
}

static void slots_leads_the_topdown_events(void **state G_GNUC_UNUSED)
{
    boot_sapphire_rapids();
    assert_string_equal(count("topdown-retiring"), "|4:400 4:8000");
    assert_string_equal(count("cpu/event=0,umask=0x81/"), "|4:400 4:8100");
    assert_true(g_str_has_prefix(count("cycles topdown-be-bound"), "|4:400 "));
    expect_all_counted("@topdown");
    expect_all_counted("@topdown2 @cache @branch");
    model.is_paranoid = true;
    assert_string_equal(count("topdown-retiring"), "|4:400u 4:8000u");
}

static void rocket_lake_has_top_down_too(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-6-A7-1");
    sandbox_pmu("cpu", "type=4", INTEL_FORMATS, TOPDOWN_FILES);
    boot(8, true);
    assert_string_equal(count("cpu/topdown-retiring/ slots"), "|4:400 4:8000");
    expect_all_counted("@topdown");
}

static void an_unknown_core_takes_topdown_events_from_sysfs(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-19-1-0");
    sandbox_pmu("cpu", "type=4", INTEL_FORMATS, TOPDOWN_FILES);
    boot(8, true);
    expect_all_counted("@overview");
    assert_string_equal(count("topdown-retiring"), "|4:400 4:8000");
    expect_all_counted("{slots,topdown-retiring}");
}

static void a_virtual_machine_has_fewer_counters_and_no_topdown(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-6-8F-8");
    sandbox_pmu("cpu", "type=4", INTEL_FORMATS);
    boot(3, false);
    expect_all_counted("@overview @cache @branch @tlb");
    expect_reason("topdown-retiring", "hypervisors");
}

/* The event for samples, or NULL. */
static struct sample_event *choose_sampled(const struct target *request, const char *item)
{
    struct open_target *target = open_target_new(request, false, model.source, NULL);
    struct prober prober;
    assert_true(prober_init(&prober, target, NULL));
    prober.is_for_samples = true;
    struct sample_event *event =
        sample_event_new(&prober, model.host,
                         (struct sample_request){.items = (const char *const[]){item, NULL}}, NULL);
    prober_clear(&prober);
    open_target_free(target);
    return event;
}

static void precision_is_for_samples_alone(void **state G_GNUC_UNUSED)
{
    boot_sapphire_rapids();
    assert_string_equal(count("cycles:pp"), "|0:0");

    struct sample_event *event = choose_sampled(ourselves(), "cycles:pp");
    assert_non_null(event);
    assert_int_equal(g_array_index(event->encodings, struct encoding, 0).attr.precise_ip, 2);
    sample_event_free(event);
}

static void a_pmu_that_guests_own_is_told_to_leave_them_out(void **state G_GNUC_UNUSED)
{
    boot_sapphire_rapids();
    model.needs_host = model.is_paranoid = true;
    assert_string_equal(count("topdown-retiring"), "|4:400uH 4:8000uH");
}

static void hybrid_intel_has_groups_and_a_clock_on_each_type(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("GenuineIntel-6-97-2");
    sandbox_pmu("cpu_core", "type=4", "cpus=0-15", INTEL_FORMATS, TOPDOWN_FILES);
    sandbox_pmu("cpu_atom", "type=10", "cpus=16-23", INTEL_FORMATS);
    boot(6, true);
    assert_string_equal(count("ipc"), "|0:400000000D|4:c0 4:3c|0:a00000000D|10:c0 10:3c");
    expect_all_counted("@overview @cache");
    expect_all_counted("@topdown");
}

static void amd_has_six_counters_and_wide_codes(void **state G_GNUC_UNUSED)
{
    sandbox_new_machine("AuthenticAMD-25-11-1");
    sandbox_pmu("cpu", "type=4", X86_FORMATS, "format/event=config:0-7,32-35");
    boot(6, false);
    assert_string_equal(count("de_no_dispatch_per_slot.backend_stalls:u"), "|4:100001ea0u");
    expect_all_counted("@overview @topdown2 @cache @fp");
}

static void amd_before_linux_6_2_samples_precisely_on_cpus(void **state G_GNUC_UNUSED)
{
    const struct access access = access_read();
    if (!access_permits(&access, ACCESS_CPUS)) {
        skip();
    }
    sandbox_new_machine("AuthenticAMD-25-11-1");
    sandbox_pmu("cpu", "type=4", X86_FORMATS, "format/event=config:0-7,32-35");
    sandbox_sys("devices/system/cpu", "online=0", NULL);
    boot(6, false);
    model.is_precise_on_cpus_only = true;
    count("cycles");
    assert_null(choose_sampled(ourselves(), "cycles:p"));
    struct sample_event *event = choose_sampled(&(struct target){.kind = TARGET_CPUS}, "cycles:p");
    assert_non_null(event);
    sample_event_free(event);
}

static void a_hybrid_cpu_that_comes_online_is_counted(void **state G_GNUC_UNUSED)
{
    const struct access access = access_read();
    if (!access_permits(&access, ACCESS_CPUS) || sysconf(_SC_NPROCESSORS_ONLN) < 2) {
        skip();
    }
    sandbox_new_machine("GenuineIntel-6-97-2");
    sandbox_pmu("cpu_core", "type=4", "cpus=0", INTEL_FORMATS);
    sandbox_pmu("cpu_atom", "type=10", "cpus=16", INTEL_FORMATS);
    sandbox_sys("devices/system/cpu", "online=0", NULL);
    boot(6, true);
    static const struct target all = {.kind = TARGET_CPUS};
    const struct live_options options = {.items = (const char *[]){"instructions:u", NULL}};
    model.source = live_source_new(model.host, &all, &options, NULL, NULL);
    assert_non_null(model.source);
    assert_null(strstr(model.log->str, "10:c0"));
    sandbox_pmu("cpu_atom", "cpus=1,16");
    sandbox_sys("devices/system/cpu", "online=0-1", NULL);
    const struct frame *frame = NULL;
    assert_true(model.source->ops->read(model.source, &frame, NULL));
    assert_non_null(strstr(model.log->str, "10:c0u"));
}

static void counters_that_stand_still_give_no_zero(void **state G_GNUC_UNUSED)
{
    boot_sapphire_rapids();
    model.stands_still = true;
    count("instructions");
    const struct frame *frame = NULL;
    assert_true(model.source->ops->read(model.source, &frame, NULL));
    assert_int_equal(value_in_frame(frame, 0, 0).status, STATUS_UNSUPPORTED);
    expect_reason("instructions", "not even cycles advance");
    struct sample_event *event = choose_sampled(ourselves(), NULL);
    assert_string_equal(event->name, "cpu-clock");
    sample_event_free(event);
}

static void boot_power9(void)
{
    sandbox_new_machine("power-004e");
    sandbox_pmu("cpu", "type=4", "format/event=config:0-51");
    boot(4, false);
    model.is_power = true;
}

static void a_clash_on_power_parts_one_event(void **state G_GNUC_UNUSED)
{
    boot_power9();
    const char *log = count("cycles instructions branches branch-misses");
    assert_non_null(strstr(log, "|0:0 0:1 0:4"));
    assert_non_null(strstr(log, "|0:5"));
    assert_null(schema_counter(model.source->schema, 0)->reason);
}

static struct group *add_group(GPtrArray *open_groups, struct group_times last)
{
    struct group *group = group_new((struct group){.resource = PLAN_CORE, .last = last});
    g_array_append_vals(group->members, (struct member[2]){0}, 2);
    g_ptr_array_add(open_groups, group);
    return group;
}

static void a_group_starves_only_if_turns_were_taken(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) open_groups = group_list_new();
    struct group *first =
        add_group(open_groups, (struct group_times){NS_PER_SECOND, NS_PER_SECOND});
    const struct group *second = add_group(open_groups, (struct group_times){NS_PER_SECOND, 0});
    assert_null(open_groups_find_starved(open_groups));
    first->last.running /= 2;
    assert_ptr_equal(open_groups_find_starved(open_groups), second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_split_metric_says_so_while_it_is_counted, shut_down),
        cmocka_unit_test_teardown(slots_leads_the_topdown_events, shut_down),
        cmocka_unit_test_teardown(rocket_lake_has_top_down_too, shut_down),
        cmocka_unit_test_teardown(an_unknown_core_takes_topdown_events_from_sysfs, shut_down),
        cmocka_unit_test_teardown(a_virtual_machine_has_fewer_counters_and_no_topdown, shut_down),
        cmocka_unit_test_teardown(precision_is_for_samples_alone, shut_down),
        cmocka_unit_test_teardown(a_pmu_that_guests_own_is_told_to_leave_them_out, shut_down),
        cmocka_unit_test_teardown(hybrid_intel_has_groups_and_a_clock_on_each_type, shut_down),
        cmocka_unit_test_teardown(amd_has_six_counters_and_wide_codes, shut_down),
        cmocka_unit_test_teardown(amd_before_linux_6_2_samples_precisely_on_cpus, shut_down),
        cmocka_unit_test_teardown(a_hybrid_cpu_that_comes_online_is_counted, shut_down),
        cmocka_unit_test_teardown(counters_that_stand_still_give_no_zero, shut_down),
        cmocka_unit_test_teardown(a_clash_on_power_parts_one_event, shut_down),
        cmocka_unit_test(a_group_starves_only_if_turns_were_taken),
    };
    return cmocka_run_group_tests(tests, sandbox_open, sandbox_close);
}
