// SPDX-License-Identifier: MIT
// Part of sshconnect2.c: reads an Ed25519 key and signs with it in one shred, and keeps nothing.
// OpenSSH's PROTOCOL.key gives the file's format. The key must have no passphrase.
#include <shred.h>

#include "crypto_api.h"

#define KEY_POOL 1
#define KEY_FILE_BYTES 2048
#define MESSAGE_BYTES 2048

struct span {
  const u_char *at;
  size_t left;
};

// Both return an empty span if `from` is too short.
static struct span take(struct span *from, size_t bytes) {
  struct span part = {from->at, bytes <= from->left ? bytes : 0};

  *from = (struct span){from->at + part.left, bytes <= from->left ? from->left - bytes : 0};
  return part;
}

static struct span take_string(struct span *from) {
  struct span length = take(from, 4);

  return take(from, length.left ? PEEK_U32(length.at) : 0);
}

static int is(struct span span, const void *expected, size_t bytes) {
  return span.left == bytes && memcmp(span.at, expected, bytes) == 0;
}

// Returns the secret key that goes with `public`, or NULL.
static const u_char *find_secret(struct span file, const u_char *public) {
  static const char magic[] = "openssh-key-v1";

  if (!is(take(&file, sizeof magic), magic, sizeof magic)) return NULL;
  if (!is(take_string(&file), "none", 4)) return NULL;
  // The key derivation and its options, the number of keys, and the public one.
  take_string(&file), take_string(&file), take(&file, 4), take_string(&file);
  struct span private = take_string(&file);
  // Two check numbers and the key's type.
  take(&private, 8), take_string(&private);
  if (!is(take_string(&private), public, ED25519_PK_SZ)) return NULL;
  struct span secret = take_string(&private);
  return secret.left == ED25519_SK_SZ ? secret.at : NULL;
}

// In a shred. Opening the file there makes it private to the pool.
static int sign_from_file(const struct identity *id, const u_char *data, size_t bytes,
                          u_char *signature) {
  char text[KEY_FILE_BYTES] = "";
  u_char decoded[KEY_FILE_BYTES], signed_data[crypto_sign_ed25519_BYTES + MESSAGE_BYTES];
  unsigned long long signed_bytes;
  struct stat status;
  int file = open(id->filename, O_RDONLY);

  if (file < 0) return SSH_ERR_SYSTEM_ERROR;
  int is_safe = fstat(file, &status) == 0 && !(status.st_mode & 077);
  int is_read = read(file, text, sizeof text - 1) > 0;
  close(file);
  if (!is_safe) return SSH_ERR_KEY_BAD_PERMISSIONS;

  // Between the lines of dashes.
  char *start = is_read ? strchr(text, '\n') : NULL, *end = start ? strchr(start, '-') : NULL;
  if (!end) return SSH_ERR_INVALID_FORMAT;
  *end = '\0';
  int length = b64_pton(start, decoded, sizeof decoded);
  const u_char *secret =
      find_secret((struct span){decoded, length < 0 ? 0 : length}, id->key->ed25519_pk);
  if (!secret) return SSH_ERR_INVALID_FORMAT;

  if (bytes > MESSAGE_BYTES || crypto_sign_ed25519(signed_data, &signed_bytes, data, bytes, secret))
    return SSH_ERR_INVALID_ARGUMENT;
  shred_export(signature, signed_data, crypto_sign_ed25519_BYTES);
  return 0;
}

// As identity_sign().
static int pooled_sign(const struct identity *id, u_char **sigp, size_t *lenp, const u_char *data,
                       size_t bytes) {
  u_char signature[crypto_sign_ed25519_BYTES];

  shred_enter(KEY_POOL);
  int error = sign_from_file(id, data, bytes, signature);
  shred_exit();
  if (error) return error;

  struct sshbuf *encoded = sshbuf_new();
  if (!encoded || sshbuf_put_cstring(encoded, "ssh-ed25519") ||
      sshbuf_put_string(encoded, signature, sizeof signature))
    fatal_f("no memory for a signature");
  *lenp = sshbuf_len(encoded);
  *sigp = memcpy(xmalloc(*lenp), sshbuf_ptr(encoded), *lenp);
  sshbuf_free(encoded);
  return 0;
}
