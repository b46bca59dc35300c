#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs stress-ng's stressors one after another, while Linux swaps and uses huge pages.
# The arguments are "y" or "n" for MGLRU, and the stressors with commas between them.
/bin/busybox --install -s /usr/sbin

set_if_there() {
	[ ! -e "$1" ] || echo "$2" >"$1"
}

set_if_there /sys/kernel/mm/transparent_hugepage/enabled always
set_if_there /sys/kernel/mm/transparent_hugepage/shmem_enabled within_size
set_if_there /sys/kernel/mm/lru_gen/enabled "$1"
set_if_there /sys/kernel/mm/ksm/run 1
if [ -e /dev/ram0 ] && mkswap /dev/ram0 24576 >/dev/null && swapon /dev/ram0; then
	# Free pages would otherwise hide from the watermarks, in the lists of each core.
	echo 1000 >/proc/sys/vm/percpu_pagelist_high_fraction
	# With these, kswapd starts as soon as a stressor has taken a few megabytes.
	echo 3000 >/proc/sys/vm/watermark_scale_factor
	awk '/MemTotal/ { all = $2 } /MemFree/ { print int($2 - 0.3 * all - 16384) }' /proc/meminfo \
		>/proc/sys/vm/min_free_kbytes
fi

cd /tmp || exit
stress-ng --sequential 2 --with "$2" --timeout 1 --metrics-brief \
	--no-rand-seed --bigheap-bytes 32M --brk-bytes 16M --clone-max 32 --zombie-max 64 \
	--vm-method gray --vm-bytes 16M --mmap-bytes 8M --mremap-bytes 4M --malloc-max 512 --vm-rw-bytes 4M \
	--shm-bytes 4M --shm-sysv-bytes 4M --memfd-bytes 4M --msync-bytes 4M --pagemove-bytes 1M \
	--userfaultfd-bytes 4M --mmapfork-bytes 4M --mmaptorture-bytes 16M --pthread-max 16 2>&1
grep -E '^(pswpout|pswpin|pgsteal_kswapd|thp_fault_alloc|thp_split_pmd) ' /proc/vmstat
