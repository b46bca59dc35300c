// SPDX-License-Identifier: MIT
// Keeps the server's key from its sessions, and decrypts their premaster secrets.

// Mbed TLS's contexts are for one thread at a time, so each worker has a vault.
#define SALUS_STACKS 1
#include "engine.h"
#include "pad.h"

// RFC 5246, 7.4.7.1. To remove the padding in constant time costs the square of this.
#define PREMASTER_BYTES 48

static mbedtls_pk_context key;

void salus_setup(void) { salus_syscalls_keep((unsigned[]){SYS_getrandom}, 1); }

static long set_key(void *file) { return take_key(&key, file); }

// Returns the secret's length.
static long decrypt(void *shared) {
  unsigned char sealed[RSA_BYTES], secret[PREMASTER_BYTES];
  struct salus_note note;
  size_t bytes;

  if (salus_caller(NULL) < 0 || salus_note(&note)) return -EPERM;
  if (!salus_is_foreign(shared, RSA_BYTES)) return -EFAULT;
  memcpy(sealed, shared, RSA_BYTES);
  if (mbedtls_pk_decrypt(&key, sealed, RSA_BYTES, secret, &bytes, sizeof secret, get_random, NULL))
    return -EBADMSG;
  apply_pad(secret, bytes, &note);
  memcpy(shared, secret, bytes);
  return bytes;
}

SALUS_ENTRIES([VAULT_SET_KEY] = set_key, [VAULT_DECRYPT] = decrypt);
