/* SPDX-License-Identifier: MIT */
/* void shred_call_on_stack(void *arg, void (*fn)(void *), void *stack_top) */
#include "scrub.inc"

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
	scrub_scratch_registers initial_state
	pop	%rbp
	ret
	.size	shred_call_on_stack, . - shred_call_on_stack

	.local	initial_state
	.comm	initial_state, INITIAL_STATE_BYTES, 64

	.section .note.GNU-stack, "", @progbits
