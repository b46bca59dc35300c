// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinfold::plugin {

// The places in a program without marks at which a region begins or ends. The loader chooses their
// addresses, so each is known by its offset in a page, and by the rest of the code in that page.
class Borders {
 public:
  // Each line has 1 for a beginning or 0 for an end, the place's offset, the offset at which the
  // code starts, and that code in hexadecimal. Throws std::invalid_argument.
  explicit Borders(const std::string& file);

  bool has_offset(std::size_t offset) const;
  // Whether the region begins there, or nothing if it is no border.
  std::optional<bool> begins_at(std::span<const std::uint8_t> page, std::size_t offset) const;

 private:
  struct Border {
    bool begins;
    std::size_t offset, code_offset;
    std::vector<std::uint8_t> code;
  };

  std::vector<Border> borders_;
};

}  // namespace pinfold::plugin
