/* SPDX-License-Identifier: MIT */

/* Of zeros: a legacy area and a header that says that nothing is saved. Aligned to 64. */
#define INITIAL_STATE_BYTES 576

/* Clears all that the System V ABI lets a function leave changed. Uses the red zone. */
.macro scrub_scratch_registers initial_state
	fnstcw	-8(%rsp)
	stmxcsr	-4(%rsp)

	/* XRSTOR resets x87, SSE and whatever AVX there is, but leaves PKRU alone. */
	mov	$0xe7, %eax
	xor	%edx, %edx
	xrstor	\initial_state(%rip)
	fldcw	-8(%rsp)
	andl	$~0x3f, -4(%rsp)	/* cumulative exceptions */
	ldmxcsr	-4(%rsp)

	.irp	reg, eax, ecx, esi, edi, r8d, r9d, r10d, r11d
	xor	%\reg, %\reg
	.endr
.endm
