# GLPK solves programs with pairs, --solver glpk and the planners' integer programs. It is under the
# GPL. Without glpk.h, or with GLPK=no, those fail with a message and the rest works.
GLPK ?= $(shell $(CC) $(CPPFLAGS) -include glpk.h -E -xc /dev/null >/dev/null 2>&1 && echo yes || echo no)
GLPK := $(GLPK)

ifeq ($(GLPK),yes)
LIB_SOURCES := $(filter-out lib/solve/no_glpk.c,$(LIB_SOURCES))
else ifeq ($(GLPK),no)
LIBS := $(filter-out -lglpk,$(LIBS))
LIB_SOURCES := $(filter-out $(addprefix lib/solve/,glpk_call.c lp_glpk.c milp_glpk.c),$(LIB_SOURCES))
$(info Building without GLPK, which pairs=yes, --solver glpk, optimal, lp-round and chronus need (libglpk-dev).)
else
$(error GLPK must be yes or no)
endif

# Makes the library again when GLPK comes or goes.
$(BUILD)/glpk.stamp: FORCE
	@mkdir -p $(@D) && { grep -qsxF '$(GLPK)' $@ || echo '$(GLPK)' >$@; }
.PHONY: FORCE

$(BUILD)/lib/solve/program.o: $(BUILD)/glpk.stamp
