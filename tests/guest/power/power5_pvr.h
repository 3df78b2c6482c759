/* Included ahead of Linux's POWER5 driver. QEMU has a POWER5+ and no POWER5, so this makes the
 * driver, which the kernel tries first, take the one for the other. */
#include <asm/reg.h>
#undef PVR_POWER5
#define PVR_POWER5 PVR_POWER5p
