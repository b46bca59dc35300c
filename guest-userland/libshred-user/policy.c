// SPDX-License-Identifier: MIT
// Loads a policy's file. A static program cannot use dlopen() for that.
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "settings.h"

static bool read_at(int file, void *into, size_t bytes, off_t offset) {
  return pread(file, into, bytes, offset) == (ssize_t)bytes;
}

static bool load_segment(int file, const ElfW(Phdr) * segment) {
  char *start = (char *)(segment->p_vaddr & -PAGE_BYTES);
  const size_t bytes = segment->p_vaddr % PAGE_BYTES + segment->p_memsz;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  const int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);

  return mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == start &&
         read_at(file, (void *)segment->p_vaddr, segment->p_filesz, segment->p_offset) &&
         !mprotect(start, bytes, access);
}

const struct pf_policy *shred_load_policy(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  ElfW(Ehdr) header;
  ElfW(Phdr) segment;

  if (file < 0) shred_die("SHRED_POLICY: %s: %m", path);
  bool loaded = read_at(file, &header, sizeof header, 0) &&
                !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type == ET_EXEC;
  for (int i = 0; loaded && i < header.e_phnum; i++) {
    loaded = read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) &&
             (segment.p_type != PT_LOAD || load_segment(file, &segment));
  }
  if (!loaded) shred_die("SHRED_POLICY: %s is no policy from `pinfold build`", path);
  close(file);
  return (const struct pf_policy *)header.e_entry;
}
