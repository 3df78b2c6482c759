# Speed and memory beside other tools: docs/benchmarks.md.

BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench
.SECONDARY: $(BENCH_PROGRAMS:$(BUILD)/%=$(BUILD)/obj/%.o)

bench: $(BUILD)/hwtop $(WORKLOADS) $(BENCH_PROGRAMS) ## Measure; BENCH='--help' tells how to choose
	@HWTOP_BUILD=$(BUILD) LINUX_SOURCE=$(LINUX_SOURCE) PYTHONPATH=tests tests/bench/run $(BENCH)

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libhwtop.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(library_links)

-include $(wildcard $(BUILD)/obj/tests/bench/*.d)
