# Libraries that the system lacks, in a folder with include/, lib/ and licenses/.
# scripts/fetch-libraries and scripts/wheel fill one, and `make install` copies it to lib/gpusched.
BUNDLED ?= build/libraries
# Where programs look for them before they are installed.
BUNDLED_RUN_PATH ?= :$(abspath $(BUNDLED))/lib

ifneq ($(wildcard $(BUNDLED)/lib),)
override CPPFLAGS += -isystem $(BUNDLED)/include
# The old kind of run path also serves the libraries that those libraries need.
override LDFLAGS += -L$(BUNDLED)/lib -Wl,-rpath-link,$(BUNDLED)/lib -Wl,--disable-new-dtags \
	-Wl,-rpath,'$$ORIGIN/../lib/gpusched:$$ORIGIN/gpusched$(BUNDLED_RUN_PATH)'
LINT_INCLUDES += -isystem$(abspath $(BUNDLED))/include
endif
