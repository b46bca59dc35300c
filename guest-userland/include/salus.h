/* SPDX-License-Identifier: MIT */
/*
 * Salus compartments, for code inside one and outside. <salus_compartment.h> declares one.
 * A function fails with a negative errno, and leaves the variable errno alone.
 */
#ifndef SALUS_H
#define SALUS_H

#include <pinfold/salus.h>
#include <stdatomic.h>
#include <stddef.h>

/* A public section, ready to be loaded. It is shape.public_bytes long. */
struct salus_image {
  struct salus_shape shape;
};

/* At file scope: has `file`, which is named from this file's folder, built as a compartment. */
#define SALUS_IMAGE(name, file) SALUS_EMBED_(struct salus_image, name, 4096)

/*
 * Prepares the process, as the first salus_create() or salus_syscall_disable() also does.
 * EBUSY: there is a second thread already, or the process uses shreds or views.
 */
int salus_init(void);

/*
 * Creates a compartment of layout->shape, with a copy of `contents` as its public section and
 * zeros as its private one. It has the system calls that the caller has. Returns its id, which is
 * also put in `layout`. If layout->start is 0 the kernel chooses the place; otherwise the
 * compartment replaces what is there, which may be `contents` itself. As with MAP_FIXED, that
 * memory may be gone even after ENOMEM.
 *
 * EINVAL: a bad shape or start. EEXIST: another compartment is there. EACCES: a file or shared
 * memory is. EBUSY: pinned memory is. EPERM: sealed memory is. ENOMEM, ENOSPC: no room or no id.
 */
long salus_create(struct salus_layout *layout, const void *contents);
/* The same for an image, in a place of the kernel's choice. */
long salus_load(const struct salus_image *image, struct salus_layout *layout);
/*
 * The same for the shape and the public section of a compartment that exists. The private section
 * starts as zeros too. It is cheaper, since it copies no code, and where it can it takes over the
 * mappings of a clone that was destroyed. Then it makes no other thread wait.
 * ESRCH: the original is gone. If it went during this call, a compartment may be left behind.
 */
long salus_clone(const struct salus_layout *original, struct salus_layout *layout);

/* The id of the compartment that covers `address`, or ENOENT. `layout` may be NULL. */
long salus_layout(const void *address, struct salus_layout *layout);

/*
 * Calls entry point number `entry`, and returns its result. `note` may be NULL.
 * ESRCH: that very compartment is gone. EPERM: it has no such entry. ELOOP: calls nest too deep.
 * EDEADLK: this thread holds all of its stacks.
 */
long salus_call(const struct salus_layout *callee, unsigned entry, void *argument,
                const struct salus_note *note);

/* The entry point itself. To call it costs a fault, and checks no id. */
typedef long salus_function(void *argument);
static inline salus_function *salus_entry(const struct salus_layout *layout, unsigned entry) {
  return (salus_function *)(layout->start + layout->shape.entries[entry]);
}

/*
 * From now on, that system call fails with EPERM in the calling compartment, or in all unprotected
 * code. So it does in each compartment and process that these create later. SYS_restart_syscall,
 * which only continues a call that was allowed, always works.
 */
int salus_syscall_disable(unsigned number);
/* Disables all but these. Of this header, only salus_init() and creation need one: SYS_prctl. */
int salus_syscalls_keep(const unsigned *numbers, size_t count);

/* As syscall(), which a compartment does not have, with all six arguments. */
long salus_syscall(long number, long a, long b, long c, long d, long e, long f);

/* Authentication. It links Mbed TLS in. */

#define SALUS_DIGEST_BYTES 32
#define SALUS_KEY_BYTES 256

/* An RSA-2048 public key whose exponent is 65537. */
struct salus_issuer {
  unsigned char modulus[SALUS_KEY_BYTES];
};

/* What an issuer vouches for. It may be kept in unprotected memory. */
struct salus_report {
  char subject[32];
  /* SHA-256 of the issuer's modulus, and of the public section. */
  unsigned char issuer[SALUS_DIGEST_BYTES], hash[SALUS_DIGEST_BYTES];
  struct salus_shape shape;
  /* Of all the above: PKCS #1 v1.5, with SHA-256. */
  unsigned char signature[SALUS_KEY_BYTES];
};

/*
 * At file scope. `key` is a PEM file, or "example" or "stranger", which are test keys that
 * everyone knows. Only a report needs the private key. `image` is a SALUS_IMAGE of this program.
 */
#define SALUS_ISSUER(name, key) SALUS_EMBED_(struct salus_issuer, name, 16)
#define SALUS_REPORT(name, image, subject, key) SALUS_EMBED_(struct salus_report, name, 16)

/* Whom to trust. A compartment keeps this in its private section. */
struct salus_peer {
  const char *subject;
  const struct salus_issuer *issuer;
  /* 0 until one has passed. From then on only that one does, by its id alone. */
  atomic_long id;
};

/*
 * Returns 0 if the compartment at `address` is the peer, and fills in `layout` for salus_call().
 * That may be NULL. A compartment keeps it private, or another thread could name another callee.
 *
 * ENOENT: there is none. EKEYREJECTED: the report is not signed by the peer's issuer. EACCES: it is
 * for another subject. EINVAL: the layout differs from it. EBADMSG: the public section does.
 * ESTALE: another compartment passed before, even if it was of the same image.
 */
int salus_authenticate(struct salus_peer *peer, const void *address,
                       const struct salus_report *report, struct salus_layout *layout);

/*
 * pinfold finds the declarations in the preprocessor's output, and makes the files. In a Makefile
 * project it does not know the flags, so there it takes every declaration that is not under #if 0.
 * The files' suffix is one that no user's file has, since the assembler looks in its own folder
 * first.
 */
#ifndef SALUS_EMBED_
#define SALUS_EMBED_(type, name, alignment)                                       \
  __asm__(".pushsection .rodata." #name ", \"a\"\n.balign " #alignment "\n" #name \
          ":\n.incbin "                                                           \
          "\"" #name ".salus-embed\"\n.popsection");                              \
  extern const type name __attribute__((visibility("hidden")))
#endif

/* pinfold defines this while it looks for the declarations, so that they are not expanded. */
#ifdef SALUS_KEEP_DECLARATIONS_
#undef SALUS_IMAGE
#undef SALUS_ISSUER
#undef SALUS_REPORT
#define SALUS_IMAGE(...) SALUS_IMAGE(__VA_ARGS__)
#define SALUS_ISSUER(...) SALUS_ISSUER(__VA_ARGS__)
#define SALUS_REPORT(...) SALUS_REPORT(__VA_ARGS__)
#endif

#endif
