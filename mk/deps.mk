# Debian packages by purpose, and the demo. `make deps DEPS='lint guest'` installs further lists.

PACKAGES_build := gcc libc6-dev make pkg-config libglib2.0-dev libinih-dev libjansson-dev \
	libncurses-dev libpfm4-dev libdw-dev libiberty-dev zlib1g-dev libbz2-dev liblzma-dev libdeflate-dev \
	libbpf-dev clang
PACKAGES_test := libcmocka-dev python3-pytest python3-pytest-timeout tmux linux-perf valgrind strace procps \
	ncurses-term xz-utils dwz \
	libdevel-nytprof-perl librsvg2-bin golang-go
PACKAGES_lint := clang-format clang-tidy shellcheck flake8 mandoc
PACKAGES_guest := qemu-system-arm cpio device-tree-compiler python3-pytest-xdist \
	qemu-system-x86 busybox-static flex bison bc libelf-dev libtraceevent-dev python3-dev \
	qemu-system-ppc gcc-powerpc64-linux-gnu libc6-dev-ppc64-cross \
	$(if $(filter aarch64,$(shell uname -m)),,gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
PACKAGES_bench := linux-perf libpapi-dev htop hyperfine time flex bison libelf-dev libtraceevent-dev llvm
PACKAGES_fuzz := clang libclang-rt-dev llvm
PACKAGES_package := clang dpkg-dev lintian git zsh fish bash-completion
# Apart from the test list because Debian starts them as services.
PACKAGES_fleet := prometheus prometheus-node-exporter

.PHONY: deps run

deps: ## Install the Debian packages to build and test; DEPS='lint guest bench fuzz package fleet' adds more
	@tools/install-packages $(foreach list,build test $(DEPS), \
		$(or $(PACKAGES_$(list)),$(error DEPS has no list named '$(list)')))

# The demo ends with its parent, which exec makes hwtop.
run: $(BUILD)/hwtop $(BUILD)/workloads/demo ## Open hwtop on a small demo workload
	@$(BUILD)/workloads/demo $(BUILD)/demo.marks & \
		exec $(BUILD)/hwtop -I 500 --marks $(BUILD)/demo.marks $(RUN_FLAGS) -p $$!
