/* SPDX-License-Identifier: MIT */
/*
 * A compartment, linked at 0 and run anywhere. The image is the public section alone: it ends with
 * the first values of the variables, which start.c copies and relocates.
 */
SECTIONS {
  .text 0 : {
    HIDDEN(salus_image = .);
    /* The first two fields of struct salus_shape. */
    LONG(LOADADDR(.data) + SIZEOF(.data))
    LONG(ALIGN(SIZEOF(.data) + ALIGNOF(.bss) + SIZEOF(.bss), 0x1000))
    KEEP(*(.salus.head))
    *(.text .text.*)
    *(.rodata .rodata.*)
    . = ALIGN(16);
    HIDDEN(salus_relocations = .);
  }
  .rel.dyn : { *(.rel.*) }
  .rela.dyn : { *(.rela.*) }
  HIDDEN(salus_first_values = .);

  /* As salus_private_offset(). The gap leaves the first values room in the public slots. */
  .data ALIGN(0x200000) : AT(salus_first_values) {
    HIDDEN(salus_data = .);
    *(.got .got.plt .data .data.*)
    HIDDEN(salus_data_end = .);
  }
  .bss : ALIGN(8) {
    /* See request.h. With this defined, the linker leaves unprotected.c out. */
    HIDDEN(salus_stand_in = .);
    . += 8;
    *(.bss .bss.* COMMON)
  }

  /* A compartment runs no constructors, and has no thread-local variables. */
  .refused : { KEEP(*(.init_array .init_array.* .fini_array .fini_array.*)) *(.tdata* .tbss*) }
  /DISCARD/ : {
    *(.dynamic .dynsym .dynstr .hash .gnu.hash .gnu.version* .interp)
    *(.note .note.* .eh_frame .ARM.exidx* .ARM.extab*)
  }
}

ASSERT(SIZEOF(.refused) == 0, "a compartment has no constructors and no thread-local variables")
ASSERT(LOADADDR(.data) + SIZEOF(.data) <= ADDR(.data), "a compartment's initialised variables must take under 2 MiB")
ASSERT(SIZEOF(.data) + SIZEOF(.bss) < 0x10000000, "a compartment's variables must take under 256 MiB")
ASSERT(LOADADDR(.data) + SIZEOF(.data) <= 0x1000000, "a compartment's code and constants must take at most 16 MiB")
