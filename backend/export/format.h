/* The formats that rows and tables are written in. */
#pragma once

enum format {
    FORMAT_TSV,
    FORMAT_WIDE,
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_PROMETHEUS,
    FORMAT_PERF, /* that of `perf stat -x` */
};
