# SPDX-License-Identifier: GPL-2.0-only
obj-y := salus.o
salus-y := compartment.o crossing.o gate.o memory.o space.o
ccflags-y := -Werror
