# Every cmd/NAME.c becomes bin/NAME, linked against all of lib/. A command with further
# dependencies adds them in its own mk/*.mk. Nothing here installs a package.

VERSION := 0.1.0
BUILD ?= build/release
BIN ?= bin

DEBUG_INFO ?= -g
CFLAGS ?= -O2 $(DEBUG_INFO)
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wvla -Wundef -Wwrite-strings
# WERROR=yes makes errors of warnings, and of register spills in the CUDA kernels.
WARNINGS += $(if $(WERROR),-Werror)
# No fused multiply-add: the same input must give the same bytes on every processor.
LANGUAGE := -std=c11 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno -pthread
INCLUDES := -Ilib -I$(BUILD)/gen -DGPUSCHED_VERSION='"$(VERSION)"'
LIBS := -lcsv -lglpk -lm
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

COMMANDS := $(patsubst cmd/%.c,%,$(wildcard cmd/*.c))
LIB_SOURCES := $(sort $(shell find lib -name '*.c'))
CLI_SOURCES := $(wildcard cmd/cli/*.c)
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
TOOL_SOURCES := $(wildcard tests/tools/*.c)
# Headers that a rule in mk/ writes under $(BUILD)/gen before anything is compiled.
GENERATED :=

.DEFAULT_GOAL := all
include $(sort $(wildcard mk/*.mk))

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
LIBRARY := $(BUILD)/libgpusched.a
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(UNIT_SOURCES))
TOOLS := $(patsubst %.c,$(BUILD)/%,$(TOOL_SOURCES))
TEST_PATH = PATH="$(abspath $(BIN)):$(abspath $(BUILD)/tests/tools):$$PATH"
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: all tools test-programs sanitized-programs check check-sanitize check-reference bench lint \
	format clean help
.SECONDARY:
.DELETE_ON_ERROR:

all: $(addprefix $(BIN)/,$(COMMANDS)) ## build the commands into bin/

tools: all $(TOOLS)

test-programs: tools $(UNIT_TESTS)

check: test-programs ## run the unit, property and command tests
	@$(TEST_PATH) TEST_TIMES=build/test-times tests/run $(UNIT_TESTS)

# UBSan traps and AddressSanitizer reports the place, which is quicker than UBSan's own library.
SANITIZED := --no-print-directory BUILD=build/sanitize BIN=build/sanitize/bin NVCC=false \
	CFLAGS='$(SANITIZE) -fsanitize-undefined-trap-on-error'

sanitized-programs:
	@$(MAKE) $(SANITIZED) test-programs

check-sanitize: ## the same tests under AddressSanitizer and UBSan
	@$(MAKE) $(SANITIZED) check

REFERENCE ?= ../shared/reference
check-reference: tools ## compare with the published results in REFERENCE=DIR
	@$(TEST_PATH) scripts/check-reference $(REFERENCE)

bench: tools ## measure the speed targets (ONLY=NAME picks one of tests/bench/; RECORD=yes keeps the ratios)
	@$(TEST_PATH) scripts/bench $(REFERENCE) $(ONLY)

lint: $(GENERATED) ## run the linters and the compiler's warnings as errors (FILES=... picks some)
	@CC='$(CC)' LINT_FLAGS='$(LANGUAGE) $(subst ',,$(INCLUDES)) $(WARNINGS) $(LINT_INCLUDES)' \
		scripts/lint $(FILES)

format: ## lay out the C source with clang-format
	@find cmd lib tests -name '*.[ch]' -exec clang-format -i {} +

clean: ## remove what was built
	rm -rf build bin

help: ## list these targets
	@grep -hE '^[a-z-]+:.*## ' Makefile $(wildcard mk/*.mk) | sed -E 's/:.*## /|/' | \
		awk -F'|' '{ printf "  %-18s%s\n", $$1, $$2 }'

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(LIBRARY): $(call objects,$(LIB_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/libcli.a: $(call objects,$(CLI_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BIN)/%: $(BUILD)/cmd/%.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@

# The rest of a command may be in a folder of its name.
$(foreach name,$(COMMANDS),$(eval $(BIN)/$(name): $(call objects,$(wildcard cmd/$(name)/*.c))))

$(UNIT_TESTS) $(TOOLS): %: %.o $(BUILD)/libsupport.a $(LIBRARY)
	$(LINK) $^ $(LIBS) -o $@

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
