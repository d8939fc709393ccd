# trace-import needs cJSON and zlib. Without them the rest is built.
IMPORT_FILES := cmd/trace-import.c $(shell find lib/trace/import -name '*.c')
HAVE_IMPORT := $(shell $(CC) $(CPPFLAGS) -include cjson/cJSON.h -include zlib.h -E -xc /dev/null \
	>/dev/null 2>&1 && echo yes)

ifeq ($(HAVE_IMPORT),yes)
LIBS += -lcjson -lz
else
COMMANDS := $(filter-out trace-import,$(COMMANDS))
LIB_SOURCES := $(filter-out $(IMPORT_FILES),$(LIB_SOURCES))
$(info Leaving out trace-import: it needs cJSON and zlib (libcjson-dev, zlib1g-dev).)
endif
