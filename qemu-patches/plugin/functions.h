// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <unordered_map>
#include <vector>

#include "hw/block.h"

namespace pinfold::plugin {

// Finds the function that holds a block, with no help from the guest's kernel. A page of user code
// is known by its bytes, wherever it is mapped. The table has a line for each of these:
//
//   object                       begins the next file or section. The first is the kernel.
//   section FILE NAME            it is this section of a module, and its addresses start at 0
//   code OFFSET ADDRESS BYTES PATH    a part of the file that is code, and where it was linked
//   function ADDRESS BYTES
//
// Numbers are in hexadecimal.
class Functions {
 public:
  explicit Functions(const std::string& table);

  // Takes "FILE NAME ADDRESS", from init.
  void place_section(const std::string& line);
  // Gives the block its function's number. Where there is no symbol, the function is Placement's.
  void identify(Block& block, const Ram& ram);
  // As a JSON list, by number: its object or -1, its address there, and whether it is the kernel's.
  void write(std::ostream& out) const;

 private:
  struct Place {
    int object;
    std::uint64_t address;
    bool privileged = false;

    auto operator<=>(const Place&) const = default;
  };
  // Each function's end, by its start.
  using Extents = std::map<std::uint64_t, std::uint64_t>;

  void add_code(std::istream& line);
  Place place_of(const Block& block, const Ram& ram) const;

  std::vector<Extents> objects_;
  std::unordered_map<std::string, Place> pages_;
  // The objects that are modules' sections: by name, and by address once they have one.
  std::map<std::string, int> sections_;
  std::map<std::uint64_t, int> placed_sections_;
  std::map<Place, std::uint32_t> numbers_;
  std::vector<Place> numbered_;
};

}  // namespace pinfold::plugin
