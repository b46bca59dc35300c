// SPDX-License-Identifier: MIT
// Prints how each compartment fares with a judge: as its callee, and as its caller.
#define _GNU_SOURCE
#include <assert.h>
#include <pinfold/region.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "relay.h"

SALUS_IMAGE(judge, "judge.c");
SALUS_IMAGE(relay, "relay.c");
SALUS_REPORT(good, relay, "relay", "example");
SALUS_REPORT(by_stranger, relay, "relay", "stranger");
SALUS_REPORT(misnamed, relay, "relay2", "example");
SALUS_REPORT(of_the_judge, judge, "relay", "example");

// One for each direction, so that neither learns an id from the other.
static struct salus_layout judges[2];

static void new_judges(void) {
  for (int i = 0; i < 2; i++) assert(salus_load(&judge, &judges[i]) > 0);
}

static const char *name_of(long error) { return error ? strerrorname_np(-error) : "ok"; }

static void ask(const char *what, struct salus_layout suspect, const struct salus_report *report) {
  const void *given[] = {(void *)suspect.start, report};

  pinfold_region_begin(what);
  const long callee = salus_call(&judges[0], 0, given, NULL);
  const long caller =
      salus_call(&suspect, RELAY_CALL, &(struct relayed){&judges[1], 1, given}, NULL);
  pinfold_region_end(what);
  printf("%s %s %s\n", what, name_of(callee), name_of(caller));
}

static struct salus_layout create(struct salus_layout layout, const void *contents) {
  assert(salus_create(&layout, contents) > 0);
  return layout;
}

int main(void) {
  const struct salus_layout usual = {.shape = relay.shape};
  const size_t bytes = relay.shape.public_bytes;
  const struct salus_layout genuine = create(usual, &relay);
  struct salus_layout wrong[] = {usual, usual, usual, usual};
  struct salus_report forged = by_stranger;
  char *tampered = memcpy(malloc(bytes), &relay, bytes);

  new_judges();
  tampered[salus_call(&genuine, RELAY_CALL, NULL, NULL) - genuine.start] ^= 1;
  assert(memmem(&relay, bytes, RELAY_MOTTO, 10) && !memmem(tampered, bytes, RELAY_MOTTO, 10));
  ask("tampered", create(usual, tampered), &good);

  wrong[0].shape.private_bytes += SALUS_PAGE_BYTES;
  wrong[1].shape.entries[wrong[1].shape.entry_count++] = relay.shape.entries[0] + 4;
  wrong[2].shape.flags = 0;
  wrong[3].shape.stack_count++;
  ask("larger", create(wrong[0], &relay), &good);
  ask("extra_entry", create(wrong[1], &relay), &good);
  ask("not_strict", create(wrong[2], &relay), &good);
  ask("extra_stack", create(wrong[3], &relay), &good);

  ask("stranger", genuine, &by_stranger);
  memcpy(forged.issuer, good.issuer, sizeof forged.issuer);
  ask("stranger_in_disguise", genuine, &forged);
  forged = good;
  forged.shape = wrong[2].shape;
  ask("edited_report", create(wrong[2], &relay), &forged);
  ask("other_subject", genuine, &misnamed);
  ask("anothers_report", genuine, &of_the_judge);

  // None of those failures has cost the judges anything.
  ask("genuine", genuine, &good);
  ask("again", genuine, &good);
  ask("twin", create(usual, &relay), &good);
  assert(salus_call(&genuine, RELAY_END, NULL, NULL) == 0);
  ask("destroyed", genuine, &good);
  const struct salus_layout recreated = create(genuine, &relay);
  assert(recreated.start == genuine.start);
  ask("recreated", recreated, &good);
  new_judges();
  ask("recreated_for_new_judges", recreated, &good);
  return 0;
}
