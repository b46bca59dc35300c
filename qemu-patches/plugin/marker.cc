// SPDX-License-Identifier: GPL-2.0-or-later
#include "marker.h"

#include <pinfold/marker.h>

#include <cstring>
#include <map>

#include "qemu.h"

namespace pinfold::plugin {
namespace {

// All cores are alike, so one core's handles serve for every other.
std::map<std::string, qemu_plugin_register*> find_registers() {
  std::map<std::string, qemu_plugin_register*> handles;
  g_autoptr(GArray) registers = qemu_plugin_get_registers();
  for (unsigned i = 0; i < registers->len; ++i) {
    const auto& descriptor = g_array_index(registers, qemu_plugin_reg_descriptor, i);
    handles[descriptor.name] = descriptor.handle;
  }
  return handles;
}

std::uint64_t read_register(const char* name) {
  static const auto handles = find_registers();
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  std::uint64_t value = 0;
  qemu_plugin_read_register(handles.at(name), bytes);
  std::memcpy(&value, bytes->data, bytes->len);
  return value;
}

}  // namespace

Marker Marker::read(const Registers& from) {
  return {read_register(from[0]), read_register(from[1]), read_register(from[2])};
}

std::optional<std::string> Marker::name() const {
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  if (name_bytes == 0 || name_bytes > PINFOLD_NAME_MAX ||
      !qemu_plugin_read_memory_vaddr(name_address, bytes, name_bytes)) {
    return std::nullopt;
  }
  return std::string(bytes->data, bytes->data + name_bytes);
}

}  // namespace pinfold::plugin
