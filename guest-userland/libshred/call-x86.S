/* SPDX-License-Identifier: MIT */
/* void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top) */
	.text
	.globl	shred_call_on_stack
	.type	shred_call_on_stack, @function
shred_call_on_stack:
	push	%rbp
	mov	%rsp, %rbp
	mov	%rdx, %rsp
	call	*%rsi
	mov	%rbp, %rsp

	/* By the System V ABI, fn has restored rbx, rbp and r12-r15, and the control words. */
	fnstcw	-8(%rsp)
	stmxcsr	-4(%rsp)

	/* XRSTOR resets x87, SSE and whatever AVX there is, but leaves PKRU alone. */
	mov	$0xe7, %eax
	xor	%edx, %edx
	xrstor	initial_state(%rip)
	fldcw	-8(%rsp)
	andl	$~0x3f, -4(%rsp)	/* cumulative exceptions */
	ldmxcsr	-4(%rsp)

	.irp	reg, eax, ecx, esi, edi, r8d, r9d, r10d, r11d
	xor	%\reg, %\reg
	.endr
	pop	%rbp
	ret
	.size	shred_call_on_stack, . - shred_call_on_stack

	/* A legacy area and a header that says that nothing is saved. */
	.local	initial_state
	.comm	initial_state, 576, 64

	.section .note.GNU-stack, "", @progbits
