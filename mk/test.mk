# Unit tests are C programs on cmocka; the rest drive build/hwtop from pytest.

PYTEST ?= pytest-3
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/support/*.c))
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test test-programs test-sanitized workloads
.SECONDARY: $(UNIT_SUPPORT) $(UNIT_TESTS:$(BUILD)/%=$(BUILD)/obj/%.o)

test: test-programs ## Run the unit, command-line and screen tests
	HWTOP_BUILD=$(BUILD) $(PYTEST) --timeout 240 tests/unit tests/cli tests/screen $(TEST_FLAGS)

test-sanitized: ## Run the same tests under ASan and UBSan
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' test

test-programs: $(BUILD)/hwtop $(UNIT_TESTS) $(WORKLOADS)
workloads: $(WORKLOADS)

$(BUILD)/unit-support.a: $(UNIT_SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/unit-support.a $(BUILD)/libhwtop.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(library_links) -lcmocka

# For the unwinder: no frame pointers, lazy binding, and on arm64 signed return addresses.
$(BUILD)/workloads/callers: WORKLOAD_FLAGS += -fomit-frame-pointer -Wl,-z,lazy \
	$(if $(filter aarch64-%,$(shell $(CC) -dumpmachine)),-mbranch-protection=pac-ret+leaf)

# Workloads have known counts, so they never take the sanitizers or other CFLAGS.
$(BUILD)/workloads/%: tests/workloads/%.c include/hwtop.h $(wildcard tests/workloads/*.h) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $(WORKLOAD_FLAGS) -o $@ $<

-include $(wildcard $(BUILD)/obj/tests/unit/*.d $(BUILD)/obj/tests/unit/support/*.d)
