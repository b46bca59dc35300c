// SPDX-License-Identifier: GPL-2.0-only
/* The encodings of WRPKRU and XRSTOR: to find, disarm and emulate them. See <asm/inspection.h>. */

#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>
#include <linux/wordpart.h>

#include <asm/insn-eval.h>
#include <asm/inspection.h>
#include <asm/pkru.h>

/*
 * WRPKRU is 0F 01 EF, and XRSTOR is 0F AE /5 with an operand in memory. With B9 as the
 * second byte, either becomes UD1 of the same length, and the third still tells which.
 */
#define ESCAPE		0x0f
#define WRPKRU_OPCODE	0x01
#define WRPKRU_MODRM	0xef
#define XRSTOR_OPCODE	0xae
#define UD1_OPCODE	0xb9

static bool is_xrstor_modrm(u8 modrm)
{
	return X86_MODRM_REG(modrm) == 5 && X86_MODRM_MOD(modrm) != 3;
}

static bool is_rights_write(const u8 *code)
{
	return code[0] == ESCAPE && ((code[1] == WRPKRU_OPCODE && code[2] == WRPKRU_MODRM) ||
				     (code[1] == XRSTOR_OPCODE && is_xrstor_modrm(code[2])));
}

/* Whether any of eight places may start with one of the two opcodes. It can err only to yes. */
static bool may_start_here(const u8 *code)
{
	u64 first = get_unaligned_le64(code) ^ REPEAT_BYTE(ESCAPE);
	u64 second = get_unaligned_le64(code + 1);
	u64 wrpkru = first | (second ^ REPEAT_BYTE(WRPKRU_OPCODE));
	u64 xrstor = first | (second ^ REPEAT_BYTE(XRSTOR_OPCODE));

	return (((wrpkru - REPEAT_BYTE(1)) & ~wrpkru) | ((xrstor - REPEAT_BYTE(1)) & ~xrstor)) &
	       REPEAT_BYTE(0x80);
}

int rights_write_find(const u8 *code, int bytes)
{
	const int places = bytes - RIGHTS_WRITE_BYTES + 1;

	for (int group = 0; group < places; group += sizeof(u64)) {
		int end = min_t(int, group + sizeof(u64), places);

		if (end - group == sizeof(u64) && !may_start_here(code + group))
			continue;
		for (int at = group; at < end; at++)
			if (is_rights_write(code + at))
				return at;
	}
	return -1;
}

/*
 * Decodes from the start of the @function, to learn what the bytes are meant to be. A
 * mistake here can break the program, but cannot leave it a rights write.
 */
bool rights_write_disarm(unsigned long addr, unsigned long function, struct code_change *change)
{
	u8 bytes[MAX_INSN_SIZE];
	struct insn insn;

	for (unsigned long at = function; at <= addr + 1 && addr - at + 1 < SZ_1M; at += insn.length) {
		int got = sizeof(bytes) - copy_from_user(bytes, (void __user *)at, sizeof(bytes));

		if (insn_decode(&insn, bytes, got, INSN_MODE_64) || fatal_signal_pending(current))
			return false;

		if (!insn_is_avx(&insn) && at + insn_offset_opcode(&insn) == addr) {
			u8 modrm = insn.modrm.bytes[0];

			*change = (struct code_change){ addr + 1, { UD1_OPCODE, modrm } };
			/* The bytes may have changed, and no other is safe to write. */
			return modrm == WRPKRU_MODRM ||
			       (is_xrstor_modrm(modrm) && insn.opcode.bytes[1] == XRSTOR_OPCODE);
		}
		/* After any instruction that ends in 0F, ADD EDI, EBP takes its other encoding. */
		if (at == addr + 1) {
			*change = (struct code_change){ at, { 0x03, 0xfd } };
			return bytes[0] == WRPKRU_OPCODE;
		}
		cond_resched();
	}
	return false;
}

/* The reserved keys keep the rights that they have, so that a shred's own stays open. */
static bool write_pkru_for_user(struct pt_regs *regs)
{
	u32 reserved;

	if (lower_32_bits(regs->cx) || lower_32_bits(regs->dx))
		return false;

	guard(irqsave)();
	reserved = current->mm->context.reserved_pkru;
	write_pkru((regs->ax & ~reserved) | (read_pkru() & reserved));
	return true;
}

static bool carry_out(struct pt_regs *regs)
{
	u8 bytes[MAX_INSN_SIZE], modrm;
	int got = insn_fetch_from_user(regs, bytes);
	struct insn insn;
	bool done;

	if (got <= 0 || !insn_decode_from_regs(&insn, regs, bytes, got) ||
	    insn.opcode.bytes[0] != ESCAPE || insn.opcode.bytes[1] != UD1_OPCODE)
		return false;

	modrm = insn.modrm.bytes[0];
	if (modrm == WRPKRU_MODRM)
		done = write_pkru_for_user(regs);
	else if (is_xrstor_modrm(modrm))
		done = fpu__restore_for_user(insn_get_addr_ref(&insn, regs),
					     regs->dx << 32 | lower_32_bits(regs->ax));
	else
		return false;

	if (done)
		regs->ip += insn.length;
	else
		force_sig(SIGSEGV);
	return true;
}

bool __rights_write_emulate(struct pt_regs *regs)
{
	bool taken;

	local_irq_enable();
	taken = carry_out(regs);
	local_irq_disable();
	return taken;
}
