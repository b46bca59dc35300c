// SPDX-License-Identifier: MIT
// A producer and its consumers, each in its own view. The region is "handoff".
//
// Figure 2 of the SMV paper. The producer drafts messages in its domain and hands copies over in
// the queue's. Consumers sign them with a key that the master sends through a one-way channel.
#include <errno.h>
#include <inttypes.h>
#include <pinfold/baseline.h>
#include <smv_lib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mac.h"
#include "queue.h"
#include "workload.h"

#define MAX_CONSUMERS 128
#define FULL_RIGHTS (MEMDOM_READ | MEMDOM_WRITE | MEMDOM_ALLOCATE)

// The parties are the producer and then the consumers. Party p owns the area OWN + p.
#define PRODUCER 0
enum { QUEUE, CHANNEL, OWN };
enum { MESSAGE_STREAM, KEY_STREAM };

static long protect = 1, consumers, items = 10000, size = 256, depth = 16;

static const struct option_row options[] = {
    {"protect", &protect, 0, 1, "0 keeps the heaps and stacks, and isolates nothing"},
    {"consumers", &consumers, 0, MAX_CONSUMERS, "consumers, or 0 for two on each core"},
    {"items", &items, 1, 1 << 30, "messages to hand over"},
    {"size", &size, 1, 64 << 10, "bytes in a message"},
    {"depth", &depth, 1, 1024, "messages that the queue holds"},
    {0},
};

struct tally {
  atomic_long items;
  uint64_t sum;
};

static int views[1 + MAX_CONSUMERS], domains[OWN + 1 + MAX_CONSUMERS];
static struct queue *queue;
static struct mac_key *channel;
static struct tally *tallies[1 + MAX_CONSUMERS];
// In each area, a byte for each party on which to try its rights.
static char *targets[OWN + 1 + MAX_CONSUMERS];

static unsigned long rights(int party, int area) {
  if (area == QUEUE || area == OWN + party) return FULL_RIGHTS;
  if (area == CHANNEL) return party == PRODUCER ? 0 : MEMDOM_READ;
  return party == PRODUCER ? MEMDOM_READ : 0;
}

static void create_views(void) {
  REQUIRE(smv_main_init(1) == 0);
  for (int party = 0; party <= consumers; party++) REQUIRE((views[party] = smv_create()) > 0);
  for (int area = 0; area <= OWN + consumers; area++) {
    REQUIRE((domains[area] = memdom_create()) > 0);
    for (int party = 0; party <= consumers; party++) {
      if (!rights(party, area)) continue;
      REQUIRE(smv_join_domain(domains[area], views[party]) == 0);
      REQUIRE(memdom_priv_add(domains[area], views[party], rights(party, area)) == 0);
    }
  }
}

static void *allocate(int area, size_t bytes) {
  void *block = memdom_alloc(domains[area], bytes);

  REQUIRE(block);
  return block;
}

static uint32_t *allocate_draft(int area) { return allocate(area, size + sizeof(uint32_t) - 1); }

static void compose(uint32_t *draft, uint32_t *random) {
  for (long at = 0; at < size; at += sizeof *draft) *draft++ = random_next(random);
}

static long items_consumed(void) {
  long count = 0;

  for (int party = 1; party <= consumers; party++) count += tallies[party]->items;
  return count;
}

static void produce(void) {
  uint32_t random = random_stream(MESSAGE_STREAM), *draft = allocate_draft(OWN + PRODUCER);

  for (long sent = 0; sent < items; sent++) {
    // Whatever is not yet counted is in the queue or in a consumer's hands.
    if (sent % depth == 0) REQUIRE(sent - items_consumed() <= depth + consumers);
    compose(draft, &random);
    queue_put(queue, memcpy(allocate(QUEUE, size), draft, size));
  }
  queue_close(queue);
  memdom_free(draft);
}

static void consume(struct tally *tally) {
  for (void *message; (message = queue_take(queue)); memdom_free(message)) {
    tally->sum += mac(channel, message, size);
    tally->items++;
  }
}

static void *play_part(void *argument) {
  int party = (intptr_t)argument;

  if (party == PRODUCER) {
    produce();
  } else {
    consume(tallies[party]);
  }
  return NULL;
}

static bool allowed(bool succeeded, int refusal) {
  REQUIRE(succeeded || errno == refusal);
  return succeeded;
}

// Lets the kernel make the accesses, so that a refusal is an error and not a signal.
static unsigned long rights_in_effect(int party, int area) {
  unsigned long found = 0;
  int ends[2];

  REQUIRE(pipe(ends) == 0 && write(ends[1], "", 1) == 1);
  if (allowed(write(ends[1], targets[area] + party, 1) == 1, EFAULT)) found |= MEMDOM_READ;
  if (allowed(read(ends[0], targets[area] + party, 1) == 1, EFAULT)) found |= MEMDOM_WRITE;
  close(ends[0]);
  close(ends[1]);

  void *block = memdom_alloc(domains[area], 1);
  if (!allowed(block, EPERM)) return found;
  memdom_free(block);
  return found | MEMDOM_ALLOCATE;
}

static void *check_rights(void *argument) {
  int party = (intptr_t)argument;

  for (int area = 0; area <= OWN + consumers; area++) {
    REQUIRE(rights_in_effect(party, area) == rights(party, area));
  }
  return NULL;
}

static void run_parties(void *(*run)(void *)) {
  pthread_t ids[1 + MAX_CONSUMERS];

  for (intptr_t party = 0; party <= consumers; party++) {
    REQUIRE(smvthread_create(views[party], &ids[party], run, (void *)party) > 0);
  }
  for (int party = 0; party <= consumers; party++) REQUIRE(pthread_join(ids[party], NULL) == 0);
}

static uint64_t expected_sum(void) {
  uint32_t random = random_stream(MESSAGE_STREAM), *draft = allocate_draft(QUEUE);
  uint64_t sum = 0;

  for (long i = 0; i < items; i++) {
    compose(draft, &random);
    sum += mac(channel, draft, size);
  }
  memdom_free(draft);
  return sum;
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!consumers) consumers = 2 * core_count();
  uint64_t sum = 0;

  REQUIRE(consumers <= MAX_CONSUMERS);
  if (!protect) REQUIRE(pinfold_turn_isolation_off() == 0);
  create_views();
  queue = queue_init(allocate(QUEUE, queue_bytes(depth)), depth, 1);
  channel = allocate(CHANNEL, sizeof *channel);
  mac_make_key(channel, KEY_STREAM);
  for (int party = 1; party <= consumers; party++) {
    tallies[party] = allocate(OWN + party, sizeof **tallies);
    *tallies[party] = (struct tally){0};
  }

  pinfold_region_begin("handoff");
  run_parties(play_part);
  pinfold_region_end("handoff");

  for (int party = 1; party <= consumers; party++) sum += tallies[party]->sum;
  REQUIRE(items_consumed() == items && sum == expected_sum());
  printf("checksum %016" PRIx64 "\n", sum);
  if (!pinfold_isolation_is_off()) {
    for (int area = 0; area <= OWN + consumers; area++)
      targets[area] = allocate(area, 1 + consumers);
    run_parties(check_rights);
    puts("each view has its rights, and no others");
  }
  return 0;
}
