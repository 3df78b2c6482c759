#include "backend/files/perf_data/data_records.h"

#include "backend/files/perf_data/data_words.h"
#include "backend/unwind/abi.h"

#include <inttypes.h>

enum {
    /* More than the fixed fields of any record, so that a short one reads as zeroes and a name
     * always ends. */
    PADDING = 128,
    MAX_WAITING_SIZE = 1 << 30,
    BRANCH_SIZE = 24
};

struct queued_record {
    struct data_record parsed;
    size_t size;
    uint64_t bytes[];
};

struct data_records {
    struct input *input;
    const struct data_header *header;
    bool with_stacks;
    GPtrArray *waiting; /* struct queued_record; those before `next` have been given and freed */
    guint next, ready;  /* those before `ready` are in order, and no earlier one can follow */
    size_t waiting_size;
    uint64_t latest, latest_of_last_round;
    struct queued_record *given;
};

struct data_records *data_records_new(struct input *input, const struct data_header *header,
                                      bool with_stacks)
{
    struct data_records *records = g_new(struct data_records, 1);
    *records = (struct data_records){
        .input = input, .header = header, .with_stacks = with_stacks, .waiting = g_ptr_array_new()};
    return records;
}

void data_records_free(struct data_records *records)
{
    for (guint i = records->next; i < records->waiting->len; i++) {
        g_free(records->waiting->pdata[i]);
    }
    g_ptr_array_unref(records->waiting);
    g_free(records->given);
    g_free(records);
}

static const struct perf_event_attr *attr_of(const struct data_records *records, size_t event)
{
    return &g_array_index(records->header->events, struct data_event, event).attr;
}

static size_t count_fields(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static uint64_t take_if(struct data_words *words, uint64_t is_there)
{
    return is_there ? data_words_u64(words) : 0;
}

/* Events whose records differ in layout have PERF_SAMPLE_IDENTIFIER, at a fixed place. */
static size_t find_event(const struct data_records *records, struct data_words words,
                         bool is_sample)
{
    const uint64_t type = attr_of(records, 0)->sample_type;
    const uint64_t before_id =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    if (records->header->events->len == 1 ||
        !(type & (PERF_SAMPLE_IDENTIFIER | (is_sample ? PERF_SAMPLE_ID : 0)))) {
        return 0;
    }
    const size_t count = (size_t)(words.end - words.at) / sizeof(uint64_t);
    data_words_take(&words,
                    !is_sample                      ? count - 1
                    : type & PERF_SAMPLE_IDENTIFIER ? 0
                                                    : count_fields(type & before_id),
                    sizeof(uint64_t));
    const uint64_t id = data_words_u64(&words);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(records->header->event_of_id, &id));
}

static void skip_counts(struct data_words *words, uint64_t format)
{
    const uint64_t members = format & PERF_FORMAT_GROUP ? data_words_u64(words) : 1;
    data_words_take(
        words,
        count_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
        sizeof(uint64_t));
    data_words_take(words, members,
                    (1 + count_fields(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST))) *
                        sizeof(uint64_t));
}

/* Leaves only the registers that the unwinder takes, or none if one of those is missing. */
static const uint64_t *take_registers(struct data_words *words, uint64_t mask)
{
    uint64_t *registers = (void *)data_words_take(words, count_fields(mask), sizeof(uint64_t));
    const struct abi *abi = abi_of_host();
    if (!registers || !abi || abi->sampled_mask & ~mask) {
        return NULL;
    }
    for (size_t from = 0, to = 0; mask; mask &= mask - 1, from++) {
        if (mask & -mask & abi->sampled_mask) {
            registers[to++] = registers[from];
        }
    }
    return registers;
}

static void parse_stack(struct data_words *words, const struct perf_event_attr *attr,
                        struct perf_sample *sample)
{
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_READ) {
        skip_counts(words, attr->read_format);
    }
    sample->chain_length = take_if(words, type & PERF_SAMPLE_CALLCHAIN);
    sample->chain = (const void *)data_words_take(words, sample->chain_length, sizeof(uint64_t));
    if (type & PERF_SAMPLE_RAW) {
        const uint32_t size = data_words_u32(words);
        words->failed |= (size + sizeof size) % sizeof(uint64_t) != 0;
        data_words_take(words, size, 1);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        const uint64_t count = data_words_u64(words);
        const uint64_t with_counters = 1U << 19; /* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8 */
        take_if(words, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        data_words_take(words, count,
                        BRANCH_SIZE +
                            (attr->branch_sample_type & with_counters ? sizeof count : 0));
    }
    sample->abi = take_if(words, type & PERF_SAMPLE_REGS_USER);
    if (sample->abi != PERF_SAMPLE_REGS_ABI_NONE &&
        !(sample->registers = take_registers(words, attr->sample_regs_user))) {
        sample->abi = PERF_SAMPLE_REGS_ABI_NONE;
    }
    const uint64_t room = take_if(words, type & PERF_SAMPLE_STACK_USER);
    if (room > 0) {
        sample->stack = data_words_take(words, room, 1);
        const uint64_t used = data_words_u64(words);
        sample->stack_size = MIN(used, room);
    }
}

static void parse_sample(struct data_words *words, const struct perf_event_attr *attr,
                         struct perf_record *record)
{
    const uint64_t type = attr->sample_type;
    take_if(words, type & PERF_SAMPLE_IDENTIFIER);
    record->sample.address = take_if(words, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        record->task.pid = (pid_t)data_words_u32(words);
        record->task.tid = (pid_t)data_words_u32(words);
    }
    record->time = take_if(words, type & PERF_SAMPLE_TIME);
    data_words_take(words,
                    count_fields(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                         PERF_SAMPLE_CPU)),
                    sizeof(uint64_t));
    record->sample.period = type & PERF_SAMPLE_PERIOD ? data_words_u64(words)
                            : attr->freq              ? 1
                                                      : attr->sample_period;
}

/* The fields of sample_id_all come last. */
static uint64_t time_of(struct data_words words, const struct perf_event_attr *attr)
{
    const uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
    const size_t after = count_fields(
        type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    data_words_take(&words, (size_t)(words.end - words.at) / sizeof(uint64_t) - after - 1,
                    sizeof(uint64_t));
    return take_if(&words, type & PERF_SAMPLE_TIME);
}

static struct perf_record parse_other(const struct perf_event_header *header,
                                      struct data_words words)
{
    if (header->type != PERF_RECORD_MMAP) {
        struct perf_record record = perf_record_parse(header, &(struct sample_format){0});
        /* The forks that perf makes up for running processes are followed by all their mappings. */
        const bool is_made_up =
            record.kind == RECORD_OF_FORK && header->misc & PERF_RECORD_MISC_FORK_EXEC;
        record.kind = is_made_up ? RECORD_OF_OTHER : record.kind;
        return record;
    }
    struct perf_record record = {.kind = RECORD_OF_MAPPING};
    record.task.pid = (pid_t)data_words_u32(&words);
    record.task.tid = (pid_t)data_words_u32(&words);
    record.mapping = (struct mapping){0};
    record.mapping.start = data_words_u64(&words);
    record.mapping.size = data_words_u64(&words);
    record.mapping.offset = data_words_u64(&words);
    record.mapping.name = (const char *)words.at;
    return record;
}

/* False if the record is damaged. */
static bool add_record(struct data_records *records, const struct perf_event_header *header)
{
    const bool is_sample = header->type == PERF_RECORD_SAMPLE;
    /* No field of a sample before its chain lies beyond the padding. */
    const size_t size =
        is_sample && !records->with_stacks ? MIN(header->size, PADDING) : header->size;
    struct queued_record *waiting = g_malloc(sizeof *waiting + size + (is_sample ? 0 : PADDING));
    uint8_t *bytes = memcpy(waiting->bytes, records->input->data, size);
    struct data_words words = {.at = bytes + sizeof *header, .end = bytes + size};
    const unsigned mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    waiting->size = size;
    waiting->parsed =
        (struct data_record){.record = {.kind = RECORD_OF_SAMPLE, .sample.mode = mode},
                             .event = find_event(records, words, is_sample),
                             .is_of_kernel = mode != PERF_RECORD_MISC_USER};
    struct perf_record *record = &waiting->parsed.record;
    const struct perf_event_attr *attr = attr_of(records, waiting->parsed.event);
    if (is_sample) {
        parse_sample(&words, attr, record);
    } else {
        memset(bytes + size, 0, PADDING);
        *record = parse_other((const void *)bytes, words);
        record->time = time_of(words, attr);
    }
    if (is_sample && records->with_stacks) {
        parse_stack(&words, attr, &record->sample);
    }
    records->latest = MAX(records->latest, record->time);
    records->waiting_size += size;
    g_ptr_array_add(records->waiting, waiting);
    return !words.failed;
}

static int by_time(gconstpointer first, gconstpointer second)
{
    const uint64_t a = (*(const struct queued_record *const *)first)->parsed.record.time;
    const uint64_t b = (*(const struct queued_record *const *)second)->parsed.record.time;
    return (a > b) - (a < b);
}

static void end_round(struct data_records *records, bool is_last)
{
    GPtrArray *waiting = records->waiting;
    g_ptr_array_sort(waiting, by_time);
    while (
        records->ready < waiting->len &&
        (is_last || ((struct queued_record *)waiting->pdata[records->ready])->parsed.record.time <=
                        records->latest_of_last_round)) {
        records->ready++;
    }
    records->latest_of_last_round = records->latest;
}

static bool is_wanted(const struct perf_event_header *header)
{
    return header->type <= PERF_RECORD_MMAP2 && header->type != PERF_RECORD_READ &&
           !((header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2) &&
             header->misc & PERF_RECORD_MISC_MMAP_DATA);
}

/* Reads on until some records are ready, or the last has been read. */
static bool read_round(struct data_records *records, GError **error)
{
    struct input *input = records->input;
    const uint64_t start = records->header->data_offset;
    uint64_t end = records->header->is_stream ? UINT64_MAX : start + records->header->data_size;
    g_ptr_array_remove_range(records->waiting, 0, records->next);
    records->next = records->ready = 0;
    if (input->offset < start) {
        if (!input_need(input, start - input->offset, error)) {
            return false;
        }
        input_skip(input, MIN(start - input->offset, input->size));
    }
    while (records->ready == 0 && input->offset < end) {
        struct perf_event_header header = {0};
        if (!input_need(input, UINT16_MAX, error)) {
            return false;
        }
        if (records->header->is_stream && input->size == 0) {
            end = input->offset;
            break;
        }
        memcpy(&header, input->data, MIN(input->size, sizeof header));
        if (header.size < sizeof header || header.size > MIN(input->size, end - input->offset) ||
            (is_wanted(&header) && !add_record(records, &header))) {
            return error_failed(error, "%s has a damaged record at byte %" PRIu64, input->name,
                                input->offset);
        }
        if (records->waiting_size > MAX_WAITING_SIZE) {
            return error_failed(error,
                                "%s has more than the limit of %d MiB in two of perf's rounds",
                                input->name, MAX_WAITING_SIZE >> 20);
        }
        input_skip(input, header.size);
        if (header.type == DATA_RECORD_FINISHED_ROUND &&
            records->latest > records->latest_of_last_round) {
            end_round(records, false);
        }
    }
    if (input->offset >= end) {
        end_round(records, true);
    }
    return true;
}

bool data_records_next(struct data_records *records, struct data_record **record, GError **error)
{
    g_clear_pointer(&records->given, g_free);
    *record = NULL;
    if (records->next == records->ready && !read_round(records, error)) {
        return false;
    }
    if (records->next < records->ready) {
        records->given = records->waiting->pdata[records->next++];
        records->waiting_size -= records->given->size;
        *record = &records->given->parsed;
    }
    return true;
}
