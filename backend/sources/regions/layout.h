/* The part of hwtop.h that says what a program and hwtop share, without the markers. */
#pragma once

#define HWTOP_LAYOUT_ONLY
#include "include/hwtop.h"
