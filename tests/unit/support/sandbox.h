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
