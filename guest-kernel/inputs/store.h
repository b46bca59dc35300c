/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's file of large inputs, which QEMU offers as an item of its fw_cfg device. */
#ifndef INPUTS_STORE_H
#define INPUTS_STORE_H

#include <linux/types.h>

int store_find(void);
/* It is done when this returns, so the host's timing cannot reach the guest. */
int store_read(u32 offset, phys_addr_t into, u32 bytes);

#endif /* INPUTS_STORE_H */
