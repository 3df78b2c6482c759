# The vendors' event data, from Debian's Linux source. None of it is part of this project.

LINUX_SOURCE ?= linux-source-6.12

.PHONY: vendor-events test-vendor

vendor-events: $(BUILD)/hwtop ## Fetch Linux's event data for 80 cores, and import it for this user
	@tree=$$(tools/vendor-events $(LINUX_SOURCE)) && $(BUILD)/hwtop import "$$tree"

test-vendor: test-programs ## Check the import of all that data, and its encodings against libpfm4
	tree=$$(tools/vendor-events $(LINUX_SOURCE)) && \
		HWTOP_PMU_EVENTS=$$tree HWTOP_BUILD=$(BUILD) $(PYTEST) tests/vendor $(TEST_FLAGS)
