// SPDX-License-Identifier: MIT
// Counts atomically in one page from under the monitor, while a process outside does the same as
// fast as it can.
#include "expect.h"

#include <mvee.h>
#include <stdatomic.h>
#include <sys/wait.h>

#define PAGE_FILE 9

struct page {
  _Atomic uint64_t added, swapped, token;
  _Atomic uint32_t decremented;
  // The inside's own: its rounds, the sum of its tokens, and how often the outside got in between.
  _Atomic uint64_t rounds, tokens, overtaken;
};

static void count_by_swapping(struct page *page) {
  uint64_t seen = page->swapped;

  while (!atomic_compare_exchange_strong(&page->swapped, &seen, seen + 1)) continue;
}

// Every token that is put in is taken out once, so the sums match.
static uint64_t count(struct page *page, uint64_t token, uint64_t *balance) {
  *balance += atomic_exchange(&page->token, token) - token;
  page->decremented--;
  return page->added++;
}

static int count_inside(uint64_t rounds) {
  struct page *page = share(PAGE_FILE, sizeof *page);
  uint64_t balance = 0, overtaken = 0;

  for (uint64_t i = 0, last = 0, now; i < rounds; i++, last = now) {
    overtaken += (now = count(page, i << 32, &balance)) > last + 1;
    page->rounds++;
    count_by_swapping(page);
  }
  page->tokens = balance, page->overtaken = overtaken;
  return 0;
}

int main(int argc, char **argv) {
  const uint64_t inside = atoi(argv[1]);
  uint64_t outside = 0, swaps = 0, balance = 0;
  int status;

  if (argc > 2) return count_inside(inside);
  EXPECT(dup2(memfd_create("page", 0), PAGE_FILE) == PAGE_FILE && !ftruncate(PAGE_FILE, 4096));
  struct page *page = share(PAGE_FILE, sizeof *page);

  if (!fork()) EXPECT(!mvee_exec((char *[]){argv[0], argv[1], "inside", NULL}));
  while (!waitpid(-1, &status, WNOHANG)) {
    for (int i = 0; i < 200; i++) count(page, ++outside, &balance);
    // A loop around compare-and-swap needs a pause to succeed, so these are rationed.
    if (swaps < 8 * page->rounds) count_by_swapping(page), swaps++;
    if (!page->rounds) usleep(1000);
  }
  EXPECT(status == 0);
  printf("inside %lu outside %lu overtaken %lu\n", inside, outside, page->overtaken);
  EXPECT(page->added == inside + outside && page->decremented == (uint32_t)-page->added);
  EXPECT(page->swapped == inside + swaps && balance + page->tokens + page->token == 0);
}
