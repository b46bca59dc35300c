// SPDX-License-Identifier: GPL-2.0-or-later
#include "marker.h"

#include "qemu.h"
#include "registers.h"

namespace pinfold::plugin {

Marker Marker::read(const Registers& from) {
  return {read_register(from[0]), read_register(from[1]), read_register(from[2])};
}

std::optional<std::string> Marker::name(std::size_t most) const {
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  if (name_bytes == 0 || name_bytes > most ||
      !qemu_plugin_read_memory_vaddr(name_address, bytes, name_bytes)) {
    return std::nullopt;
  }
  return std::string(bytes->data, bytes->data + name_bytes);
}

}  // namespace pinfold::plugin
