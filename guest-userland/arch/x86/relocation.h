/* SPDX-License-Identifier: MIT */
/* The one kind of relocation that a compartment applies to itself. */
#ifndef ARCH_RELOCATION_H
#define ARCH_RELOCATION_H

#include <elf.h>

typedef Elf64_Rela relocation;
#define RELATIVE R_X86_64_RELATIVE
#define ADDEND(each, place) ((each)->r_addend)

#endif
