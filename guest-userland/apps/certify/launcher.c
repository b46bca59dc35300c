// SPDX-License-Identifier: MIT
// A certificate-signing service of four compartments that authenticate each other (Salus paper).
//
// The region "first" is one request, in which each part checks its neighbours' security reports.
// "later" is --requests more, in which they know each other by id.
#include <mbedtls/sha256.h>

#include "inside/assemble.h"
#include "workload.h"

static struct salus_layout parts[ROLES];
static struct job job;
static mbedtls_pk_context key;

static long submit(const char *request) {
  snprintf(job.request, sizeof job.request, "%s", request);
  memset(job.signature, 0, sizeof job.signature);
  return salus_call(&parts[PARSER], HANDLE, &job, NULL);
}

static bool is_signed(void) {
  unsigned char digest[SALUS_DIGEST_BYTES];

  REQUIRE(mbedtls_sha256((void *)&job.certificate, sizeof job.certificate, digest, false) == 0);
  return !mbedtls_pk_verify(&key, MBEDTLS_MD_SHA256, digest, sizeof digest, job.signature,
                            sizeof job.signature);
}

static void obtain(const char *region, long host, uint32_t *random) {
  char name[sizeof job.certificate.name], request[sizeof job.request];
  const unsigned days = 1 + random_below(random, 365);

  snprintf(name, sizeof name, "host%ld.example.org", host);
  snprintf(request, sizeof request, "%s %u %08x", name, days, random_next(random));
  pinfold_region_begin(region);
  REQUIRE(submit(request) == 0);
  pinfold_region_end(region);
  REQUIRE(is_signed() && !strcmp(job.certificate.name, name) && job.certificate.days == days);
}

int main(int argc, char **argv) {
  long requests = 10;
  uint32_t random = random_stream(0);

  parse_options(argv, (struct option_row[]){
                          {"requests", &requests, 1, 1 << 30, "certificates after the first"},
                          {0},
                      });
  REQUIRE(parse_key(&key, signing_key) == 0 && assemble(parts, &job) == 0);
  // Unprotected code creates no more compartments.
  REQUIRE(salus_syscall_disable(SYS_prctl) == 0);
  for (long i = 0; i <= requests; i++) obtain(i ? "later" : "first", i, &random);

  REQUIRE(submit("host.example.org soon 00") == -EPROTO && !is_signed());
  REQUIRE(submit("*.example.org 30 00") == -EDOM && !is_signed());
  REQUIRE(submit("host.example.com 30 00") == -EDOM && !is_signed());
  REQUIRE(submit("host.example.org 366 00") == -EDOM && !is_signed());
  REQUIRE(salus_call(&parts[SIGNER], HANDLE, &job, &(struct salus_note){0}) == -ENOENT);
  puts("refused 4 bad requests, and a call that went round the validator");
  return 0;
}
