# The guests, which have Linux's PMU drivers in QEMU, and the tests that run there.

arm64_root = $(eval arm64_root := $(or \
	$(shell tools/arm64-root $(filter lib%-dev,$(PACKAGES_build)) libc-bin busybox-static ncurses-base), \
	$(error cannot get the arm64 packages)))$(arm64_root)
arm64_libraries = $(arm64_root)/usr/lib/aarch64-linux-gnu

# For a second make.
ARM64_VARIABLES = CC=aarch64-linux-gnu-gcc CPPFLAGS='--sysroot=$(arm64_root)' \
	LDFLAGS='--sysroot=$(arm64_root) -L$(arm64_libraries) -Wl,-rpath-link,$(arm64_libraries)' \
	PKG_CONFIG='env PKG_CONFIG_SYSROOT_DIR=$(arm64_root) \
		PKG_CONFIG_LIBDIR=$(arm64_libraries)/pkgconfig:$(arm64_root)/usr/share/pkgconfig pkg-config'

.PHONY: arm64 x86-guest power-guest test-guest

arm64: | $(AFTER_DEPS) ## Cross-build hwtop and the workloads into build/arm64
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 $(ARM64_VARIABLES) all workloads
	@ln -sfn $(arm64_root) $(BUILD)/arm64/root

x86-guest: | $(AFTER_DEPS) ## Build the x86 guest's kernel and perf, into the user's cache
	@tests/guest/pretend_pmu/build kernel
	@tests/guest/pretend_pmu/build perf

power-guest: | $(AFTER_DEPS) ## Build the POWER guest's kernel, into the user's cache
	@tests/guest/power/build-kernel

test-guest: arm64 x86-guest power-guest test-programs ## Run the tests that need a PMU, on Linux's drivers in QEMU
	HWTOP_BUILD=$(BUILD) $(PYTEST) -n auto --maxprocesses 4 tests/guest $(TEST_FLAGS)
