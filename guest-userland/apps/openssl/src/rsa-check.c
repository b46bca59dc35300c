// SPDX-License-Identifier: MIT
// rsa-check KEY FILE: checks an RSA private key in DER, signs the file with it, and verifies that.
// A client of libcrypto that knows nothing of shreds, and is the same in every build.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/objects.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int success, const char *step) {
  if (success) return;
  fprintf(stderr, "rsa-check: cannot %s\n", step);
  exit(1);
}

static RSA *read_key(const char *path) {
  FILE *file = fopen(path, "rb");

  require(file != NULL, "open the key");
  RSA *key = d2i_RSAPrivateKey_fp(file, NULL);
  require(key != NULL, "read the key");
  fclose(file);
  return key;
}

static void hash_file(const char *path, unsigned char *digest) {
  FILE *file = fopen(path, "rb");
  char piece[4096];
  SHA256_CTX state;

  require(file != NULL, "open the file");
  SHA256_Init(&state);
  for (size_t n; (n = fread(piece, 1, sizeof piece, file));) SHA256_Update(&state, piece, n);
  SHA256_Final(digest, &state);
  fclose(file);
}

int main(int argc, char **argv) {
  unsigned char digest[SHA256_DIGEST_LENGTH], signature[OPENSSL_RSA_MAX_MODULUS_BITS / 8];
  unsigned length;

  require(argc == 3, "run without KEY and FILE");
  RSA *key = read_key(argv[1]);
  require(RSA_size(key) <= (int)sizeof signature && RSA_check_key(key) == 1, "accept the key");
  hash_file(argv[2], digest);
  require(RSA_sign(NID_sha256, digest, sizeof digest, signature, &length, key), "sign");
  require(RSA_verify(NID_sha256, digest, sizeof digest, signature, length, key), "verify");
  RSA_free(key);

  for (unsigned i = 0; i < length; i++) printf("%02x", signature[i]);
  putchar('\n');
  return 0;
}
