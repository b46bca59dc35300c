// SPDX-License-Identifier: MIT
#include "runtime.h"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "interpose.h"
#include "request.h"
#include "spans.h"

static int add_tls(struct dl_phdr_info *object, size_t size, void *total) {
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    if (segment->p_type == PT_TLS) *(size_t *)total += segment->p_memsz + segment->p_align;
  }
  return 0;
}

size_t runtime_tls_bytes(void) {
  size_t total = 0;

  dl_iterate_phdr(add_tls, &total);
  return total;
}

#ifdef SMV_PRELOAD

struct code_range runtime_code[2];
// The loader keeps its tables in memory that nothing tells from the program's.
const bool runtime_can_open = false;

__attribute__((constructor(101))) static void find_runtime(void) {
  void *inside[] = {LIBCS(getpid), (void *)getauxval(AT_BASE)};
  struct dl_find_object object;

  for (int i = 0; i < 2; i++) {
    if (_dl_find_object(inside[i], &object)) continue;
    runtime_code[i].start = (uintptr_t)object.dlfo_map_start;
    runtime_code[i].bytes = (uintptr_t)object.dlfo_map_end - runtime_code[i].start;
  }
}

int runtime_open(void) { return smv_fail(ENOTSUP); }

#else

// The linker lays out each section in the order of its inputs: the program, then border.S, then
// the rest of this library and libc.
extern char smv_text_border[], smv_data_border[], smv_bss_border[];
extern char __etext[], __data_start[], __bss_start[], _end[];

struct code_range runtime_code[2] = {{(uintptr_t)smv_text_border, UINTPTR_MAX / 4}};
const bool runtime_can_open = true;

// The main thread's control block ends at the break. Keep its heap out of those pages.
__attribute__((constructor(101))) static void skip_a_page(void) { (void)!sbrk(2 * PAGE); }

static int open_pages(const void *start, const void *end) {
  uintptr_t first = (uintptr_t)start & -PAGE;

  return smv_request(SMV_OPEN, first, roundup((uintptr_t)end, PAGE) - first, 0);
}

int runtime_open(void) {
  // Threads link their control blocks to their neighbours'.
  const char *control_block = (char *)pthread_self();

  return open_pages(__etext, __data_start) ?: open_pages(smv_data_border, __bss_start) ?:
         open_pages(smv_bss_border, _end) ?: open_pages(control_block, control_block + PAGE) ?:
         spans_open();
}

// pthread_exit() unwinds, and the start-up code would have that depend on the program's own bss.
void __real___register_frame_info(const void *frames, void *object) __attribute__((weak));
PUBLIC void __wrap___register_frame_info(const void *frames, void *object) {
  static void *replacement[16];
  static bool taken;

  if (__real___register_frame_info)
    __real___register_frame_info(frames, taken ? object : replacement);
  taken = true;
}

#endif
