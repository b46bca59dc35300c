// SPDX-License-Identifier: MIT
// dladdr() knows only exported functions, and none of a static program. This reads the file.
#include "function_names.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

// Every view may read a private mapping of a file that no one can write to.
static const char *map_file(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);

  if (file < 0) return NULL;
  const char *contents = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return contents == MAP_FAILED ? NULL : contents;
}

static const char *function_in(const char *file, uintptr_t address) {
  const ElfW(Ehdr) *header = (const void *)file;
  const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

  for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);

    if (table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) continue;
    for (const ElfW(Sym) *each = symbols; each < symbols + table->sh_size / sizeof *each; each++) {
      // On ARM, the lowest bit stands for Thumb.
      const uintptr_t start = each->st_value & (header->e_machine == EM_ARM ? -2UL : -1UL);

      if (ELF32_ST_TYPE(each->st_info) == STT_FUNC && address - start < each->st_size) {
        return file + sections[table->sh_link].sh_offset + each->st_name;
      }
    }
  }
  return "?";
}

static int look_in(struct dl_phdr_info *object, size_t size, void *context) {
  struct function_name *found = context;
  const uintptr_t address = found->address - object->dlpi_addr;
  const bool is_program = !*object->dlpi_name;

  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

    if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_memsz) continue;
    const char *file = map_file(is_program ? "/proc/self/exe" : object->dlpi_name);

    found->function = file ? function_in(file, address) : "?";
    // The program's name is on the main thread's stack, which this view may not reach.
    found->file = is_program ? "program" : object->dlpi_name;
    found->address = address;
    return true;
  }
  return false;
}

struct function_name function_name_at(uintptr_t code) {
  struct function_name found = {"?", "?", code};

  dl_iterate_phdr(look_in, &found);
  return found;
}
