# The vendors' event data, from Debian's Linux source. None of it is part of this project.

LINUX_SOURCE ?= linux-source-6.12

.PHONY: vendor-events test-vendor

vendor-events: $(BUILD)/hwtop ## Fetch Linux's event data for 80 cores, and import it for this user
	@tree=$$(tools/vendor-events $(LINUX_SOURCE)) && $(BUILD)/hwtop import "$$tree"

# HWTOP_PMU_EVENTS may name the pmu-events folder of another Linux source tree.
test-vendor: test-programs ## Check the built-in cores against that data, and its import against libpfm4
	tree=$$(realpath -e "$${HWTOP_PMU_EVENTS:-$$(tools/vendor-events $(LINUX_SOURCE))}") && \
		HWTOP_PMU_EVENTS=$$tree HWTOP_BUILD=$(BUILD) $(PYTEST) tests/vendor $(TEST_FLAGS)
