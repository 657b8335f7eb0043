# Builds the kernels alone, as liblrabstain.a and liblrabstain.so, in the current folder:
#     make -f path/to/csrc/Makefile
# Make splits names at spaces, so the shell finds the folder and the sources.
HERE := $(shell dirname "$(strip $(MAKEFILE_LIST))")
NAMES := $(shell cd "$(HERE)" && ls *.c *.h)
OBJECTS := $(patsubst %.c,%.o,$(filter %.c,$(NAMES)))
ifeq ($(OBJECTS),)
$(error No C sources are in "$(HERE)")
endif
SPACE := $(subst x,,x x)
ESCAPED := $(subst $(SPACE),\$(SPACE),$(HERE))
HEADERS := $(foreach name,$(filter %.h,$(NAMES)),$(ESCAPED)/$(name))
CFLAGS ?= -Wall -Wextra -pedantic
# Fused multiply-add rounds differently, which could flip a threshold.
NEEDED := -std=c99 -O3 -fPIC -ffp-contract=off -fno-trapping-math -fno-math-errno

all: liblrabstain.a liblrabstain.so

$(OBJECTS): %.o: $(ESCAPED)/%.c $(HEADERS)
	$(CC) $(NEEDED) $(CFLAGS) -c "$<" -o $@

liblrabstain.a: $(OBJECTS)
	$(AR) rcs $@ $^

liblrabstain.so: $(OBJECTS)
	$(CC) -shared $(LDFLAGS) $^ -lm -o $@

.PHONY: all
