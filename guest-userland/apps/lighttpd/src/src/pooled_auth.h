// SPDX-License-Identifier: MIT
// Part of mod_auth.c: checks credentials in the server's pool against an htdigest file's MD5 sums.
#include "base64.h"
#include "pooled.h"

SHRED_BORROW(CREDENTIALS_POOL);

// In a shred. Gives out the user's name and MD5("user:realm:password"), or returns 0.
static int hash_credentials(const char *encoded, const http_auth_info_t *info, char *user,
                            unsigned char *digest) {
  char text[CREDENTIALS_BYTES];
  unsigned char sum[MD5_DIGEST_LENGTH];
  MD5_CTX state;
  size_t length =
      li_base64_dec((unsigned char *)text, sizeof text, encoded, strlen(encoded), BASE64_STANDARD);
  char *colon = memchr(text, ':', length);

  if (!colon) return 0;
  MD5_Init(&state);
  MD5_Update(&state, text, colon + 1 - text);
  MD5_Update(&state, info->realm, info->rlen);
  MD5_Update(&state, colon, text + length - colon);
  MD5_Final(sum, &state);

  *colon = '\0';
  shred_export(user, text, colon + 1 - text);
  shred_export(digest, sum, sizeof sum);
  return 1;
}

// As mod_auth_check_basic().
static handler_t pooled_check(request_st *r, const http_auth_require_t *require,
                              const http_auth_backend_t *backend) {
  char user[CREDENTIALS_BYTES];
  unsigned char digest[MD5_DIGEST_LENGTH];
  http_auth_info_t info = {.dalgo = HTTP_AUTH_DIGEST_MD5,
                           .dlen = sizeof digest,
                           .username = user,
                           .realm = require->realm->ptr,
                           .rlen = buffer_clen(require->realm)};

  if (!backend->digest || !r->credentials) return mod_auth_basic_misconfigured(r, backend);
  shred_enter(CREDENTIALS_POOL);
  int is_valid = hash_credentials(r->credentials, &info, user, digest);
  shred_exit();
  if (!is_valid) return mod_auth_send_400_bad_request(r);

  info.ulen = strlen(user);
  int matches = backend->digest(r, backend->p_d, &info) == HANDLER_GO_ON &&
                ck_memeq_const_time_fixed_len(digest, info.digest, sizeof digest) &&
                http_auth_match_rules(require, user, NULL, NULL);
  ck_memzero(digest, sizeof digest);
  ck_memzero(info.digest, sizeof digest);
  if (matches) {
    http_auth_setenv(r, user, info.ulen, CONST_STR_LEN("Basic"));
    return HANDLER_GO_ON;
  }
  log_error(r->conf.errh, __FILE__, __LINE__, "password doesn't match for %s", user);
  r->keep_alive = -1;
  return mod_auth_send_401_unauthorized_basic(r, require->realm);
}
