// SPDX-License-Identifier: MIT
// Calls into C from between two of the program's instructions. The caller has stepped over the red
// zone, and the C code leaves the vector registers alone.

.macro entry name, function
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	pushfq
	.irp register, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	push %\register
	.endr
	cld
	mov %rsp, %rdi
	mov %rsp, %rbx
	and $-16, %rsp
	call \function
	mov %rbx, %rsp
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax
	pop %\register
	.endr
	popfq
	ret
	.size \name, . - \name
.endm

	.text
	entry patched_open, open_with_frame
	entry patched_close, close_with_frame
	entry patched_call, call_with_frame

	.section .note.GNU-stack, "", @progbits
