# The library and the commands in OPTIMISED are optimised across files, and by a profile of some
# sample runs. The rest link the plain code that the same objects carry. This needs the default
# CFLAGS and gcc. `make OPTIMISED=` builds in half the time, and gives the same results more slowly.
OPTIMISED ?= $(addprefix $(BIN)/,simulate sweep allocate) $(SHARED_LIBRARY)

# Where most runs spend their time. These files are compiled again to count, and then with the counts.
PROFILED_PATTERNS ?= base/% table/% sched/% sim/% solve/% resource/% policy/common/% policy/share/% \
	policy/queue/f% policy/queue/backfill.c model/job% model/fields.c model/speed.c model/outcome.c \
	model/workload.c model/throughputs.c model/throughputs_table.c report/results.c \
	place/pack% place/node_walk.c place/pool_nodes.c place/placer_call.c
PROFILED := $(filter $(addprefix lib/,$(PROFILED_PATTERNS)),$(LIB_SOURCES))
# gcc names a file's counts after its object, less the suffix, so the two objects differ only in that.
COUNTING := $(PROFILED:%.c=$(BUILD)/profiled/%.counting)
COUNTING_COMMANDS := $(addprefix $(BUILD)/profiled/,simulate allocate)

OPTIMISING_FLAGS := -flto=auto -ffat-lto-objects -fprofile-partial-training
CAN_OPTIMISE := $(and $(OPTIMISED),$(filter file,$(origin CFLAGS)),$(shell \
	$(CC) $(OPTIMISING_FLAGS) -Werror -c -xc /dev/null -o /dev/null 2>/dev/null && echo yes))

ifneq ($(CAN_OPTIMISE),)
COMPILE += $(OPTIMISING_FLAGS)
LINK_MODE := -fno-lto
LINK += $(LINK_MODE)
$(OPTIMISED): private LINK_MODE := -flto=auto -ffp-contract=off
# Objects on the command line take the place of the archive's.
$(OPTIMISED): $(COUNTING:.counting=.o)

$(BUILD)/profiled/%.counting: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -fno-lto -g0 -fprofile-generate -MF $@.d -c $< -o $@

$(BUILD)/profiled/simulate: $(patsubst %.c,$(BUILD)/%.o,$(wildcard cmd/simulate/*.c))
$(COUNTING_COMMANDS): $(BUILD)/profiled/%: $(BUILD)/cmd/%.o $(COUNTING) $(BUILD)/libcli.a \
		$(BUILD)/libgpusched.a $(if $(STATIC),$(BUILD)/cmd/static/no_dlopen.o)
	$(LINK) -fprofile-generate $(filter-out %.a,$^) $(filter %.a,$^) $(LIBS) -o $@

$(BUILD)/profiled/counts.stamp: scripts/sample-runs $(COUNTING_COMMANDS) $(BIN)/trace-gen
	@rm -f $(COUNTING:.counting=.gcda)
	PATH="$(abspath $(@D)):$(abspath $(BIN)):$$PATH" $<
	@touch $@

$(BUILD)/profiled/%.o: %.c $(BUILD)/profiled/counts.stamp
	$(COMPILE) $(LIBRARY_FLAGS) -fno-fat-lto-objects -fprofile-use -c $< -o $@
endif
