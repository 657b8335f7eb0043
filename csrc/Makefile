# Builds the kernels alone, as liblrabstain.a and liblrabstain.so, in the current folder:
#     make -f path/to/csrc/Makefile
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
OBJECTS := $(notdir $(patsubst %.c,%.o,$(wildcard $(HERE)*.c)))
CFLAGS ?= -Wall -Wextra -pedantic
# Fused multiply-add rounds differently, which could flip a threshold.
NEEDED := -std=c99 -O3 -fPIC -ffp-contract=off -fno-trapping-math -fno-math-errno

all: liblrabstain.a liblrabstain.so

%.o: $(HERE)%.c $(wildcard $(HERE)*.h)
	$(CC) $(NEEDED) $(CFLAGS) -c $< -o $@

liblrabstain.a: $(OBJECTS)
	$(AR) rcs $@ $^

liblrabstain.so: $(OBJECTS)
	$(CC) -shared $(LDFLAGS) $^ -lm -o $@

.PHONY: all
