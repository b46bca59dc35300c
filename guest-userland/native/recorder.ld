/* SPDX-License-Identifier: MIT */
/* The recorder as plain bytes, which start with its function. Data has a page of its own. */
OUTPUT_FORMAT(binary)
SECTIONS {
  .text 0 : { *(.text.first) *(.text* .rodata*) }
  .data ALIGN(4096) : { *(.data* .bss*) }
  /DISCARD/ : { *(*) }
}
