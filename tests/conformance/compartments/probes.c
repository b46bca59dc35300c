// SPDX-License-Identifier: MIT
#include "probes.h"

#include <sys/mman.h>

SALUS_IMAGE(image, "inside/probe.c");
const struct salus_image *const probe_image = &image;

struct salus_layout new_probe(unsigned flags) {
  struct salus_layout layout = {.shape = image.shape};

  layout.shape.flags = flags;
  CHECK(salus_create(&layout, &image) > 0 && layout.id > 0);
  return layout;
}

struct attempt {
  const struct salus_layout *probe;
  struct order *order;
  long result;
};

static void act(void *argument) {
  struct attempt *a = argument;
  volatile unsigned char *at = (void *)a->order->at;

  if (a->probe) {
    a->result = salus_call(a->probe, OBEY, a->order, NULL);
  } else if (a->order->verb == EXECUTE) {
    a->result = ((salus_function *)at)((void *)a->order->next);
  } else {
    a->result = a->order->verb == READ ? *at : (*at = a->order->value);
  }
}

void *attempt(const struct salus_layout *probe, struct order *order, long *result) {
  struct attempt a = {probe, order, -1};
  void *fault = fault_in(act, &a);

  if (result) *result = a.result;
  return fault;
}

bool is_denied(const struct salus_layout *probe, struct order *order) {
  void *fault = attempt(probe, order, NULL);

  CHECK(!fault || fault == (order->verb == EXECUTE ? bytes_of(order->at) : order->at));
  return fault;
}

char *bytes_of(const volatile void *code) {
  return (char *)((uintptr_t)code & (HAS_KEYS ? -1 : -2));
}

char *private_of(const struct salus_layout *probe) { return (char *)ASK(probe, FIND_PRIVATE); }

char *new_code(void) {
  static const uint32_t code[] = RETURN_42;
  char *page =
      mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  CHECK(page != MAP_FAILED);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  return page;
}
