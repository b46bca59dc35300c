/* SPDX-License-Identifier: MIT */

/* Of zeros, for FXRSTOR. Aligned to 16. */
#define INITIAL_STATE_BYTES 512
/* In XCR0. */
#define HAS_AVX 0x04
#define HAS_AVX512 0xe0

/* Clears all that the System V ABI lets a function leave changed. Uses the red zone. */
.macro scrub_scratch_registers initial_state
	fnstcw	-8(%rsp)
	stmxcsr	-4(%rsp)

	/* XRSTOR would do all this, but whoever jumped to it could load PKRU too. */
	xor	%ecx, %ecx
	xgetbv
	test	$HAS_AVX, %al
	jz	.Lscrub_legacy\@
	vzeroall
	test	$HAS_AVX512, %al
	jz	.Lscrub_legacy\@
	.irp	n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	vpxord	%zmm\n, %zmm\n, %zmm\n
	.endr
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	kxorw	%k\n, %k\n, %k\n
	.endr
.Lscrub_legacy\@:
	fxrstor	\initial_state(%rip)
	fldcw	-8(%rsp)
	andl	$~0x3f, -4(%rsp)	/* cumulative exceptions */
	ldmxcsr	-4(%rsp)

	.irp	reg, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
	xor	%\reg, %\reg
	.endr
.endm
