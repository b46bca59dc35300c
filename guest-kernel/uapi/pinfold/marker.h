/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * A marker is an instruction that does nothing, and that a simulator can see.
 * On ARM it is "orr r12, r12, r12" with the operation in r0, and a name's address
 * and length in r1 and r2. AArch64 has the same with x12, and x0 to x2. On x86 it is
 * a long NOP with a magic displacement, and the registers are rdi, rsi and rdx. The
 * branch behind it ends a translator's block, so that nothing after the marker is
 * counted before it.
 *
 * gem5 is given a copy with its own operations in the marker's place. They need
 * the room of the nop that the branch skips, and they clear r0 and r1.
 */
#ifndef _UAPI_PINFOLD_MARKER_H
#define _UAPI_PINFOLD_MARKER_H

#define PINFOLD_MARK_BEGIN		0x70660001
#define PINFOLD_MARK_END		0x70660002
/* The region "program", which init opens and closes. The name is empty. */
#define PINFOLD_MARK_PROGRAM_BEGIN	0x70660003
#define PINFOLD_MARK_PROGRAM_END	0x70660004
/* Adds 1 to the counter with this index. No name. Ignored in user mode. */
#define PINFOLD_MARK_COUNT(index)	(0x70660005 + (index))
/* The driver's event, with a struct shreds_event in place of the name. Likewise. */
#define PINFOLD_MARK_EVENT		0x70660100
/* A number of the program's, and one sample. The name follows the value: see <pinfold/region.h>. */
#define PINFOLD_MARK_METRIC		0x70660101
#define PINFOLD_MARK_SAMPLE		0x70660102
/*
 * Init has read its settings into this buffer. Nothing in the machine depends on them yet, so a
 * simulator may copy it here, and give each copy other settings.
 */
#define PINFOLD_MARK_SETTINGS		0x70660103
/* Init has loaded a module. The name is its file, one of its sections, and that one's address. */
#define PINFOLD_MARK_SECTION		0x70660104
/* As PINFOLD_MARK_COUNT, for a library that does in user mode what the counter counts. */
#define PINFOLD_MARK_USER_COUNT(index)	(0x70660200 + (index))

enum pinfold_counter {
	/* A pool was moved to another domain. */
	PINFOLD_RETAGS,
	/* A core loaded a view's tables. */
	PINFOLD_VIEW_SWITCHES,
	/* A fault added to a view's tables, or was refused by the view. */
	PINFOLD_VIEW_FAULTS,
};
/* In a record, in that order. */
#define PINFOLD_COUNTER_NAMES		{ "retags", "view_switches", "view_faults" }

#define PINFOLD_NAME_MAX		255
#define PINFOLD_VALUE_BYTES		16

#ifdef __arm__
#define PINFOLD_MARK_WITH(room, op, name, length) do {					\
	register unsigned long r0 __asm__("r0") = op;					\
	register const char *r1 __asm__("r1") = name;					\
	register unsigned long r2 __asm__("r2") = length;				\
											\
	__asm__ __volatile__("orr r12, r12, r12\n\tb 1f\n\t" room "\n1:"		\
			     : "+r"(r0), "+r"(r1) : "r"(r2) : "memory");		\
} while (0)

static inline void pinfold_mark(unsigned long op, const char *name, unsigned long length)
{
	PINFOLD_MARK_WITH("nop", op, name, length);
}

/* gem5 takes a program's first mark for its start. Without the room, it does not see this one. */
static inline void pinfold_mark_early(unsigned long op, const char *name, unsigned long length)
{
	PINFOLD_MARK_WITH("", op, name, length);
}
#else
static inline void pinfold_mark(unsigned long op, const char *name, unsigned long length)
{
#ifdef __x86_64__
	__asm__ __volatile__("nopl 0x70660000(%%rax)\n\tjmp 1f\n1:"
			     : : "D"(op), "S"(name), "d"(length) : "memory");
#elif defined(__aarch64__)
	register unsigned long x0 __asm__("x0") = op;
	register const char *x1 __asm__("x1") = name;
	register unsigned long x2 __asm__("x2") = length;

	__asm__ __volatile__("orr x12, x12, x12\n\tb 1f\n1:"
			     : : "r"(x0), "r"(x1), "r"(x2) : "memory");
#else
	(void)op, (void)name, (void)length;
#endif
}

#define pinfold_mark_early pinfold_mark
#endif

#endif /* _UAPI_PINFOLD_MARKER_H */
