/* SPDX-License-Identifier: MIT */
/* void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top) */
	.text
	.globl	shred_call_on_stack
	.type	shred_call_on_stack, %function
shred_call_on_stack:
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	mov	sp, x2
	blr	x1
	mov	sp, x29

	/* By the procedure call standard, fn has restored x19-x29 and the low halves of v8-v15. */
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
	mov	x\n, #0
	.endr
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	movi	v\n\().2d, #0
	.endr
	.irp	n, 8, 9, 10, 11, 12, 13, 14, 15
	fmov	d\n, d\n
	.endr
	msr	nzcv, xzr
	msr	fpsr, xzr
	ldp	x29, x30, [sp], #16
	ret
	.size	shred_call_on_stack, . - shred_call_on_stack

	.section .note.GNU-stack, "", %progbits
