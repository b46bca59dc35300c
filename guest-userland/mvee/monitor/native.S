// SPDX-License-Identifier: MIT
// Runs one instruction with a variant's registers, its stack pointer included. The instruction is
// followed by a jump to ran_natively.

// x87, SSE, AVX and AVX-512. PKRU stays the monitor's own.
#define COMPONENTS 0xe7
#define REGISTERS rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define FLAGS (16 * 8)

.macro vectors instruction
	mov area(%rip), %rcx
	jrcxz 1f
	mov $COMPONENTS, %eax
	xor %edx, %edx
	\instruction (%rcx)
1:
.endm

.macro copy_state
	mov $17, %ecx
	rep movsq
.endm

	.text
	.globl run_natively, ran_natively
run_natively:
	.irp register, rbx, rbp, r12, r13, r14, r15, rdi
	push %\register
	.endr
	mov %rsp, own_stack(%rip)
	mov %rsi, area(%rip)
	mov %rdx, code(%rip)
	mov %rdi, %rsi
	lea state(%rip), %rdi
	copy_state
	vectors xrstor64
	push state + FLAGS(%rip)
	popfq
	.set at, 0
	.irp register, REGISTERS
	mov state + at(%rip), %\register
	.set at, at + 8
	.endr
	jmp *code(%rip)

ran_natively:
	.set at, 0
	.irp register, REGISTERS
	mov %\register, state + at(%rip)
	.set at, at + 8
	.endr
	mov own_stack(%rip), %rsp
	pushfq
	pop state + FLAGS(%rip)
	// The monitor does no arithmetic that the variant's modes could disturb.
	vectors xsave64
	lea state(%rip), %rsi
	pop %rdi
	copy_state
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret

	.lcomm state, 17 * 8
	.lcomm own_stack, 8
	.lcomm area, 8
	.lcomm code, 8

	.section .note.GNU-stack, "", @progbits
