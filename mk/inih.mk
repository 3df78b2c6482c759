# Debian patches inih. Other distributions ship it as it is released, and its meson build then
# ignores all options, so this links hwtop to an inih that is compiled with none. The source is from
# a later Debian than the library, so that two releases of inih are tested.

INIH_SUITE ?= trixie
INIH_BUILD := $(BUILD)/upstream-inih
INIH_OBJECTS := $(INIH_BUILD)/inih.o $(INIH_BUILD)/ini.o

inih_source = $(eval inih_source := $(or $(shell tools/upstream-inih $(INIH_SUITE)), \
	$(error cannot get inih's source)))$(inih_source)

.PHONY: test-inih

test-inih: $(INIH_BUILD)/hwtop $(INIH_BUILD)/tests/unit/test_ini ## Test with inih as its author released it
	HWTOP_BUILD=$(INIH_BUILD) $(PYTEST) tests/unit tests/cli -k \
		'test_ini- or test_stored_files or test_inline_comments or test_import' $(TEST_FLAGS)

$(INIH_BUILD)/inih.o: tools/upstream-inih | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -c -o $@ $(inih_source)/ini.c

$(INIH_BUILD)/ini.o: base/ini.c $(BUILD)/obj/base/ini.o
	@mkdir -p $(@D)
	@$(CC) -isystem $(inih_source) $(SOURCE_FLAGS) $(CFLAGS) -c -o $@ $<

$(INIH_BUILD)/hwtop: $(MAIN) $(INIH_OBJECTS) $(BUILD)/libhwtop.a
	@$(LINK) -o $@ $^ $(filter-out -linih,$(library_links))

$(INIH_BUILD)/tests/unit/test_ini: $(BUILD)/obj/tests/unit/test_ini.o $(INIH_OBJECTS) $(BUILD)/libhwtop.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(filter-out -linih,$(library_links)) -lcmocka
