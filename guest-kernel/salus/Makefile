# SPDX-License-Identifier: GPL-2.0-only
obj-y := salus.o
salus-y := code.o compartment.o crossing.o gate.o memory.o space.o spares.o
ccflags-y := -Werror
