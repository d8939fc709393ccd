# The engine is compiled a second time to count what some sample runs execute, and a third time with
# those counts, across files, into one object. The programs in OPTIMISED link that object in place of
# the archive's. This needs gcc and the default CFLAGS. `make OPTIMISED=` builds in half the time, and
# gives the same results more slowly.
OPTIMISED ?= $(addprefix $(BIN)/,simulate sweep allocate place calibrate) $(SHARED_LIBRARY)
OPTIMISED_FILES ?= base/% table/% solve/% resource/% place/% policy/% sched/% sim/% report/results.c \
	model/job% model/fields.c model/lenient_columns.c model/speed.c model/outcome.c \
	model/request_index.c model/throughputs.c model/throughputs_table.c model/workload.c
# Code that picks a function for the processor runs before a static program is able to count.
PROFILED := $(shell grep -L FOR_EACH_PROCESSOR $(filter $(addprefix lib/,$(OPTIMISED_FILES)),$(LIB_SOURCES)) </dev/null)

# gcc names a file's counts after its object, less the suffix, so the two objects differ only in that.
COUNTING := $(PROFILED:%.c=$(BUILD)/profiled/%.counting)
COUNTING_COMMANDS := $(addprefix $(BUILD)/profiled/,simulate allocate)
# The counts keep rare calls from being inlined, so larger functions may be. Code that the runs never
# reach is optimised as usual.
WITH_COUNTS := -flto=auto -fprofile-partial-training --param max-inline-insns-auto=120 \
	--param max-inline-insns-single=200

ifneq ($(and $(OPTIMISED),$(filter file,$(origin CFLAGS)),$(shell \
	$(CC) $(WITH_COUNTS) -Werror -r -xc /dev/null -o /dev/null 2>/dev/null && echo yes)),)
$(OPTIMISED): $(BUILD)/profiled/engine.o
# Objects of an earlier build may carry intermediate code, whose names would clash with engine.o.
LINK += -fno-lto
endif

$(BUILD)/profiled/%.counting: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -g0 -fprofile-generate -MF $@.d -c $< -o $@

$(BUILD)/profiled/simulate: $(patsubst %.c,$(BUILD)/%.o,$(wildcard cmd/simulate/*.c))
$(COUNTING_COMMANDS): $(BUILD)/profiled/%: $(BUILD)/cmd/%.o $(COUNTING) $(BUILD)/libcli.a \
		$(BUILD)/libgpusched.a $(if $(STATIC),$(BUILD)/cmd/static/no_dlopen.o)
	$(LINK) -fprofile-generate $(filter-out %.a,$^) $(filter %.a,$^) $(LIBS) -o $@

$(BUILD)/profiled/counts.stamp: scripts/sample-runs $(COUNTING_COMMANDS) $(BIN)/trace-gen
	@rm -f $(COUNTING:.counting=.gcda)
	PATH="$(abspath $(@D)):$(abspath $(BIN)):$$PATH" \
		LD_LIBRARY_PATH="$(abspath $(BUNDLED))/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" $<
	@touch $@

$(COUNTING:.counting=.o): $(BUILD)/profiled/%.o: %.c $(BUILD)/profiled/counts.stamp
	$(COMPILE) $(LIBRARY_FLAGS) $(WITH_COUNTS) -fprofile-use -c $< -o $@

# Each file has given its warnings. Here gcc would add false ones about paths that it has copied.
$(BUILD)/profiled/engine.o: $(COUNTING:.counting=.o)
	$(CC) $(LANGUAGE) $(CFLAGS) $(LIBRARY_FLAGS) $(WITH_COUNTS) -w -r -flinker-output=nolto-rel $^ -o $@
