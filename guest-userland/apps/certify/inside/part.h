// SPDX-License-Identifier: MIT
// What every part of the certificate service does: it checks its caller and its callee.
#ifndef CERTIFY_PART_H
#define CERTIFY_PART_H

#include <errno.h>
#include <mbedtls/sha256.h>
#include <salus_compartment.h>
#include <string.h>
#include <sys/syscall.h>

#include "service.h"

SALUS_ISSUER(issuer, "example");

static struct salus_peer peers[ROLES] = {
    [PARSER] = {"parser", &issuer, 0},
    [VALIDATOR] = {"validator", &issuer, 0},
    [SIGNER] = {"signer", &issuer, 0},
    [LOGGER] = {"logger", &issuer, 0},
};

static inline struct listing look_up(const volatile struct job *job, enum role role) {
  return job->directory[role];
}

// Returns 0, and the certificate's digest, if the caller is that part.
static inline long accept_from(enum role role, const struct job *job, struct salus_note *digest) {
  if (!salus_is_foreign(job, sizeof *job)) return -EFAULT;
  const struct salus_report *report = look_up(job, role).report;

  if (!salus_is_foreign(report, sizeof *report)) return -EFAULT;
  return salus_authenticate_caller(&peers[role], report) ?: salus_note(digest);
}

static inline long pass_to(enum role role, struct job *job, const struct salus_note *digest) {
  const struct listing listed = look_up(job, role);
  struct salus_layout callee;

  if (!salus_is_foreign(listed.report, sizeof *listed.report)) return -EFAULT;
  return salus_authenticate(&peers[role], listed.address, listed.report, &callee)
             ?: salus_call(&callee, HANDLE, job, digest);
}

static inline struct salus_note digest_of(const struct certificate *certificate) {
  struct salus_note digest;

  if (mbedtls_sha256((const void *)certificate, sizeof *certificate, digest.bytes, false))
    __builtin_trap();
  return digest;
}

// What the compiler must not read from unprotected memory a second time.
static inline void take_copy(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  __asm__ volatile("" : : "r"(to) : "memory");
}

// As accept_from(), and with a private copy of the very certificate that the caller meant.
static inline long receive_from(enum role role, const struct job *job, struct salus_note *digest,
                                struct certificate *certificate) {
  const long error = accept_from(role, job, digest);

  if (error) return error;
  take_copy(certificate, &job->certificate, sizeof *certificate);
  const struct salus_note found = digest_of(certificate);
  return memcmp(&found, digest, sizeof found) ? -EBADMSG : 0;
}

#endif
