/* SPDX-License-Identifier: MIT */
/* The records of <pinfold/bound.h>. The type is spelled with % since @ starts a comment on ARM. */
#include <pinfold/bound.h>

.macro shred_note type, pool, directive, value:vararg
	.pushsection .shred, "a", %note
	.balign	4
	.long	8f - 7f, 9f - 6f, \type
7:	.asciz	SHREDS_NOTE_NAME
8:	.balign	4
6:	.long	\pool
	\directive \value
	.balign	4
9:	.popsection
.endm

/* A baseline binds no site, so that a driver which protects refuses it. */
.macro shred_site_note site, pool, count, borrowed
	.if .Lshred_baseline
	.elseif \borrowed
	shred_note SHREDS_NOTE_BORROWER, \pool, .long, \site-.
	.elseif \count - 1
	shred_note SHREDS_NOTE_RANGE, \pool, .long, \site-., \count
	.else
	shred_note SHREDS_NOTE_SITE, \pool, .long, \site-.
	.endif
.endm

.macro shred_loan pool, bytes:vararg
	shred_note SHREDS_NOTE_LOAN, \pool, .byte, \bytes
.endm
