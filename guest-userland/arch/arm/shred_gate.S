/* SPDX-License-Identifier: MIT */
/*
 * The way into and out of a shred: see `gate` in layout.h. Anyone can jump to a site with any
 * registers and stack, so from there to the exit nothing is taken from ordinary memory.
 */
#include <asm/unistd.h>

#include "scrub.inc"
#include "layout.h"
#include "note.inc"

.macro shred_constant reg, value
	movw	\reg, #(\value) & 0xffff
	movt	\reg, #(\value) >> 16
.endm

.macro shred_gate name, start, pool, count, borrowed
	.pushsection shred_text, "ax", %progbits
	.arm
	.balign	4
	.globl	\name
	.hidden	\name
	.type	\name, %function
\name:
	push	{r3-r11, lr}
	vpush	{d8-d15}
	mov	r4, r0
	mov	r5, r1
	movs	r0, r2
	mov	r2, r3
	bne	.L\name\().site
	mov	r7, #__NR_prctl
	shred_constant r0, SHREDS_PRCTL_BOUND
	mov	r1, #SHREDS_BOUND_ENTER_HINTED
	ldr	r3, [sp, #10 * 4 + 8 * 8]
	svc	0
.L\name\().site:
	bl	__shred_switch
	b	\start
	.size	\name, . - \name
	.popsection
	shred_site_note .L\name\().site, \pool, \count, \borrowed
.endm

	.pushsection shred_text, "ax", %progbits
	.syntax	unified
	.arch	armv7-a
	.fpu	neon
	.arm
	.balign	4
__shred_switch:
	cmn	r0, #4096
	mvnhi	r1, #0
	bhi	.Lshred_return
	mov	r1, sp
	str	r1, [r0, #-TOP_BYTES]!
	mov	sp, r0
	mov	r0, r4
	mov	r1, r5
	mov	r11, #0
	bx	lr

	.globl	__shred_leave
	.hidden	__shred_leave
	.type	__shred_leave, %function
__shred_leave:
	mov	r4, r0
	mov	r5, r1
	scrub_scratch_registers
	.irp	reg, r7, r8, r9, r10, r11
	mov	\reg, #0
	.endr
	.irp	reg, q4, q5, q6, q7
	vmov.i64 \reg, #0
	.endr
	mov	r6, sp
	bfc	r6, #0, #18
	.if	STACK_BYTES - (1 << 18)
	.error	"the mask is not the stack's"
	.endif
	tst	r6, #STACK_BYTES
	add	r6, r6, #STACK_BYTES
	ldr	r6, [r6, #-TOP_BYTES]
	mov	sp, r6
	beq	1f
	mov	r7, #__NR_prctl
	shred_constant r0, PRCTL_EXIT
	svc	0
	cmp	r0, #0
	beq	1f
	udf	#0
1:	mov	r0, r4
	mov	r1, r5
.Lshred_return:
	vpop	{d8-d15}
	pop	{r3-r11, pc}
	.size	__shred_leave, . - __shred_leave
	.popsection
