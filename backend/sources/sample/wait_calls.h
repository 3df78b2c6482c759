/* The system calls in which threads usually block. */
#pragma once

/* By the numbers of the architecture that hwtop is built for. NULL for any other call. */
const char *wait_call_name(long number);
