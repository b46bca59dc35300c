/* SPDX-License-Identifier: MIT */
/*
 * Memory domains. Each view has its own rights to a domain, and an access beyond them raises
 * SIGSEGV, or EFAULT in a system call. Domain 0 is all memory that is in no other.
 *
 * A call that fails returns -1 or NULL, sets errno, and changes nothing. EINVAL: there is no such
 * domain, view, right or block. EPERM: the caller is not in view 0, or lacks the right to allocate.
 * ENOSPC: all ids are taken. ENOMEM: the domain or the address space is full.
 */
#ifndef PINFOLD_MEMDOM_LIB_H
#define PINFOLD_MEMDOM_LIB_H

/* To write or to execute implies to read, as page tables cannot tell them apart. */
#define MEMDOM_READ 1
#define MEMDOM_WRITE 2
#define MEMDOM_EXECUTE 4
#define MEMDOM_ALLOCATE 8

#ifdef __cplusplus
extern "C" {
#endif

/* A domain in which view 0 has every right, and no other view any. */
int memdom_create(void);
/* Unmaps it, blocks and all. */
int memdom_kill(int memdom);

/* The main thread's domain; that of the calling view's malloc(); and that of an address. */
int memdom_main_id(void);
int memdom_private_id(void);
int memdom_query_id(void *ptr);

/* Both need MEMDOM_ALLOCATE, and neither touches the block. A domain holds 1 GiB. */
void *memdom_alloc(int memdom, unsigned long size);
void memdom_free(void *ptr);

unsigned long memdom_priv_get(int memdom, int smv);

/* The view must have joined the domain. A right that is taken away is gone on every core. */
int memdom_priv_add(int memdom, int smv, unsigned long privs);
int memdom_priv_del(int memdom, int smv, unsigned long privs);
int memdom_priv_mod(int memdom, int smv, unsigned long privs);
/* As _add and _del, but they return the new rights. */
int memdom_priv_grant(int memdom, int smv, unsigned long privs);
int memdom_priv_revoke(int memdom, int smv, unsigned long privs);

#ifdef __cplusplus
}
#endif

#endif
