# SPDX-License-Identifier: MIT
# What the packages run, in a copy of guest-userland. The flags and the order of the inputs are
# those of harness/pinfold/build, and tests/guest/test_buildroot.py compares the results.
#
#   CROSS     the prefix of the toolchain's commands
#   DESTDIR   where the install targets write
#   STAGING   for the workloads: where install-staging wrote
#   DYNAMIC   y links the workloads dynamically, except those that call libsmv

CC = $(CROSS)gcc
# No -Werror, since the compiler is the user's choice.
CFLAGS = -O2 -pthread -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter
ARCH := $(if $(filter arm%,$(shell $(CC) -dumpmachine)),arm,x86)

.PHONY: libs workloads install-staging install-target install-workloads
.DELETE_ON_ERROR:

objects = $(sort $(patsubst %,out/%.o,$(basename $(wildcard $1))))
HEADERS := $(wildcard include/*.h include/*/*.h uapi/*/*.h lib*/*.h workloads/*.h workloads/*/*.h)

out/%.o: %.c $(HEADERS) | out
	$(CC) $(CFLAGS) -c -o $@ $<

out/%.o: %.S | out
	$(CC) $(CFLAGS) -c -o $@ $<

out/%.a:
	rm -f $@
	$(CROSS)ar rcsD $@ $^

out:
	mkdir -p out/bin out/libshred out/libsmv/api out/libsalus/inside out/workloads/common

# The libraries

AUTOMATIC := libsmv/automatic.c
SMV := $(filter-out $(AUTOMATIC),$(sort $(wildcard libsmv/*.c)))
SMV_API := $(sort $(wildcard libsmv/api/*.c))
SMV_STATIC := -fvisibility=hidden -fno-pie -fno-builtin-malloc
SMV_SHARED := -fvisibility=hidden -DSMV_PRELOAD -shared -fPIC -ftls-model=initial-exec -Wl,-z,now
SMV_FILES := out/libsmv.o out/automatic.o out/wrap.args

INSIDE := -fPIE -fvisibility=hidden -ffunction-sections -fdata-sections -mgeneral-regs-only \
	-D__NO_INLINE__ -fstack-clash-protection -fno-stack-protector -U_FORTIFY_SOURCE \
	-fno-asynchronous-unwind-tables
SALUS_FILES := out/libsalus.a out/libinside.a libsalus/inside/image.ld

libs: CFLAGS += -Iinclude -Iuapi
libs: out/libshred.a out/libsmv.so out/libsmv_lib.a $(SMV_FILES) $(SALUS_FILES)

# Without security reports, which need Mbed TLS.
out/libsalus/%.o: CFLAGS += $(INSIDE)
out/libsalus.a: $(call objects,libsalus/*.c libsalus/*.S)
out/libinside.a: $(call objects,libsalus/inside/*.c)

out/libshred.a: $(call objects,libshred/*.c libshred/*-$(ARCH).S)

# One object and no archive, since the order of its parts matters: see border.S.
out/libsmv.o: libsmv/border.S $(SMV) $(HEADERS) | out
	$(CC) $(CFLAGS) $(SMV_STATIC) -r -o $@ libsmv/border.S $(SMV)

out/libsmv/api/%.o: CFLAGS += $(SMV_STATIC)
out/libsmv_lib.a: $(call objects,$(SMV_API))

out/automatic.o: $(AUTOMATIC) $(HEADERS) | out
	$(CC) $(CFLAGS) $(SMV_STATIC) -c -o $@ $<

out/libsmv.so: $(SMV) $(SMV_API) $(AUTOMATIC) $(HEADERS) | out
	$(CC) $(CFLAGS) $(SMV_SHARED) -o $@ $(SMV) $(SMV_API) $(AUTOMATIC)

out/wrap.args: out/libsmv.o
	$(CROSS)nm --defined-only $< | sed -n 's/.* __wrap_/-Wl,--wrap=/p' > $@
	test -s $@

install-target: libs
	install -D -t $(DESTDIR)/usr/lib out/libsmv.so

install-staging: install-target
	install -m 644 -t $(DESTDIR)/usr/lib out/libshred.a out/libsmv_lib.a
	echo 'INPUT(-lsmv)' > $(DESTDIR)/usr/lib/libsmv_lib.so
	install -m 644 -D -t $(DESTDIR)/usr/lib/libsmv $(SMV_FILES)
	install -m 644 -D -t $(DESTDIR)/usr/lib/libsalus $(SALUS_FILES)
	install -m 644 -D -t $(DESTDIR)/usr/include include/*.h
	install -m 644 -D -t $(DESTDIR)/usr/include/pinfold include/pinfold/*.h uapi/pinfold/*.h

# The workloads. They have a prefix because one is named sort.

WORKLOADS := $(patsubst workloads/%.c,out/bin/pinfold-%,$(wildcard workloads/*.c))
COMMON := $(call objects,workloads/common/*.c)
SHRED := $(STAGING)/usr/lib/libshred.a
VIEWS := $(STAGING)/usr/lib/libsmv/libsmv.o $(STAGING)/usr/lib/libsmv_lib.a \
	@$(STAGING)/usr/lib/libsmv/wrap.args
SALUS := $(STAGING)/usr/lib/libsalus
# A workload names inside/NAME.c as SALUS_IMAGE(NAME, ...).
IMAGES := $(patsubst workloads/inside/%.c,out/%.salus-embed,$(wildcard workloads/inside/*.c))
COMPARTMENTS := -Wa,-Iout $(SALUS)/libsalus.a
uses_salus = $(shell grep -l '<salus\.h>' $<)
uses_views = $(shell grep -lE '\b(smv|memdom)_lib\.h' $< $(wildcard workloads/*.h))

workloads: CFLAGS += -idirafter $(STAGING)/usr/include -Iworkloads/common
workloads: $(WORKLOADS)

# The libraries and their headers are installed together, so one file's date stands for all.
$(COMMON): $(SHRED)
out/libcommon.a: $(COMMON)

.SECONDARY: $(IMAGES)
out/%.salus-embed: workloads/inside/%.c $(HEADERS) $(SHRED) | out
	$(CC) $(CFLAGS) $(INSIDE) -nostdlib -pie -T$(SALUS)/image.ld -o out/$*.elf $< \
		-Wl,--gc-sections,--no-dynamic-linker,--build-id=none,-esalus_dispatch \
		-Wl,--start-group $(SALUS)/libsalus.a $(SALUS)/libinside.a -lgcc -Wl,--end-group
	$(CROSS)objcopy -Obinary out/$*.elf $@

out/bin/pinfold-%: workloads/%.c out/libcommon.a $(IMAGES)
	$(CC) $(CFLAGS) $(if $(or $(uses_views),$(if $(DYNAMIC),,y)),-static) -o $@ $< \
		out/libcommon.a $(if $(uses_salus),$(COMPARTMENTS)) \
		$(if $(uses_views),$(VIEWS)) $(SHRED) -lm

install-workloads: workloads
	install -D -t $(DESTDIR)/usr/bin $(WORKLOADS)
