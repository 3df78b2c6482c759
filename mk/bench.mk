# Speed and memory beside other tools: docs/benchmarks.md.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench bench-gate
.SECONDARY: $(BENCH_PROGRAMS:$(BUILD)/%=$(BUILD)/obj/%.o)

bench: $(BUILD)/hwtop $(WORKLOADS) $(BENCH_PROGRAMS) ## Measure; BENCH='--help' tells how to choose
	@HWTOP_BUILD=$(BUILD) LINUX_SOURCE=$(LINUX_SOURCE) PYTHONPATH=tests tests/bench/run $(BENCH)

bench-gate: $(BUILD)/hwtop $(WORKLOADS) ## Measure how often diff --fail-above is right
	@HWTOP_BUILD=$(BUILD) PYTHONPATH=tests tests/bench/gate $(BENCH)

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libhwtop.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(library_links)

-include $(wildcard $(BUILD)/obj/tests/bench/*.d)
