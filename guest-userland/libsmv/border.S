// SPDX-License-Identifier: MIT
// Linked between the program and its runtime. The alignment also moves the start of each section
// to a page's, so that the program's variables share a page with nothing else.
	.globl smv_text_border, smv_data_border, smv_bss_border
	.hidden smv_text_border, smv_data_border, smv_bss_border

	.text
smv_text_border:

	.data
	.balign 4096
smv_data_border:
	.byte 0

	.bss
	.balign 4096
smv_bss_border:
	.skip 1

	.section .note.GNU-stack, "", %progbits
