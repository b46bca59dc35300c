// SPDX-License-Identifier: MIT
// Part of rsa_ossl.c: the shreds that pooled.h declares. In them, libcrypto's own arithmetic
// allocates from the pool.
#include <unistd.h>

#include "crypto/asn1_dsa.h"

#define DER_SEQUENCE 0x30
#define DER_BYTES 8192
#define NUMBER_BYTES (OPENSSL_RSA_MAX_MODULUS_BITS / 8)

static const RSA_METHOD twin_method = {.rsa_mod_exp = rsa_ossl_mod_exp,
                                       .bn_mod_exp = BN_mod_exp_mont};

// In the order of RFC 8017, appendix A.1.2.
#define NUMBERS_OF(key) \
  {&key->n, &key->e, &key->d, &key->p, &key->q, &key->dmp1, &key->dmq1, &key->iqmp}

static void free_twin(RSA *twin) {
  BIGNUM **numbers[] = NUMBERS_OF(twin);

  for (size_t i = 0; i < OSSL_NELEM(numbers); i++) BN_free(*numbers[i]);
  rsa_ossl_finish(twin);
  BN_BLINDING_free(twin->blinding);
  CRYPTO_THREAD_lock_free(twin->lock);
  OPENSSL_free(twin);
}

// Only a key of two primes. stdio is passed by, since its buffer is ordinary memory.
static int read_twin(int file, RSA *twin) {
  BIGNUM **numbers[] = NUMBERS_OF(twin);
  unsigned char der[DER_BYTES];
  ssize_t length = read(file, der, sizeof der);
  unsigned tag;
  unsigned long version;
  PACKET all, fields;

  twin->meth = &twin_method;
  twin->flags = RSA_FLAG_CACHE_PUBLIC | RSA_FLAG_CACHE_PRIVATE;
  if (!(twin->lock = CRYPTO_THREAD_lock_new()) || length < 0 ||
      !PACKET_buf_init(&all, der, length) || !PACKET_get_1(&all, &tag) || tag != DER_SEQUENCE ||
      !ossl_decode_der_length(&all, &fields) || !PACKET_get_net_3(&fields, &version) ||
      version != 0x020100)
    return 0;
  for (size_t i = 0; i < OSSL_NELEM(numbers); i++) {
    if (!(*numbers[i] = BN_new()) || !ossl_decode_der_integer(&fields, *numbers[i])) return 0;
    if (i >= 2) BN_set_flags(*numbers[i], BN_FLG_CONSTTIME);
  }
  return 1;
}

static int export_number(unsigned char *to, const BIGNUM *number) {
  unsigned char bytes[NUMBER_BYTES];

  return BN_bn2binpad(number, bytes, sizeof bytes) > 0 && shred_export(to, bytes, sizeof bytes);
}

RSA *ossl_rsa_pooled_read(FILE *file) {
  unsigned char n[NUMBER_BYTES], e[NUMBER_BYTES];
  int descriptor = fileno(file);
  RSA *key = RSA_new();

  if (!key) return NULL;
  shred_enter(KEY_POOL);
  RSA *twin = OPENSSL_zalloc(sizeof *twin);
  int is_read =
      twin && read_twin(descriptor, twin) && export_number(n, twin->n) && export_number(e, twin->e);
  shred_exit();

  key->pooled = twin;
  if (is_read && (key->n = BN_bin2bn(n, sizeof n, NULL)) && (key->e = BN_bin2bn(e, sizeof e, NULL)))
    return key;
  RSA_free(key);
  return NULL;
}

int ossl_rsa_pooled_check(const RSA *twin) {
  shred_enter(KEY_POOL);
  int verdict = RSA_check_key(twin);
  shred_exit();
  return verdict;
}

static int export_signature(int length, const unsigned char *from, unsigned char *to, RSA *twin,
                            int padding) {
  unsigned char signature[NUMBER_BYTES];
  int written = RSA_size(twin) > NUMBER_BYTES
                    ? -1
                    : rsa_ossl_private_encrypt(length, from, signature, twin, padding);

  if (written > 0) shred_export(to, signature, written);
  return written;
}

int ossl_rsa_pooled_sign(int length, const unsigned char *from, unsigned char *to, RSA *twin,
                         int padding) {
  shred_enter(KEY_POOL);
  int written = export_signature(length, from, to, twin, padding);
  shred_exit();
  return written;
}

void ossl_rsa_pooled_free(RSA *twin) {
  if (!twin) return;
  shred_enter(KEY_POOL);
  free_twin(twin);
  shred_exit();
}
