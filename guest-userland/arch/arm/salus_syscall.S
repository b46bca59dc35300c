/* SPDX-License-Identifier: MIT */
/*
 * salus_syscall(), and within it a compartment's return entry point. That takes the place to
 * resume at from where any function would, so it serves a plain call of an entry point as well.
 */
	.text
	.globl	salus_syscall, salus_return_entry
	.hidden	salus_syscall, salus_return_entry
	.type	salus_syscall, %function
	.type	salus_return_entry, %function

	.syntax	unified
	.thumb
	.thumb_func
salus_syscall:
	push	{r4, r5, r7, lr}
	mov	r7, r0
	mov	r0, r1
	mov	r1, r2
	mov	r2, r3
	add	ip, sp, #16
	ldm	ip, {r3, r4, r5}
	bl	1f
	pop	{r4, r5, r7, pc}
1:	svc	#0
	.thumb_func
salus_return_entry:
	bx	lr

	.section .note.GNU-stack, "", %progbits
