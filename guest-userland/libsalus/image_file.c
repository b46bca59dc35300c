/* SPDX-License-Identifier: MIT */
/* The kernel shares a compartment's code among processes. A baseline gets that from its file. */
#include "image_file.h"

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
  uintptr_t address;
  size_t bytes;
  /* What was found. */
  const char *path;
  off_t offset;
};

static int look_in(struct dl_phdr_info *object, size_t size, void *context) {
  struct search *search = context;

  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    const uintptr_t within = search->address - object->dlpi_addr - segment->p_vaddr;

    if (segment->p_type != PT_LOAD || within >= segment->p_filesz) continue;
    search->path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    search->offset = segment->p_offset + within;
    return search->bytes <= segment->p_filesz - within;
  }
  return false;
}

bool image_file_map(void *start, const void *image, size_t bytes) {
  struct search search = {.address = (uintptr_t)image, .bytes = bytes};
  const int file = dl_iterate_phdr(look_in, &search) ? open(search.path, O_RDONLY | O_CLOEXEC) : -1;

  if (file < 0) return false;
  const void *mapped = mmap(start, bytes, PROT_READ | PROT_EXEC,
                            MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, search.offset);
  close(file);
  return mapped == start && !memcmp(start, image, bytes);
}
