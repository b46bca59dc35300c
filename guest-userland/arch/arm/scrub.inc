/* SPDX-License-Identifier: MIT */
/* Clears all that the procedure call standard lets a function leave changed. */
.macro scrub_scratch_registers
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
.endm
