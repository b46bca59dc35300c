# SPDX-License-Identifier: GPL-2.0-only
obj-y := smv.o
smv-y := access.o domain.o request.o space.o switch.o tables.o twins.o view.o $(SRCARCH).o
ccflags-y := -Werror
