/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Entries that hit, and exits that lock nothing. They are served as the system call comes
 * in, with interrupts still off. Whatever needs more takes the usual way.
 */
#ifndef SHREDS_SHORTCUT_H
#define SHREDS_SHORTCUT_H

#include <linux/isolation.h>

/* The device's. */
extern const struct file_operations shreds_fops;

/* As isolation_ops.shortcut. Not for a serial policy. */
bool shred_shortcut(struct isolation_task *hook, struct pt_regs *regs, int nr);

#endif /* SHREDS_SHORTCUT_H */
