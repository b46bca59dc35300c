// SPDX-License-Identifier: MIT
// The part of check.h that needs the shred driver.
#include <fcntl.h>
#include <pinfold/shreds.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "check.h"

uint32_t pattern(int pool, size_t word) { return 0x5ec00000 + (pool << 12) + word % 4093; }

uint32_t *make_secret(int pool, size_t bytes) {
  CHECK(shred_enter(pool) == 0);
  uint32_t *secret = spool_alloc(bytes);
  CHECK(secret);
  for (size_t i = 0; i < bytes / 4; i++) secret[i] = pattern(pool, i);
  CHECK(shred_exit() == 0);
  return secret;
}

bool holds_pattern(int pool, const uint32_t *secret, size_t bytes) {
  for (size_t i = 0; i < bytes / 4; i++) {
    if (((const volatile uint32_t *)secret)[i] != pattern(pool, i)) return false;
  }
  return true;
}

bool secret_intact(int pool, const uint32_t *secret, size_t bytes) {
  CHECK(shred_enter(pool) == 0);
  bool intact = holds_pattern(pool, secret, bytes);
  CHECK(shred_exit() == 0);
  return intact;
}

bool mechanism_is(const char *name) { return !strcmp(getenv("SHRED_MECHANISM") ?: "driver", name); }

bool opens_to_all(void) {
  return mechanism_is("mprotect") || atoi(getenv("SHRED_EVICTION_RATE") ?: "100") < 100;
}

int domain_count(void) {
  if (in_user_mode()) return atoi(getenv("SHRED_DOMAINS") ?: "14");

  struct shreds_info info;
  int device = open(SHREDS_DEVICE, O_RDWR);

  if (ioctl(device, SHREDS_INFO, &info)) abort();
  close(device);
  return info.domains;
}

static bool parameter_is(const char *path, const char *value) {
  char text[64];
  FILE *file = fopen(path, "r");

  if (!file || fscanf(file, "%63s", text) != 1) abort();
  fclose(file);
  return strcmp(text, value) == 0;
}

bool has_further_address_spaces(void) {
  return !in_user_mode() && !parameter_is("/sys/module/shreds/parameters/address_spaces", "1");
}

bool policy_is(const char *name) {
  if (in_user_mode()) return !strcmp(basename(getenv("SHRED_POLICY") ?: ""), name);
  return parameter_is("/sys/module/shreds/parameters/policy", name);
}

void need_pools(int count) {
  if (policy_is("static") && count > domain_count()) skip("needs more pools than domains");
}
