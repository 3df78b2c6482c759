# Each folder of tests/fuzz/cases is a target, and holds its seeds and what once broke it.
# `make fuzz` mutates them with libFuzzer; `make test` replays them with any compiler.

FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/cases/*))
FUZZ_SECONDS ?= 60
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz
.SECONDARY: $(FUZZ_OBJECTS) $(BUILD)/obj/tests/fuzz/main/fuzzer.o $(BUILD)/obj/tests/fuzz/main/replay.o

fuzz: | $(AFTER_DEPS) ## Fuzz each parser for FUZZ_SECONDS (60); FUZZ_TARGETS='query set' chooses
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang BUILTIN_INDEX=no LINKAGE=-fsanitize=fuzzer \
		CFLAGS='-O1 -gline-tables-only $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(BUILD)/fuzz/tests/fuzz/fuzzer
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-programs: $(BUILD)/tests/fuzz/replay

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/main/%.o $(FUZZ_OBJECTS) $(BUILD)/unit-support.a \
		$(BUILD)/libhwtop.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(library_links) -lcmocka

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d $(BUILD)/obj/tests/fuzz/main/*.d)
