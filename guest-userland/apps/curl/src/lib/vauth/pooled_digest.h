// SPDX-License-Identifier: MIT
// Part of digest.c: the steps of RFC 7616, section 3.4, that need the password or its hash.
#include "../pooled.h"

typedef CURLcode digest_function(unsigned char *, const unsigned char *, const size_t);

// Writes as many digits of the hash as `digits` has already. Returns false if the text is too long.
static bool pooled_hash(digest_function *hash, unsigned char *sum, char *digits, const char *format,
                        ...) {
  char text[2048];
  va_list parts;

  va_start(parts, format);
  size_t length = vsnprintf(text, sizeof text, format, parts);
  va_end(parts);
  if (length >= sizeof text || hash(sum, (unsigned char *)text, length)) return false;
  for (size_t i = 0; digits[i]; i++)
    digits[i] = "0123456789abcdef"[sum[i / 2] >> (~i & 1) * 4 & 15];
  return true;
}

// `message` begins with the hash of the stand-in's A1. Hashes it with the password's in its place.
static CURLcode pooled_response(unsigned char response[32], const char *message, const char *user,
                                const char *password, const struct digestdata *digest,
                                digest_function *hash) {
  const char *realm = digest->realm ? digest->realm : "", *rest = strchr(message, ':');

  shred_enter(PASSWORD_POOL);
  unsigned char sum[32] = {0};
  char a1[2 * sizeof sum + 1] = "";

  memset(a1, '0', rest - message);
  bool done = pooled_hash(hash, sum, a1, "%s:%s:%s", user, realm, password);
  if (done && (digest->algo & SESSION_ALGO))
    done = pooled_hash(hash, sum, a1, "%s:%s:%s", a1, digest->nonce, digest->cnonce);
  done = done && pooled_hash(hash, sum, a1, "%s%s", a1, rest);
  if (done) shred_export(response, sum, sizeof sum);
  shred_exit();
  return done ? CURLE_OK : CURLE_TOO_LARGE;
}
