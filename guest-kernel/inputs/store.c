// SPDX-License-Identifier: GPL-2.0-only
/* QEMU's docs/specs/fw_cfg.rst describes the device. Its numbers are big-endian. */

#include <linux/io.h>
#include <linux/of_address.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <uapi/linux/qemu_fw_cfg.h>

#include "store.h"

#define ITEM_NAME	"opt/pinfold/inputs"
/* Of the register that takes a request's address. */
#define X86_PORT	0x514
#define MMIO_OFFSET	0x10

static void __iomem *doorbell;
static u16 store_item;
/* The device has one position, and reads requests from physical memory. */
static DEFINE_SPINLOCK(request_lock);
static struct fw_cfg_dma_access *request;

static int submit(u32 control, phys_addr_t address, u32 bytes)
{
	u64 at = virt_to_phys(request);

	*request = (struct fw_cfg_dma_access){ cpu_to_be32(control), cpu_to_be32(bytes),
					       cpu_to_be64(address) };
	/* The device reads the request, and writes the outcome, during the second write. */
	wmb();
	iowrite32be(upper_32_bits(at), doorbell);
	iowrite32be(lower_32_bits(at), doorbell + 4);
	/* See above. */
	mb();
	return READ_ONCE(request->control) ? -EIO : 0;
}

static int read_item(u16 item, u32 offset, phys_addr_t into, u32 bytes)
{
	int err;

	spin_lock(&request_lock);
	err = submit(item << 16 | FW_CFG_DMA_CTL_SELECT | FW_CFG_DMA_CTL_SKIP, 0, offset) ?:
	      submit(FW_CFG_DMA_CTL_READ, into, bytes);
	spin_unlock(&request_lock);
	return err;
}

int store_read(u32 offset, phys_addr_t into, u32 bytes)
{
	return read_item(store_item, offset, into, bytes);
}

static void __iomem *map_doorbell(void)
{
#ifdef CONFIG_X86
	return ioport_map(X86_PORT, 8);
#else
	struct device_node *node = of_find_compatible_node(NULL, NULL, "qemu,fw-cfg-mmio");
	void __iomem *base = node ? of_iomap(node, 0) : NULL;

	of_node_put(node);
	return base ? base + MMIO_OFFSET : NULL;
#endif
}

/* The directory is a count, and then the files. Past its end, a read gives zeros. */
static int find_item(struct fw_cfg_file *file)
{
	for (u32 at = sizeof(__be32);; at += sizeof(*file)) {
		if (read_item(FW_CFG_FILE_DIR, at, virt_to_phys(file), sizeof(*file)) || !*file->name)
			return -ENODEV;
		store_item = be16_to_cpu(file->select);
		if (!strcmp(file->name, ITEM_NAME))
			return 0;
	}
}

int store_find(void)
{
	struct fw_cfg_file *file = kmalloc(sizeof(*file), GFP_KERNEL);
	int err = -ENOMEM;

	request = kmalloc(sizeof(*request), GFP_KERNEL);
	doorbell = map_doorbell();
	if (file && request)
		err = doorbell ? find_item(file) : -ENODEV;
	kfree(file);
	if (err)
		kfree(request);
	return err;
}
