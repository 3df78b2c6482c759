# The vendors' event data, from Debian's Linux source. None of it is part of this project.

LINUX_SOURCE ?= linux-source-6.12

# HWTOP_PMU_EVENTS may name the pmu-events folder of another Linux source tree.
find_tree = tree=$$(realpath -e "$${HWTOP_PMU_EVENTS:-$$(tools/vendor-events $(LINUX_SOURCE))}")

.PHONY: vendor-events deb-events test-vendor

vendor-events: $(BUILD)/hwtop ## Fetch Linux's event data for 80 cores, and import it for this user
	@$(find_tree) && $(BUILD)/hwtop import "$$tree"

deb-events: $(BUILD)/hwtop ## Build the package hwtop-events in build/, which has that data for every user
	@rm -rf $(BUILD)/deb-events
	@$(find_tree) && packaging/stage-events $(BUILD)/hwtop "$$tree" $(BUILD)/deb-events/debian/hwtop-events
	@packaging/make-deb hwtop-events $(VERSION) $(BUILD)/deb-events $(BUILD)

test-vendor: test-programs ## Check the built-in cores against that data, and its import against libpfm4
	$(find_tree) && HWTOP_PMU_EVENTS=$$tree HWTOP_BUILD=$(BUILD) $(PYTEST) tests/vendor $(TEST_FLAGS)
