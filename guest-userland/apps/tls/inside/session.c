// SPDX-License-Identifier: MIT
// One TLS session, with its keys and its plain text. It trusts the vault that it is started with.
#define SALUS_STACKS 1
#include "engine.h"
#include "pad.h"

static struct salus_layout vault;
static struct site site;
static struct session session;

void salus_setup(void) { salus_syscalls_keep((unsigned[]){SYS_getrandom}, 1); }

static size_t key_bytes(void *unused) { return RSA_BYTES; }

// The end of the wire's output is free while the client's key exchange is read.
static int decrypt(void *unused, size_t *bytes, const unsigned char *sealed, unsigned char *secret,
                   size_t room) {
  void *shared = (void *)(session.wire->out + WIRE_BYTES - RSA_BYTES);
  struct salus_note note;

  if (get_random(NULL, note.bytes, sizeof note)) return MBEDTLS_ERR_RSA_RNG_FAILED;
  memcpy(shared, sealed, RSA_BYTES);
  *bytes = salus_call(&vault, VAULT_DECRYPT, shared, &note);
  if (*bytes > room || *bytes > RSA_BYTES) return MBEDTLS_ERR_RSA_PRIVATE_FAILED;
  apply_pad(memcpy(secret, shared, *bytes), *bytes, &note);
  return 0;
}

static long start(void *argument) {
  if (vault.id) return -EEXIST;
  if (!salus_is_foreign(argument, sizeof(struct session_start))) return -EFAULT;
  const struct session_start given = *(volatile struct session_start *)argument;
  const size_t bytes = given.certificate_end - given.certificate;

  if (given.vault.id <= 0 || !salus_is_foreign(given.certificate, bytes)) return -EFAULT;
  vault = given.vault;
  return mbedtls_pk_setup_rsa_alt(&site.key, NULL, decrypt, NULL, key_bytes)
             ?: site_open(&site, given.certificate, bytes) ?: session_open(&session, &site);
}

static long step(void *wire) {
  return salus_is_foreign(wire, sizeof(struct wire)) ? session_step(&session, wire) : -EFAULT;
}

static long end(void *unused) { return salus_destroy(0); }

SALUS_ENTRIES([SESSION_START] = start, [SESSION_STEP] = step, [SESSION_END] = end);
