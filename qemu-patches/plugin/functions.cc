// SPDX-License-Identifier: GPL-2.0-or-later
#include "functions.h"

#include <fstream>
#include <utility>

namespace pinfold::plugin {
namespace {

constexpr std::uint64_t kPageBytes = 1 << kPageShift;
constexpr int kKernel = 0, kNoObject = -1;

}  // namespace

Functions::Functions(const std::string& table) {
  std::ifstream file(table);
  file >> std::hex;
  for (std::string kind; file >> kind;) {
    if (kind == "object") {
      objects_.emplace_back();
    } else if (kind == "section") {
      std::string name;
      std::getline(file >> std::ws, name);
      sections_[name] = objects_.size() - 1;
    } else if (kind == "code") {
      add_code(file);
    } else {
      std::uint64_t start, bytes;
      file >> start >> bytes;
      objects_.back()[start] = start + bytes;
    }
  }
}

// A page that two files have in common goes to the earlier one.
void Functions::add_code(std::istream& line) {
  std::uint64_t offset, address, bytes;
  std::string path;
  std::getline(line >> offset >> address >> bytes >> std::ws, path);

  std::ifstream file(path, std::ios::binary);
  file.seekg(offset & -kPageBytes);
  for (std::uint64_t at = address & -kPageBytes; at < address + bytes; at += kPageBytes) {
    std::string page(kPageBytes, '\0');
    file.read(page.data(), kPageBytes);
    pages_.try_emplace(std::move(page), Place{static_cast<int>(objects_.size()) - 1, at});
  }
}

void Functions::place_section(const std::string& line) {
  const auto space = line.rfind(' ');
  const auto section = sections_.find(line.substr(0, space));
  if (section == sections_.end()) return;
  placed_sections_[std::strtoull(line.c_str() + space, nullptr, 16)] = section->second;
}

Functions::Place Functions::place_of(const Block& block, const Ram& ram) const {
  const std::uint64_t address = raw(block.start);
  if (block.privileged) {
    // A module's start-up code is freed, and a later module may lie over a part of it.
    for (auto after = placed_sections_.upper_bound(address); after != placed_sections_.begin();) {
      const auto [base, object] = *--after;
      const Extents& extents = objects_[object];
      if (!extents.empty() && address - base < extents.rbegin()->second) {
        return {object, address - base, true};
      }
    }
    return {kKernel, address, true};
  }
  const auto* bytes = reinterpret_cast<const char*>(&ram.bytes[block.offset & -kPageBytes]);
  const auto page = pages_.find(std::string(bytes, kPageBytes));
  if (page == pages_.end()) return {kNoObject, address};
  return {page->second.object, page->second.address + address % kPageBytes};
}

void Functions::identify(Block& block, const Ram& ram) {
  Place place = place_of(block, ram);
  std::uint64_t start = place.address - (block.offset - block.entry);
  if (place.object != kNoObject) {
    const Extents& extents = objects_[place.object];
    if (const auto after = extents.upper_bound(place.address); after != extents.begin()) {
      const auto [first, end] = *std::prev(after);
      start = place.address < end ? first : std::max(start, end);
    }
  }
  block.begins_function = place.address == start;
  place.address = start;
  const auto [at, is_new] = numbers_.try_emplace(place, numbered_.size());
  if (is_new) numbered_.push_back(place);
  block.function = at->second;
}

void Functions::write(std::ostream& out) const {
  const char* separator = "";
  out << '[';
  for (const auto& [object, address, privileged] : numbered_) {
    out << std::exchange(separator, ", ") << '[' << object << ", " << address << ", " << privileged
        << ']';
  }
  out << ']';
}

}  // namespace pinfold::plugin
