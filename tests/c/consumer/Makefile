# The same without CMake. Run it in an empty folder, with make -f.
VPATH = $(dir $(MAKEFILE_LIST))../../api/v0_2

CFLAGS += -std=c99 $(shell pkg-config --cflags posenc-c)
LDLIBS += $(shell pkg-config --libs posenc-c) -lm

run: c_names gemma_3_gguf
	./c_names && ./gemma_3_gguf
