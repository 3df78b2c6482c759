# One stamp per C file, so that a second run checks only what changed.

TEST_SOURCES := $(sort $(shell find examples tests -name '*.c'))
TOOL_SOURCES := $(wildcard tools/*.c)
HEADERS := $(sort $(shell find $(LAYERS) include tests -name '*.h'))
SHELL_SCRIPTS = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba)?sh' .ci packaging tests tools) \
	completions/hwtop.bash
PYTHON_SCRIPTS = $(shell find tests -name '*.py'; grep -rlE '^\#!.*python' tests tools)
# The guests' kernel code compiles only within Linux, whose build checks it.
LINT_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.ok,$(SOURCES) $(TOOL_SOURCES) \
	$(filter-out tests/guest/pretend_pmu/%,$(TEST_SOURCES)))

.PHONY: lint format

lint: $(LINT_STAMPS) ## Check layout, warnings, static analysis, scripts and man pages
	@clang-format --dry-run --Werror $(SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES) $(HEADERS)
	tools/check-layout
	@# All headers at once, so that no two declare the same name.
	@gcc $(SOURCE_FLAGS) -Werror -fsyntax-only $(addprefix -include ,$(filter-out tests/%,$(HEADERS))) -xc /dev/null
	@shellcheck $(SHELL_SCRIPTS)
	@flake8 $(sort $(PYTHON_SCRIPTS))
	cd man && mandoc -Tlint *

format: ## Lay out the C files
	@clang-format -i $(SOURCES) $(TOOL_SOURCES) $(TEST_SOURCES) $(HEADERS)

$(BUILD)/lint/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@echo "  LINT $<"
	@gcc $(SOURCE_FLAGS) -O1 -Werror $(if $(filter tests/%,$<),,-fanalyzer) \
		-MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics
	@touch $@

-include $(wildcard $(LINT_STAMPS:.ok=.d))
