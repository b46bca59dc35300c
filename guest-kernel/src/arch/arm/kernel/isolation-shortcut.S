/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The way from vector_swi to isolation_ops.shortcut, and from there straight back. Of the
 * pt_regs at sp it fills in only r0-r3, ip, sp, lr, pc and cpsr: a C function keeps the rest.
 */

#if defined(CONFIG_CPU_V7) && defined(CONFIG_AEABI) && !defined(CONFIG_OABI_COMPAT) && \
	!defined(CONFIG_THUMB2_KERNEL) && !defined(CONFIG_CPU_SW_DOMAIN_PAN) && \
	defined(CONFIG_CURRENT_POINTER_IN_TPIDRURO)

	.macro	isolation_try_shortcut
	teq	scno, #__NR_ioctl
	teqne	scno, #__NR_prctl
	beq	try_shortcut
no_shortcut:
	.endm

	.macro	isolation_take_shortcut
try_shortcut:
	stmia	sp, {r0 - r3}
	mrc	p15, 0, r2, c13, c0, 3		@ the program's thread pointer
	mrs	r3, spsr
	add	r1, sp, #S_PC
	stmdb	r1, {ip, sp, lr}^
	str	lr, [sp, #S_PC]
	str	r3, [sp, #S_PSR]
	str	r2, [sp, #S_OLD_R0]
	reload_current r0, ip
	asm_trace_hardirqs_off
	ct_user_exit
	mov	r1, sp
	mov	r2, scno
	bl	isolation_shortcut

	ct_user_enter
	asm_trace_hardirqs_on
	add	r2, sp, #S_R4
	strex	r1, r2, [r2]			@ as restore_user_regs clears the monitor
	ldr	r1, [sp, #S_PSR]
	ldr	r2, [sp, #S_OLD_R0]
	ldr	lr, [sp, #S_PC]
	mrs	r3, spsr
	teq	r1, r3
	msrne	spsr_cxsf, r1			@ only an exception changes it
	mcr	p15, 0, r2, c13, c0, 3
	teq	r0, #0
	ldr	ip, [sp, #S_IP]
	ldmia	sp, {r0 - r3}
	beq	no_shortcut
	add	sp, sp, #PT_REGS_SIZE
	movs	pc, lr
	.endm

#else

	.macro	isolation_try_shortcut
	.endm

	.macro	isolation_take_shortcut
	.endm

#endif
