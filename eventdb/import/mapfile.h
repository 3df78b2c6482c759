/* mapfile.csv, which says what processors a vendor's files are for. */
#pragma once

#include "base/error.h"

#define MAPFILE "mapfile.csv"

/* The fields of a row, in the order that Linux and Intel write them. */
enum mapfile_field {
    MAPFILE_ID,
    MAPFILE_VERSION,
    MAPFILE_PATH,
    MAPFILE_TYPE,
    MAPFILE_CORE_TYPE,
    MAPFILE_MODEL,
    MAPFILE_ROLE,
    MAPFILE_FIELDS,
};

/* The mapfile.csv nearest above a file, and the shared events beside it. */
struct mapfile {
    char *folder;    /* NULL where there is none */
    GPtrArray *rows; /* each a list of MAPFILE_FIELDS strings; one that the file lacks is "" */
    bool is_perfmon;
    GHashTable *shared; /* json_t by name, for ArchStdEvent */
};

/* Fills `rows` and `is_perfmon` from the file in `folder`. A header line may give the columns
 * another order. It fails if the file has text, yet no row. */
bool mapfile_read_rows(struct mapfile *map, GError **error);
