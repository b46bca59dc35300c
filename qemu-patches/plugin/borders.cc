// SPDX-License-Identifier: GPL-2.0-or-later
#include "borders.h"

#include <algorithm>
#include <fstream>
#include <stdexcept>

namespace pinfold::plugin {

Borders::Borders(const std::string& file) {
  std::ifstream lines(file);
  std::string digits;

  for (Border each; lines >> each.begins >> each.offset >> each.code_offset >> digits; each = {}) {
    for (std::size_t at = 0; at < digits.size(); at += 2) {
      each.code.push_back(std::stoi(digits.substr(at, 2), nullptr, 16));
    }
    borders_.push_back(each);
  }
  if (borders_.empty()) throw std::invalid_argument(file + " has no border");
}

bool Borders::has_offset(std::size_t offset) const {
  return std::ranges::count(borders_, offset, &Border::offset) > 0;
}

std::optional<bool> Borders::begins_at(std::span<const std::uint8_t> page,
                                       std::size_t offset) const {
  for (const Border& each : borders_) {
    if (each.offset == offset &&
        std::ranges::equal(each.code, page.subspan(each.code_offset, each.code.size()))) {
      return each.begins;
    }
  }
  return std::nullopt;
}

}  // namespace pinfold::plugin
