LIBS += -ldl

# Tests find the stand-ins for vendors' libraries under $MOCKS.
export MOCKS := $(abspath $(BUILD)/tests/mocks)

tools: $(BUILD)/tests/mocks/nvml/libnvidia-ml.so.1

$(BUILD)/tests/mocks/nvml/libnvidia-ml.so.1: tests/mocks/nvml.c
	@mkdir -p $(@D)
	$(COMPILE) -shared -fPIC $< -o $@

tools: $(BUILD)/tests/mocks/libc.so

# It is also preloaded into shells, which have no sanitizer's run-time library.
$(BUILD)/tests/mocks/libc.so: tests/mocks/libc.c
	@mkdir -p $(@D)
	$(COMPILE) -fno-sanitize=all -U_FORTIFY_SOURCE -shared -fPIC $< -o $@
