/* SPDX-License-Identifier: MIT */
/* The kernel's requests. This works inside a compartment and outside. */
#include <errno.h>
#include <string.h>

#include "request.h"

int salus_init(void) { return request(SALUS_INIT, NULL, NULL); }

long salus_create(struct salus_layout *layout, const void *contents) {
  return request(SALUS_CREATE, layout, contents);
}

long salus_load(const struct salus_image *image, struct salus_layout *layout) {
  *layout = (struct salus_layout){.shape = image->shape};
  return salus_create(layout, image);
}

long salus_clone(const struct salus_layout *original, struct salus_layout *layout) {
  const void *const contents = (const void *)original->start;
  const long id = original->id;

  if (salus_layout(contents, NULL) != id) return -ESRCH;
  *layout = (struct salus_layout){.shape = original->shape};
  const long clone = salus_create(layout, contents);
  /* No id is given twice, so if it is still there, nothing has taken its place meanwhile. */
  return salus_layout(contents, NULL) == id ? clone : -ESRCH;
}

long salus_layout(const void *address, struct salus_layout *layout) {
  return request(SALUS_LAYOUT, address, layout);
}

long salus_caller(struct salus_layout *layout) { return request(SALUS_CALLER, layout, NULL); }

int salus_note(struct salus_note *note) { return request(SALUS_NOTE, note, NULL); }

long salus_call(const struct salus_layout *callee, unsigned entry, void *argument,
                const struct salus_note *note) {
  if (entry >= SALUS_MAX_ENTRIES || entry >= callee->shape.entry_count) return -EPERM;
  return request_in_full(SALUS_CALL, (long)salus_entry(callee, entry), (long)argument, callee->id,
                         (long)note);
}

int salus_return(const void *address, long result) {
  return request(SALUS_RETURN, address, (void *)result);
}

int salus_destroy(long result) { return request(SALUS_DESTROY, (void *)result, NULL); }

static int collect(struct salus_syscalls *set, const unsigned *numbers, size_t count) {
  memset(set, 0, sizeof *set);
  for (size_t i = 0; i < count; i++) {
    int bit = salus_syscall_bit(numbers[i]);

    if (bit < 0) return -EINVAL;
    set->words[bit / 32] |= 1u << bit % 32;
  }
  return 0;
}

int salus_syscall_disable(unsigned number) {
  struct salus_syscalls set;

  return collect(&set, &number, 1) ?: request(SALUS_DISABLE, &set, NULL);
}

int salus_syscalls_keep(const unsigned *numbers, size_t count) {
  struct salus_syscalls set;
  int error = collect(&set, numbers, count);

  for (size_t i = 0; i < SALUS_SYSCALL_BITS / 32; i++) set.words[i] = ~set.words[i];
  return error ?: request(SALUS_DISABLE, &set, NULL);
}
