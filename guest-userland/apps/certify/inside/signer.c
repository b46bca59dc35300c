// SPDX-License-Identifier: MIT
// The signer has the key, and signs whatever the validator sends. It parses nothing.

// Mbed TLS's contexts are for one thread at a time.
#define SALUS_STACKS 1
#include "../../common/rsa_key.h"
#include "part.h"

static mbedtls_pk_context key;

// Randomness blinds the key.
void salus_setup(void) { salus_syscalls_keep((unsigned[]){SYS_getrandom}, 1); }

static long set_key(void *file) { return take_key(&key, file); }

static long sign(void *argument) {
  struct job *job = argument;
  unsigned char signature[SIGNATURE_BYTES] = {0};
  struct salus_note digest;
  size_t bytes;
  long error = accept_from(VALIDATOR, job, &digest);

  if (error) return error;
  if (mbedtls_pk_sign(&key, MBEDTLS_MD_SHA256, digest.bytes, sizeof digest, signature,
                      sizeof signature, &bytes, get_random, NULL))
    return -ENOKEY;
  // No signature leaves unless the logger has written its line.
  error = pass_to(LOGGER, job, &digest);
  if (!error) memcpy(job->signature, signature, sizeof signature);
  return error;
}

SALUS_ENTRIES([HANDLE] = sign, [SET_KEY] = set_key);
