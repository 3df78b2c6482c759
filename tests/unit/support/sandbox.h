/* A folder that stands in for /sys and for the user's XDG folders. */
#pragma once

/* cmocka fixtures for a whole group, since GLib reads the XDG variables once. */
int sandbox_open(void **state);
int sandbox_close(void **state);

/* Gives the next machine an empty /sys, and this processor id or, with NULL, none. */
void sandbox_new_machine(const char *cpu_id);
/* Writes files below /sys from "path=text" pairs, up to a NULL. */
void sandbox_sys(const char *folder, ...);
/* The same in a new PMU's folder. */
#define sandbox_pmu(name, ...) sandbox_sys("bus/event_source/devices/" name, __VA_ARGS__, NULL)

/* The formats of arch/x86/events, for sandbox_pmu. */
#define X86_FORMATS                                                                                \
    "format/umask=config:8-15", "format/edge=config:18", "format/inv=config:23",                   \
        "format/cmask=config:24-31"
#define INTEL_FORMATS                                                                              \
    X86_FORMATS, "format/event=config:0-7", "format/pc=config:19",                                 \
        "format/offcore_rsp=config1:0-63", "format/ldlat=config1:0-15"
