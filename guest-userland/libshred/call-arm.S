/* SPDX-License-Identifier: MIT */
/* void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top) */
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
	.irp	reg, r0, r1, r2, r3, r12, lr
	mov	\reg, #0
	.endr
	.irp	reg, q0, q1, q2, q3, q8, q9, q10, q11, q12, q13, q14, q15
	vmov.i64 \reg, #0
	.endr
	msr	APSR_nzcvqg, r0
	vmrs	r1, fpscr
	bic	r1, r1, #0xf8000000	/* comparison and saturation flags */
	bic	r1, r1, #0x9f		/* cumulative exceptions */
	vmsr	fpscr, r1
	pop	{r4, pc}
	.size	shred_call_on_stack, . - shred_call_on_stack

	.section .note.GNU-stack, "", %progbits
