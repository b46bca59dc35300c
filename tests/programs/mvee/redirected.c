// SPDX-License-Identifier: MIT
// Each kind of access that the compiler pass knows, on private memory and then on shared memory.
#include "expect.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t quad __attribute__((vector_size(16)));

struct things {
  volatile uint8_t byte;
  volatile double real;
  volatile quad vector;
  const char *volatile pointer;
  _Atomic uint32_t added, masked, swapped, compared, stored;
  struct pair {
    uint64_t words[4];
  } one, other;
};

static __attribute__((noinline)) void copy_pair(struct things *t) { t->other = t->one; }

static __attribute__((noinline)) uint64_t use(struct things *t, uint32_t i) {
  uint32_t expected = i / 2 * 2;
  uint64_t sum = t->pointer == __func__;

  t->byte += i;
  t->real = t->real / 2 + i;
  t->vector += (quad){i, 1, 2, 3};
  t->pointer = __func__;
  sum += atomic_fetch_add(&t->added, i);
  sum += atomic_fetch_xor(&t->masked, i * i);
  sum += atomic_exchange(&t->swapped, i);
  sum += atomic_compare_exchange_strong(&t->compared, &expected, i + 2) + expected;
  t->stored = i;
  t->one.words[i % 4] = sum;
  copy_pair(t);
  return sum;
}

int main(void) {
  static struct things private;
  struct things *shared = share(-1, sizeof *shared);
  static volatile size_t bytes = sizeof private;

  for (uint32_t i = 0; i < 20; i++) EXPECT(use(&private, i) == use(shared, i));
  EXPECT(!memcmp(&private, shared, bytes));
}
