# Builds build/hwtop. The other targets are in mk/; `make help` lists them.

VERSION := 0.1.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := glib-2.0 inih jansson ncursesw libdw liblzma zlib
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla

# Asked on first use, so that `make deps all` sees the packages it has just installed.
library_flags = $(eval library_flags := \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))))$(library_flags)
# For a small library the archive is preferred, since one more shared library would slow every start.
archive_or_shared = $(or $(realpath $(filter /%,$(shell $(CC) $(LDFLAGS) -print-file-name=$(1).a))),$(1:lib%=-l%))
# Most symbols are the C library's, so the dynamic linker should look there first.
library_links = $(eval library_links := \
	-lc $(bpf_links) $(call archive_or_shared,libdeflate) \
	$(shell $(PKG_CONFIG) $(PKG_CONFIG_FLAGS) --libs $(LIBRARIES)) -lpfm -liberty -lm)$(library_links)

SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DHWTOP_VERSION='"$(VERSION)"' -I. $(library_flags) \
	$(WARNINGS) $(CPPFLAGS)
# Binding at the start is cheaper than doing so in each process that hwtop forks.
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(LINKAGE) -Wl,--as-needed,-z,now

LAYERS := base eventdb backend tui cli
BPF_SOURCE := backend/sources/bpf/slices.bpf.c
SOURCES := $(filter-out $(BPF_SOURCE),$(sort $(shell find $(LAYERS) -name '*.c')))
DATA := $(sort $(wildcard eventdb/cores/*.ini eventdb/index/*.ini eventdb/sets/*.ini eventdb/sources/*.ini themes/*.ini \
	backend/export/*.js))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o) $(BUILD)/obj/embedded_files.o
MAIN := $(BUILD)/obj/cli/main.o

.DELETE_ON_ERROR:
.PHONY: all clean help

all: $(BUILD)/hwtop ## Build build/hwtop

# With `make deps GOAL`, nothing compiles before the packages are there, even under -j.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(BUILD)/hwtop: $(OBJECTS) $(sort $(dir $(SOURCES)))
	@echo "  LINK $@"
	@$(LINK) -o $@ $(OBJECTS) $(library_links)

# For the tests. Folders are prerequisites so that a removed file leaves the result.
$(BUILD)/libhwtop.a: $(filter-out $(MAIN),$(OBJECTS)) $(sort $(dir $(SOURCES)))
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(SOURCE_FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/embedded_files.o: tools/embed base/embedded.h $(DATA) $(sort $(dir $(DATA))) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@tools/embed $(DATA) >$(@:.o=.c)
	@$(CC) $(SOURCE_FLAGS) $(CFLAGS) -c -o $@ $(@:.o=.c)

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 16

include $(sort $(wildcard mk/*.mk))
-include $(OBJECTS:.o=.d)
