# The index for a search of every core, which is built into the program. A program of the same code
# makes it, so a cross build has none, and neither has one with BUILTIN_INDEX=no.

processor_of = $(firstword $(subst -, ,$(1)))
# Before `make deps` there may be no compiler to ask, and that one will be native.
target_processor = $(call processor_of,$(shell $(CC) -dumpmachine 2>/dev/null))
BUILTIN_INDEX ?= $(if $(filter-out $(call processor_of,$(MAKE_HOST)),$(target_processor)),no,yes)

INDEX_FOLDER := $(BUILD)/obj/index
INDEX_USER := $(BUILD)/obj/eventdb/browser/search_all.o

$(INDEX_FOLDER)/make_index: $(BUILD)/obj/tools/make_index.o $(BUILD)/obj/embedded_files.o \
		$(filter-out $(INDEX_USER),$(filter $(BUILD)/obj/base/% $(BUILD)/obj/eventdb/%,$(OBJECTS)))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(library_links)

# It writes metrics.index first.
$(INDEX_FOLDER)/events.index: $(INDEX_FOLDER)/make_index
	@echo "  INDEX $@"
	@$< $(@D)

ifeq ($(BUILTIN_INDEX),yes)
$(INDEX_USER): $(INDEX_FOLDER)/events.index
$(INDEX_USER): private SOURCE_FLAGS += -DHWTOP_INDEX_FOLDER='"$(INDEX_FOLDER)"'
endif

-include $(BUILD)/obj/tools/make_index.d
