// SPDX-License-Identifier: MIT
// What a compartment needs to hold an RSA key.
#ifndef RSA_KEY_H
#define RSA_KEY_H

#include <errno.h>
#include <mbedtls/pk.h>
#include <salus_compartment.h>
#include <string.h>
#include <sys/syscall.h>

// A private key, in DER.
struct key_file {
  const unsigned char *start, *end;
};

// `name` is server_key or server_certificate: a test key of Mbed TLS's, with 1024 bits.
#define EMBED_FILE(name)                                                                         \
  __asm__(".pushsection .rodata." #name ", \"a\"\n" #name ":\n.incbin \"" #name ".bin\"\n" #name \
          "_end:\n.popsection");                                                                 \
  extern const unsigned char name[] __attribute__((visibility("hidden"))),                       \
      name##_end[] __attribute__((visibility("hidden")))

static inline int get_random(void *unused, unsigned char *to, size_t bytes) {
  return salus_syscall(SYS_getrandom, (long)to, bytes, 0, 0, 0, 0) != (long)bytes;
}

static inline long parse_key(mbedtls_pk_context *key, struct key_file file) {
  return mbedtls_pk_parse_key(key, file.start, file.end - file.start, NULL, 0, get_random, NULL) ||
                 !mbedtls_pk_rsa(*key)
             ? -EINVAL
             : 0;
}

// For an entry point whose argument is a struct key_file. Only the first good key is taken.
static inline long take_key(mbedtls_pk_context *key, const volatile struct key_file *shared) {
  unsigned char der[2048];

  if (mbedtls_pk_get_bitlen(key)) return -EEXIST;
  if (!salus_is_foreign((const void *)shared, sizeof *shared)) return -EFAULT;
  const struct key_file file = *shared;
  const size_t bytes = file.end - file.start;
  if (bytes > sizeof der || !salus_is_foreign(file.start, bytes)) return -EFAULT;
  memcpy(der, file.start, bytes);
  const long error = parse_key(key, (struct key_file){der, der + bytes});
  if (error) mbedtls_pk_free(key);
  return error;
}

#endif
