# libgpusched.so: lib/api and whatever it needs of the rest. The commands link the same objects from
# the static archive, where position independence with hidden symbols costs them nothing.
ABI := $(shell sed -n 's/^.define GS_ABI //p' lib/api/gpusched.h)
SHARED_LIBRARY := $(BUILD)/libgpusched.so.$(ABI)
# Tests build programs against it.
export LIBGPUSCHED := $(abspath $(SHARED_LIBRARY))
export SANITIZERS := $(filter -fsanitize=%,$(CFLAGS))

all: $(if $(STATIC),,$(SHARED_LIBRARY))

LIBRARY_FLAGS := -fPIC -fvisibility=hidden
$(BUILD)/lib/%.o: LANGUAGE += $(LIBRARY_FLAGS)
$(patsubst %.c,$(BUILD)/%.o,$(LIB_SOURCES)): mk/library.mk

$(SHARED_LIBRARY): $(patsubst %.c,$(BUILD)/%.o,$(wildcard lib/api/*.c)) $(BUILD)/libgpusched.a \
		lib/api/gpusched.map
	$(LINK) -shared -Wl,-soname,$(@F),--version-script=$(filter %.map,$^) \
		$(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@
	@ln -sf $(@F) $(@D)/libgpusched.so

# The example plug-in, for the tests that run every policy and placer.
tools: $(BUILD)/tests/mocks/plugin.so

$(BUILD)/tests/mocks/plugin.so: share/examples/plugin.c lib/api/gpusched.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CFLAGS) -Ilib/api -shared -fPIC $< -o $@

LINT_INCLUDES += -Ilib/api
