/* SPDX-License-Identifier: MIT */
/* Checking a compartment against its security report. */
#include <errno.h>
#include <mbedtls/rsa.h>
#include <mbedtls/sha256.h>
#include <salus_compartment.h>
#include <string.h>

static bool hashes_to(const void *data, size_t bytes, const unsigned char *expected) {
  unsigned char digest[SALUS_DIGEST_BYTES];

  return !mbedtls_sha256(data, bytes, digest, false) && !memcmp(digest, expected, sizeof digest);
}

static bool is_signed_by(const struct salus_report *report, const struct salus_issuer *issuer) {
  static const unsigned char exponent[] = {1, 0, 1};
  unsigned char digest[SALUS_DIGEST_BYTES];
  mbedtls_rsa_context key;

  if (!hashes_to(issuer->modulus, sizeof issuer->modulus, report->issuer)) return false;
  mbedtls_rsa_init(&key);
  bool is_valid =
      !mbedtls_sha256((const void *)report, offsetof(struct salus_report, signature), digest, 0) &&
      !mbedtls_rsa_import_raw(&key, issuer->modulus, sizeof issuer->modulus, NULL, 0, NULL, 0, NULL,
                              0, exponent, sizeof exponent) &&
      !mbedtls_rsa_complete(&key) &&
      !mbedtls_rsa_pkcs1_verify(&key, MBEDTLS_MD_SHA256, sizeof digest, digest, report->signature);
  mbedtls_rsa_free(&key);
  return is_valid;
}

static int check(const struct salus_peer *peer, const struct salus_layout *layout,
                 const struct salus_report *given) {
  /* Another thread could change the original between two checks. */
  struct salus_report report = *given;
  const void *start = (const void *)layout->start;
  const size_t subject_bytes = strlen(peer->subject) + 1;

  __asm__ volatile("" : : "r"(&report) : "memory");
  if (!is_signed_by(&report, peer->issuer)) return -EKEYREJECTED;
  if (subject_bytes > sizeof report.subject || memcmp(report.subject, peer->subject, subject_bytes))
    return -EACCES;
  if (memcmp(&report.shape, &layout->shape, sizeof report.shape)) return -EINVAL;
  if (!hashes_to(start, report.shape.public_bytes, report.hash)) return -EBADMSG;
  /* Or it was another compartment's section that was hashed. */
  return salus_layout(start, NULL) == layout->id ? 0 : -ESTALE;
}

static int admit(struct salus_peer *peer, const struct salus_layout *layout,
                 const struct salus_report *report) {
  long known = peer->id;

  if (!known) {
    int error = check(peer, layout, report);

    if (error) return error;
    if (atomic_compare_exchange_strong(&peer->id, &known, layout->id)) return 0;
  }
  return known == layout->id ? 0 : -ESTALE;
}

int salus_authenticate(struct salus_peer *peer, const void *address,
                       const struct salus_report *report, struct salus_layout *layout) {
  /* Another thread could change `layout` between the check and the use of its id. */
  struct salus_layout found;
  const long id = salus_layout(address, &found);
  const int error = id < 0 ? id : admit(peer, &found, report);

  if (!error && layout) *layout = found;
  return error;
}

int salus_authenticate_caller(struct salus_peer *peer, const struct salus_report *report) {
  struct salus_layout layout;
  long id = salus_caller(&layout);

  return id < 0 ? id : admit(peer, &layout, report);
}
