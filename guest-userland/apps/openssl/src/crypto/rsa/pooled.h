// SPDX-License-Identifier: MIT
// A private key from d2i_RSAPrivateKey_fp() is an ordinary public key, whose `pooled` points to
// its private twin in this pool. The twin can be checked and can sign.
#ifndef POOLED_H
#define POOLED_H

#include <openssl/rsa.h>
#include <shred.h>

#define KEY_POOL 1

RSA *ossl_rsa_pooled_read(FILE *file);
int ossl_rsa_pooled_check(const RSA *twin);
int ossl_rsa_pooled_sign(int length, const unsigned char *from, unsigned char *to, RSA *twin,
                         int padding);
void ossl_rsa_pooled_free(RSA *twin);

#endif
