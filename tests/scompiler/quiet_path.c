// SPDX-License-Identifier: MIT
// push() makes calls on its rare paths only: to grow the stack, and to check a copy.
#include <shred.h>
#include <string.h>

struct stack {
  unsigned *items, depth, size, next, failures;
};

__attribute__((noinline)) void push(struct stack *stack) {
  if (stack->failures) {
    stack->failures++;
    return;
  }
  unsigned item = stack->next;
  if (stack->depth == stack->size) {
    unsigned *larger = spool_alloc((2 * stack->size + 8) * sizeof *larger);
    if (!larger) {
      stack->failures++;
      return;
    }
    if (stack->depth) memcpy(larger, stack->items, stack->depth * sizeof *larger);
    spool_free(stack->items);
    stack->items = larger;
    stack->size = 2 * stack->size + 8;
  }
  stack->items[stack->depth++] = item;
}

int main(void) {
  shred_enter(1);
  push(spool_alloc(sizeof(struct stack)));
  shred_exit();
}
