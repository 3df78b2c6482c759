# Installing, the Debian package, and the static program.

PREFIX ?= /usr/local
SHARE = $(PREFIX)/share
EXAMPLES = $(SHARE)/doc/hwtop/examples

# Calls $(1) with each file's mode, source and destination.
each_installed_file = \
	$(call $(1),755,$(BUILD)/hwtop,$(PREFIX)/bin/hwtop) \
	$(call $(1),644,include/hwtop.h,$(PREFIX)/include/hwtop.h) \
	$(call $(1),644,$(BUILD)/hwtop.pc,$(SHARE)/pkgconfig/hwtop.pc) \
	$(foreach page,$(wildcard man/*.[1-9]), \
		$(call $(1),644,$(page),$(SHARE)/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))) \
	$(foreach file,$(wildcard themes/*.ini),$(call $(1),644,$(file),$(EXAMPLES)/$(file))) \
	$(foreach file,$(wildcard contrib/*.* examples/*.c),$(call $(1),644,$(file),$(EXAMPLES)/$(notdir $(file)))) \
	$(foreach page,$(wildcard docs/*.md),$(call $(1),644,$(page),$(SHARE)/doc/hwtop/$(notdir $(page)))) \
	$(call $(1),644,completions/hwtop.bash,$(SHARE)/bash-completion/completions/hwtop) \
	$(call $(1),644,completions/hwtop.zsh,$(ZSH_COMPLETIONS)/_hwtop) \
	$(call $(1),644,completions/hwtop.fish,$(SHARE)/fish/vendor_completions.d/hwtop.fish)
install_file = install -D -m $(1) $(2) "$(DESTDIR)$(3)" &&
remove_file = rm -f "$(DESTDIR)$(3)" &&
ZSH_COMPLETIONS ?= $(SHARE)/zsh/site-functions

# The linker warns of GLib's user look-ups, which it makes only where HOME is not set.
STATIC_VARIABLES := LINKAGE=-static PKG_CONFIG_FLAGS=--static

# The map tells whose code is in the program.
$(BUILD)/hwtop: private LINK += -Wl,-Map=$@.map

.PHONY: install uninstall deb static static-arm64 test-install

install: $(BUILD)/hwtop ## Install under PREFIX (/usr/local), staged in DESTDIR if that is set
	@sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' packaging/hwtop.pc.in >$(BUILD)/hwtop.pc
	@$(call each_installed_file,install_file) echo "Installed $(DESTDIR)$(PREFIX)/bin/hwtop"

uninstall: ## Remove what install put there
	@$(call each_installed_file,remove_file) echo "Removed $(DESTDIR)$(PREFIX)/bin/hwtop"
	@[ ! -d "$(DESTDIR)$(SHARE)/doc/hwtop" ] || \
		find "$(DESTDIR)$(SHARE)/doc/hwtop" -type d -empty -delete

deb: $(if $(WITH_EVENTS),deb-events) | $(AFTER_DEPS) ## Build a Debian package in build/; WITH_EVENTS=1 adds deb-events
	@rm -rf $(BUILD)/deb/debian
	@export DEB_BUILD_MAINT_OPTIONS=hardening=+all && eval "$$(dpkg-buildflags --export=sh)" && \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/deb DESTDIR=$(BUILD)/deb/debian/hwtop \
		PREFIX=/usr ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions install
	@packaging/make-deb hwtop $(VERSION) $(BUILD)/deb $(BUILD)

static: | $(AFTER_DEPS) ## Build build/static/hwtop, one file that needs no library, and its terms beside it
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/static CPPFLAGS='-DHWTOP_STATIC $(CPPFLAGS)' \
		$(STATIC_VARIABLES) all
	@packaging/make-copyright static $(BUILD)/static/hwtop.map $(CROSS_ROOT) >$(BUILD)/static/copyright

static-arm64: | $(AFTER_DEPS) ## The same for arm64, as build/arm64/static/hwtop
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 $(ARM64_VARIABLES) \
		CROSS_ROOT=$(arm64_root) static

test-install: all workloads static static-arm64 ## Test installing, the package, and the other builds
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/clang CC=clang all
	HWTOP_BUILD=$(BUILD) $(PYTEST) tests/install $(TEST_FLAGS)
