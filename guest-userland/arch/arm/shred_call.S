/* SPDX-License-Identifier: MIT */
/* void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top) */
#include "scrub.inc"

	.syntax	unified
	.fpu	neon
	.arm
	.globl	shred_call_on_stack
	.type	shred_call_on_stack, %function
shred_call_on_stack:
	push	{r4, lr}
	mov	r4, sp
	mov	sp, r2
	blx	r1
	mov	sp, r4

	/* By the procedure call standard, fn has restored r4-r11 and q4-q7. */
	scrub_scratch_registers
	pop	{r4, pc}
	.size	shred_call_on_stack, . - shred_call_on_stack

	.section .note.GNU-stack, "", %progbits
