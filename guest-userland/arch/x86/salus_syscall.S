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

salus_syscall:
	mov	%rdi, %rax
	mov	%rsi, %rdi
	mov	%rdx, %rsi
	mov	%rcx, %rdx
	mov	%r8, %r10
	mov	%r9, %r8
	mov	8(%rsp), %r9
	syscall
salus_return_entry:
	ret

	.section .note.GNU-stack, "", %progbits
