# The BPF back end. It is built where clang and libbpf are there, unless BPF=no.

BPF_CC ?= clang
# A back end for BPF is not in every clang. Asked once, but after `make deps`.
BPF ?= $(eval BPF := $(shell $(PKG_CONFIG) --atleast-version=1.0 libbpf && \
	$(BPF_CC) -print-targets 2>/dev/null | grep -q bpf && echo yes || echo no))$(BPF)
if_bpf = $(if $(filter yes,$(BPF)),$(1))

bpf_links = $(call if_bpf,$(call archive_or_shared,libbpf))

# The object is the same for every architecture of one byte order, so the host's headers serve.
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -fdebug-compilation-dir=. -std=gnu11 -I. \
	-idirafter /usr/include/$(shell $(BPF_CC) -print-multiarch 2>/dev/null) \
	-Wall -Wextra -Wshadow -Wno-unused-parameter
BPF_OBJECT := $(BUILD)/obj/bpf/slices.o

# It changes only with the answer, so that installing clang or libbpf builds the back end.
$(BUILD)/obj/bpf/choice: FORCE | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo $(BPF) | cmp -s - $@ || echo $(BPF) >$@

$(BPF_OBJECT): $(BPF_SOURCE) backend/sources/bpf/maps.h $(BUILD)/obj/bpf/choice
	@$(call if_bpf,echo "  BPF $<")
	@$(or $(call if_bpf,$(BPF_CC) $(BPF_FLAGS) -c -o $@ $<),: >$@)

$(BUILD)/obj/backend/sources/bpf/program.o: $(BPF_OBJECT)
$(BUILD)/obj/backend/sources/bpf/program.o $(BUILD)/lint/backend/sources/bpf/program.ok: \
	private SOURCE_FLAGS += $(call if_bpf,-DHWTOP_BPF_OBJECT='"$(BPF_OBJECT)"')

$(BUILD)/lint/$(BPF_SOURCE:.c=.ok): $(BPF_SOURCE) backend/sources/bpf/maps.h .clang-tidy
	@mkdir -p $(@D)
	@echo "  LINT $<"
	@clang-format --dry-run --Werror $<
	@$(BPF_CC) $(BPF_FLAGS) -Werror -c -o /dev/null $<
	@# The kernel chooses the names of its fields, and the parameters of each program.
	@clang-tidy --quiet --checks=-bugprone-reserved-identifier,-cert-dcl37-c,-cert-dcl51-cpp,-misc-unused-parameters \
		$< -- $(BPF_FLAGS) -fno-caret-diagnostics
	@touch $@

lint: $(BUILD)/lint/$(BPF_SOURCE:.c=.ok)

.PHONY: FORCE
