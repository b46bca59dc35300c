// SPDX-License-Identifier: MIT
// The server's side of one HTTPS request, with no I/O of its own. The same code runs in a
// compartment and without one.
#ifndef TLS_ENGINE_H
#define TLS_ENGINE_H

#include <mbedtls/ssl.h>

#include "../../common/rsa_key.h"

#define WIRE_BYTES 2048
#define RSA_BYTES 128

// 74 bytes, as in the paper.
#define RESPONSE "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nThe session's keys are kept.\n"
_Static_assert(sizeof RESPONSE - 1 == 74, "");

// A session's entry points take a struct session_start, a struct wire, and nothing.
enum { SESSION_START, SESSION_STEP, SESSION_END };
// The vault's take a struct key_file, and RSA_BYTES to decrypt in place.
enum { VAULT_SET_KEY, VAULT_DECRYPT };
enum { STEP_DONE, STEP_NEEDS_INPUT };

struct session_start {
  struct salus_layout vault;
  const unsigned char *certificate, *certificate_end;
};

// What has come from the client, and what is to go to it. All of that is public.
struct wire {
  size_t in_bytes, out_bytes;
  unsigned char in[WIRE_BYTES], out[WIRE_BYTES];
};

struct site {
  mbedtls_ssl_config config;
  mbedtls_x509_crt certificate;
  mbedtls_pk_context key;
};

struct session {
  mbedtls_ssl_context tls;
  volatile struct wire *wire;
  // Of wire->in, of wire->out and of the request.
  size_t taken, given, filled;
  char request[256];
};

static inline int session_receive(void *context, unsigned char *to, size_t bytes) {
  struct session *session = context;
  const size_t arrived = session->wire->in_bytes;

  if (arrived > WIRE_BYTES || arrived <= session->taken) return MBEDTLS_ERR_SSL_WANT_READ;
  if (bytes > arrived - session->taken) bytes = arrived - session->taken;
  memcpy(to, (const void *)(session->wire->in + session->taken), bytes);
  session->taken += bytes;
  return bytes;
}

static inline int session_send(void *context, const unsigned char *from, size_t bytes) {
  struct session *session = context;

  if (bytes > WIRE_BYTES - session->given) return MBEDTLS_ERR_SSL_BUFFER_TOO_SMALL;
  memcpy((void *)(session->wire->out + session->given), from, bytes);
  session->wire->out_bytes = session->given += bytes;
  return bytes;
}

// These three return Mbed TLS's errors, which are negative. site->key has been set up.
static inline int site_open(struct site *site, const unsigned char *certificate, size_t bytes) {
  mbedtls_ssl_conf_rng(&site->config, get_random, NULL);
  return mbedtls_ssl_config_defaults(&site->config, MBEDTLS_SSL_IS_SERVER,
                                     MBEDTLS_SSL_TRANSPORT_STREAM, MBEDTLS_SSL_PRESET_DEFAULT)
             ?: mbedtls_x509_crt_parse_der(&site->certificate, certificate, bytes)
             ?: mbedtls_ssl_conf_own_cert(&site->config, &site->certificate, &site->key);
}

// `session` starts as zeros.
static inline int session_open(struct session *session, const struct site *site) {
  mbedtls_ssl_set_bio(&session->tls, session, session_send, session_receive, NULL);
  return mbedtls_ssl_setup(&session->tls, &site->config);
}

// Uses up wire->in, and fills wire->out.
static inline long session_step(struct session *session, struct wire *wire) {
  char *const request = session->request;

  session->wire = wire;
  session->taken = session->given = wire->out_bytes = 0;
  while (session->filled < 4 || memcmp(request + session->filled - 4, "\r\n\r\n", 4)) {
    const int bytes = mbedtls_ssl_read(&session->tls, (void *)(request + session->filled),
                                       sizeof session->request - session->filled);

    if (bytes == MBEDTLS_ERR_SSL_WANT_READ) return STEP_NEEDS_INPUT;
    if (bytes <= 0) return bytes ?: MBEDTLS_ERR_SSL_BUFFER_TOO_SMALL;
    session->filled += bytes;
  }
  if (memcmp(request, "GET / ", 6)) return MBEDTLS_ERR_SSL_BAD_INPUT_DATA;
  const int bytes = mbedtls_ssl_write(&session->tls, (const void *)RESPONSE, sizeof RESPONSE - 1);
  return bytes < 0 ? bytes : mbedtls_ssl_close_notify(&session->tls);
}

#endif
