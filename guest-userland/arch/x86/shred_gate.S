/* SPDX-License-Identifier: MIT */
/*
 * The way into and out of a shred: see `gate` in layout.h. Anyone can jump to a site with any
 * registers and stack, so from there to the exit nothing is taken from ordinary memory.
 */
#include <asm/unistd.h>

#include "scrub.inc"
#include "layout.h"
#include "note.inc"

.macro shred_gate name, start, pool, count, borrowed
	.pushsection shred_text, "ax", @progbits
	.globl	\name
	.hidden	\name
	.type	\name, @function
\name:
	.irp	reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
	.endr
	mov	%rdi, %rbx
	mov	%esi, %r12d
	mov	%rdx, %rax
	mov	%ecx, %edx
	test	%rax, %rax
	jnz	.L\name\().site
	mov	$__NR_prctl, %eax
	mov	$SHREDS_PRCTL_BOUND, %edi
	mov	$SHREDS_BOUND_ENTER_HINTED, %esi
	mov	%r8d, %r10d
	syscall
.L\name\().site:
	lea	\start(%rip), %rcx
	jmp	__shred_switch
	.size	\name, . - \name
	.popsection
	shred_site_note .L\name\().site, \pool, \count, \borrowed
.endm

	.pushsection shred_text, "ax", @progbits
__shred_switch:
	cmp	$-4096, %rax
	ja	.Lshred_return
	mov	%rsp, -TOP_BYTES(%rax)
	lea	-TOP_BYTES(%rax), %rsp
	cld
	mov	%rbx, %rdi
	mov	%r12d, %esi
	xor	%ebp, %ebp
	call	*%rcx

	.globl	__shred_leave
	.hidden	__shred_leave
	.type	__shred_leave, @function
__shred_leave:
	mov	%rdi, %rbx
	mov	%rsp, %rbp
	scrub_scratch_registers .Lshred_initial_state
	.irp	reg, r12d, r13d, r14d, r15d
	xor	%\reg, %\reg
	.endr
	or	$STACK_BYTES - 1, %rbp
	mov	1 - TOP_BYTES(%rbp), %rsp
	test	$STACK_BYTES, %ebp
	jz	1f
	mov	$__NR_prctl, %eax
	mov	$PRCTL_EXIT, %edi
	syscall
	test	%rax, %rax
	jz	1f
	ud2
1:	mov	%rbx, %rax
.Lshred_return:
	.irp	reg, r15, r14, r13, r12, rbp, rbx
	pop	%\reg
	.endr
	ret
	.size	__shred_leave, . - __shred_leave
	.popsection

	.pushsection .rodata.shred_state, "a", @progbits
	.balign	64
.Lshred_initial_state:
	.zero	INITIAL_STATE_BYTES
	.popsection
