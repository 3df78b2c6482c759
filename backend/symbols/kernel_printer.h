/* Has the kernel print the name of one address, through a BPF program that is attached to nothing.
 * That takes microseconds, and printing all of /proc/kallsyms takes some 50 ms. */
#pragma once

#include "backend/model/code_file.h"

struct kernel_printer;

/* NULL without the right to load BPF, or before Linux 5.13. */
struct kernel_printer *kernel_printer_new(void);
void kernel_printer_free(struct kernel_printer *printer);

/* The name as in /proc/kallsyms, with any module after a tab; or NULL. Where there is one, it also
 * sets `code`. Free with g_free. */
char *kernel_printer_find(const struct kernel_printer *printer, uint64_t address,
                          struct code_range *code);
/* The same from what the kernel has printed for that address: "name+0x10/0x80 [module]". */
char *kernel_printer_parse(const char *text, uint64_t address, struct code_range *code);
