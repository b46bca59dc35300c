/* SPDX-License-Identifier: MIT */
/* The one kind of relocation that a compartment applies to itself. */
#ifndef ARCH_RELOCATION_H
#define ARCH_RELOCATION_H

#include <elf.h>

typedef Elf32_Rel relocation;
#define RELATIVE R_ARM_RELATIVE
#define ADDEND(each, place) (*(place))

#endif
