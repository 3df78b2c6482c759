.PHONY: screenshot

screenshot: $(BUILD)/hwtop $(BUILD)/workloads/demo ## Take docs/screenshot.svg from a run on the demo
	HWTOP_BUILD=$(BUILD) tools/screenshot $(RUN_FLAGS) >$(BUILD)/screenshot.svg
	mv $(BUILD)/screenshot.svg docs/screenshot.svg
