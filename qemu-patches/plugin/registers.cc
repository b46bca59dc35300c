// SPDX-License-Identifier: GPL-2.0-or-later
#include "registers.h"

#include <cstring>
#include <map>
#include <string>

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

}  // namespace

std::uint64_t read_register(const char* name) {
  static const auto& handles = *new auto(find_registers());
  static GByteArray* const bytes = g_byte_array_new();
  std::uint64_t value = 0;
  qemu_plugin_read_register(handles.at(name), g_byte_array_set_size(bytes, 0));
  std::memcpy(&value, bytes->data, bytes->len);
  return value;
}

}  // namespace pinfold::plugin
