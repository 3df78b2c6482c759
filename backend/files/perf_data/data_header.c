#include "backend/files/perf_data/data_header.h"

#include "backend/files/perf_data/data_words.h"

#include <unistd.h>

#define DAMAGED "that is cut short or damaged"

enum {
    MAX_SECTION_SIZE = 256 << 20,
    PIPE_HEADER_SIZE = 16,
    FEATURE_WORDS = 4,
    BUILD_ID_SIZE = 20,
    BUILD_ID_ROOM = 24,
    MISC_HAS_BUILD_ID_SIZE = 1 << 15
};

enum data_feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_AUXTRACE = 18,
    FEATURE_STAT = 19,
    FEATURE_FOLDER = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_COUNT
};

struct data_section {
    uint64_t offset, size;
};

struct raw_data_header {
    char magic[PERF_DATA_MAGIC_SIZE];
    uint64_t size, event_size;
    struct data_section events, data, unused;
    uint64_t features[FEATURE_WORDS];
};

/* NULL if the file does not have all of it, or cannot be read out of order. Free with g_free. */
static uint8_t *read_section(const struct input *input, struct data_section section)
{
    if (section.size > MAX_SECTION_SIZE || section.offset > INT64_MAX) {
        return NULL;
    }
    if (section.offset + section.size <= input->size) {
        return memcpy(g_malloc(section.size + 1), input->data + section.offset, section.size);
    }
    uint8_t *bytes = g_malloc(section.size + 1);
    if (pread(input->fd, bytes, section.size, (off_t)section.offset) != (ssize_t)section.size) {
        g_clear_pointer(&bytes, g_free);
    }
    return bytes;
}

static char *take_string(struct data_words *words)
{
    const uint32_t size = data_words_u32(words);
    const char *text = (const char *)data_words_take(words, size, 1);
    return text ? g_strndup(text, size) : g_strdup("");
}

static void take_build_ids(struct data_header *header, struct data_words *words)
{
    while (words->at < words->end && !words->failed) {
        struct perf_event_header record = {0};
        const uint64_t first = data_words_u64(words);
        memcpy(&record, &first, sizeof record);
        data_words_u32(words);
        const uint8_t *id = data_words_take(words, BUILD_ID_ROOM, 1);
        const size_t size = (size_t)record.size - sizeof record - sizeof(uint32_t) - BUILD_ID_ROOM;
        const char *path = (const char *)data_words_take(words, size, 1);
        if (id && path) {
            const size_t id_size = record.misc & MISC_HAS_BUILD_ID_SIZE
                                       ? MIN(id[BUILD_ID_SIZE], BUILD_ID_SIZE)
                                       : BUILD_ID_SIZE;
            g_hash_table_insert(header->build_ids, g_strndup(path, size), g_bytes_new(id, id_size));
        }
    }
}

static void take_command(struct data_header *header, struct data_words *words)
{
    g_autoptr(GString) command = g_string_new(NULL);
    for (uint32_t i = 0, count = data_words_u32(words); i < count && !words->failed; i++) {
        g_autofree char *word = take_string(words);
        g_string_append_printf(command, "%s%s", i ? " " : "", i ? word : "perf");
    }
    g_free(header->command);
    header->command = g_strdup(command->str);
}

/* They are in the order of the events. */
static void take_event_names(struct data_header *header, struct data_words *words)
{
    const uint32_t count = data_words_u32(words), attr_size = data_words_u32(words);
    for (uint32_t i = 0; i < MIN(count, header->events->len); i++) {
        data_words_take(words, attr_size, 1);
        const uint32_t id_count = data_words_u32(words);
        char **name = &g_array_index(header->events, struct data_event, i).name;
        g_free(*name);
        *name = take_string(words);
        data_words_take(words, id_count, sizeof(uint64_t));
    }
}

static bool take_feature(struct data_header *header, enum data_feature feature,
                         struct data_words *words)
{
    char **text = feature == FEATURE_HOST      ? &header->host
                  : feature == FEATURE_RELEASE ? &header->release
                  : feature == FEATURE_MACHINE ? &header->machine
                                               : NULL;
    if (text) {
        g_free(*text);
        *text = take_string(words);
    } else if (feature == FEATURE_BUILD_IDS) {
        take_build_ids(header, words);
    } else if (feature == FEATURE_COMMAND) {
        take_command(header, words);
    } else if (feature == FEATURE_EVENT_NAMES) {
        take_event_names(header, words);
    }
    return !words->failed;
}

/* After the records comes a section's place for each feature that the file has. */
static bool read_features(struct data_header *header, const struct input *input, uint64_t features)
{
    struct data_section entry = {header->data_offset + header->data_size, sizeof entry};
    for (enum data_feature feature = 0; feature <= FEATURE_EVENT_NAMES; feature++) {
        if (!(features >> feature & 1)) {
            continue;
        }
        g_autofree uint8_t *place = read_section(input, entry);
        struct data_section section = {0};
        entry.offset += sizeof entry;
        /* The first is the formats of tracepoints, which can be large and are not needed. */
        if (place && feature >= FEATURE_BUILD_IDS) {
            memcpy(&section, place, sizeof section);
        }
        g_autofree uint8_t *bytes = place ? read_section(input, section) : NULL;
        if (!bytes ||
            !take_feature(header, feature,
                          &(struct data_words){.at = bytes, .end = bytes + section.size})) {
            return false;
        }
    }
    return true;
}

/* `attr` and `ids` have those sizes in bytes. */
static void add_event(struct data_header *header, const uint8_t *attr, size_t attr_size,
                      const uint8_t *ids, size_t ids_size)
{
    struct data_event event = {.name = g_strdup_printf("event%u", header->events->len + 1)};
    memcpy(&event.attr, attr, MIN(sizeof event.attr, attr_size));
    for (size_t at = 0; at + sizeof(uint64_t) <= ids_size; at += sizeof(uint64_t)) {
        g_hash_table_insert(header->event_of_id, g_memdup2(ids + at, sizeof(uint64_t)),
                            GSIZE_TO_POINTER(header->events->len));
    }
    g_array_append_val(header->events, event);
}

static bool read_events(struct data_header *header, const struct input *input,
                        const struct raw_data_header *raw)
{
    struct data_section ids;
    g_autofree uint8_t *bytes = read_section(input, raw->events);
    if (!bytes || raw->event_size < PERF_ATTR_SIZE_VER0 + sizeof ids) {
        return false;
    }
    uint64_t all_ids_size = 0;
    for (uint64_t i = 0; i < raw->events.size / raw->event_size; i++) {
        const uint8_t *start = bytes + i * raw->event_size;
        memcpy(&ids, start + raw->event_size - sizeof ids, sizeof ids);
        g_autofree uint8_t *list = read_section(input, ids);
        if (!list || (all_ids_size += ids.size) > MAX_SECTION_SIZE) {
            return false;
        }
        add_event(header, start, raw->event_size - sizeof ids, list, ids.size);
    }
    return header->events->len > 0;
}

static void clear_event(gpointer data)
{
    g_free(((struct data_event *)data)->name);
}

static bool refuse(const struct input *input, const char *cause, GError **error)
{
    return error_failed(error, "%s is a perf.data %s", input->name, cause);
}

/* Refuses the kinds of file that hwtop does not read, with the way to one that it does. */
static bool check_kind(const struct input *input, uint64_t features, uint64_t event_count,
                       GError **error)
{
    const char *obstacle =
        features >> FEATURE_COMPRESSED & 1 ? "that is compressed; record without -z"
        : features >> FEATURE_FOLDER & 1   ? "of perf record --threads; record without that"
        : features >> FEATURE_AUXTRACE & 1
            ? "with a hardware trace; turn that into samples with perf inject --itrace"
        : features >> FEATURE_STAT & 1 ? "of perf stat record; print it with perf stat report"
                                       : NULL;
    return obstacle ? refuse(input, obstacle, error)
                    : event_count <= PERF_DATA_MAX_EVENTS ||
                          error_failed(error, "%s has more than the limit of %d events",
                                       input->name, PERF_DATA_MAX_EVENTS);
}

/* Adds to *features what the record shows, and to *size the bytes that follow it as its own. */
static bool take_stream_record(struct data_header *header, uint32_t type, struct data_words words,
                               uint64_t *features, size_t *size)
{
    if (type == DATA_RECORD_EVENT) {
        struct data_words start = words;
        data_words_u32(&start);
        const uint32_t attr_size = data_words_u32(&start);
        const uint8_t *attr = data_words_take(&words, attr_size, 1);
        if (!attr || attr_size < PERF_ATTR_SIZE_VER0) {
            return false;
        }
        add_event(header, attr, attr_size, words.at, (size_t)(words.end - words.at));
    } else if (type == DATA_RECORD_FEATURE) {
        const uint64_t feature = data_words_u64(&words);
        if (feature < FEATURE_COUNT) {
            *features |= UINT64_C(1) << feature;
            take_feature(header, (enum data_feature)feature, &words);
        }
    } else if (type == DATA_RECORD_TRACEPOINTS) {
        *size += data_words_u32(&words);
    }
    *features |= (uint64_t)(type == DATA_RECORD_AUXTRACE_INFO) << FEATURE_AUXTRACE |
                 (uint64_t)(type == DATA_RECORD_STAT_CONFIG) << FEATURE_STAT;
    return !words.failed;
}

/* A stream has its header as records of perf's own, before the first of the kernel's. */
static bool read_stream(struct data_header *header, struct input *input, GError **error)
{
    uint64_t features = 0;
    for (size_t size = PIPE_HEADER_SIZE; check_kind(input, features, header->events->len, error);) {
        struct perf_event_header record = {0};
        if (input->offset + size > MAX_SECTION_SIZE) {
            return refuse(input, DAMAGED, error);
        }
        if (!input_need(input, size + UINT16_MAX, error)) {
            return false;
        }
        if (input->size < size + sizeof record) {
            return refuse(input, DAMAGED, error);
        }
        input_skip(input, size);
        memcpy(&record, input->data, sizeof record);
        if (record.type < DATA_RECORD_EVENT) {
            header->data_offset = input->offset;
            return header->events->len > 0 || refuse(input, DAMAGED, error);
        }
        size = record.size;
        uint8_t *bytes = (uint8_t *)input->data;
        if (size < sizeof record || size > input->size ||
            !take_stream_record(
                header, record.type,
                (struct data_words){.at = bytes + sizeof record, .end = bytes + size}, &features,
                &size)) {
            return refuse(input, DAMAGED, error);
        }
    }
    return false;
}

bool data_header_read(struct data_header *header, struct input *input, GError **error)
{
    *header = (struct data_header){
        .events = g_array_new(false, false, sizeof(struct data_event)),
        .event_of_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .build_ids =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .host = g_strdup(""),
        .release = g_strdup(""),
        .machine = g_strdup(""),
        .command = g_strdup("")};
    g_array_set_clear_func(header->events, clear_event);
    struct raw_data_header raw = {0};
    if (!input_need(input, sizeof raw, error)) {
        return false;
    }
    memcpy(&raw, input->data, MIN(input->size, sizeof raw));
    if (memcmp(raw.magic, PERF_DATA_MAGIC, sizeof raw.magic) != 0) {
        return refuse(
            input, "from a machine of the other byte order; read it with hwtop on such a machine",
            error);
    }
    header->is_stream = raw.size == PIPE_HEADER_SIZE;
    if (header->is_stream) {
        return read_stream(header, input, error);
    }
    if (!check_kind(input, raw.features[0], raw.event_size ? raw.events.size / raw.event_size : 0,
                    error)) {
        return false;
    }
    if (raw.size == sizeof raw && raw.data.size == 0) {
        return refuse(input, "that perf record did not finish", error);
    }
    header->data_offset = raw.data.offset;
    header->data_size = raw.data.size;
    return (raw.size == sizeof raw && raw.data.offset <= MAX_SECTION_SIZE &&
            raw.data.size < INT64_MAX / 2 && read_events(header, input, &raw) &&
            read_features(header, input, raw.features[0])) ||
           refuse(input,
                  input->fd >= 0 && lseek(input->fd, 0, SEEK_CUR) < 0
                      ? "in a pipe; give the file itself, since its names come last"
                      : DAMAGED,
                  error);
}

void data_header_clear(struct data_header *header)
{
    g_array_unref(header->events);
    g_hash_table_unref(header->event_of_id);
    g_hash_table_unref(header->build_ids);
    g_free(header->host);
    g_free(header->release);
    g_free(header->machine);
    g_free(header->command);
}
