// SPDX-License-Identifier: MIT
#include "replay/rows.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstring>

#include "replay/clean_row.h"
#include "replay/refusal.h"

namespace pinfold::replay {
namespace {

constexpr size_t kBufferBytes = 4 * Rows::kMaxRowBytes;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool ends_row(char c) { return c == '\n' || c == '\r'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// But not a spreadsheet's error, such as #N/A or #REF!.
bool is_comment(std::string_view text) {
  const bool error = text == "#N/A" || text.ends_with('!') || text.ends_with('?');
  return text.starts_with('#') && (!error || text.find(' ') != text.npos);
}

// As a spreadsheet writes a whole number. Three zeros may be thousands, and are refused.
bool is_zero_fraction(std::string_view text) {
  return text == ".0" || text == ".00" || text == ",0" || text == ",00";
}

// A name stands for the same number wherever it occurs: its FNV-1a hash.
int number_for(std::string_view name) {
  uint32_t hash = 2166136261;
  for (const unsigned char letter : name) hash = (hash ^ letter) * 16777619;
  return int(hash >> 1);
}

}  // namespace

Rows::Rows(std::istream& in, Layout layout)
    : in_(in),
      layout_(std::move(layout)),
      buffer_(kBufferBytes + clean_row::kReach),
      at_(buffer_.data()),
      end_(at_),
      line_(layout_.lines_before),
      depth_(layout_.region.empty()) {}

void Rows::refill() {
  const size_t kept = end_ - at_;
  at_ = static_cast<char*>(std::memmove(buffer_.data(), at_, kept));
  in_.read(at_ + kept, kBufferBytes - kept);
  if (in_.bad()) throw Refusal(line_ + 1, "the file could not be read");
  end_ = at_ + kept + in_.gcount();
  *end_ = '\n';
}

bool Rows::next(Row& row) {
  for (;;) {
    if (end_ - at_ <= kMaxRowBytes && !in_.eof()) refill();
    if (at_ >= end_) return false;

    const char* start = at_;
    row.line = ++line_;
    at_ += clean_row::parse(at_, layout_, row);
    const bool has_values = at_ != start || parse_any(row);
    if (at_ - start >= kMaxRowBytes) {
      throw Refusal(row.line, "is longer than the limit of 64 KiB, or has an unclosed quote");
    }
    at_ += at_[0] == '\r' && at_[1] == '\n' ? 2 : 1;
    if (has_values) return true;
  }
}

[[gnu::noinline]] bool Rows::parse_any(Row& row) {
  bool any = false;

  row.values.fill(kEmpty);
  for (size_t index = 0;; ++index, ++at_) {
    const std::string_view text = field();
    if (!index && is_comment(text)) {
      while (!ends_row(*at_)) ++at_;
      if (!layout_.region.empty()) note_mark({text.data(), at_});
      return false;
    }
    if (!text.empty()) {
      any = true;
      if (index >= layout_.columns.size())
        throw Refusal(row.line, "has more fields than the header");
      const Column column = layout_.columns[index];
      if (column != kIgnored) row.values[column] = value(column, text);
    }
    if (ends_row(*at_)) return any;
  }
}

void Rows::note_mark(std::string_view comment) {
  const std::string mark = "# region=" + layout_.region;
  if (comment.starts_with(mark + " begin")) ++depth_;
  if (comment.starts_with(mark + " end") && depth_) --depth_;
}

// Without its quotes and blanks. Stops at the delimiter or at the end of the row.
std::string_view Rows::field() {
  const auto ends_field = [&](char c) {
    return ends_row(c) || c == layout_.delimiter || (layout_.delimiter == ' ' && is_blank(c));
  };
  while (*at_ == ' ' || (*at_ == '\t' && layout_.delimiter != '\t')) ++at_;

  const char* start = at_;
  if (*at_ == '"') {
    const uint64_t first_line = line_;
    // Two quotes in a row stand for one.
    while (*++at_ != '"' || *++at_ == '"') {
      if (at_ >= end_) throw Refusal(first_line, "has an unclosed quote");
      line_ += *at_ == '\n' || (*at_ == '\r' && at_[1] != '\n');
    }
  }
  while (!ends_field(*at_)) ++at_;

  std::string_view text = trimmed({start, at_});
  const bool quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
  return quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

int Rows::value(Column column, std::string_view text) const {
  std::string expected;
  if (column == kNow) {
    uint64_t time = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, time);
    if (error == std::errc() && (rest == end || is_zero_fraction({rest, end}))) return int(time);
    expected = "a whole number of nanoseconds";
  } else if (column < kEvent) {
    int number = kEmpty;
    const char* end = text.data() + text.size();
    const char* rest = std::from_chars(text.data(), end, number).ptr;
    if (number >= 0 && (rest == end || is_zero_fraction({rest, end}))) return number;
    if (column == kThread || column == kHint) return number_for(text);
    expected = "a whole number from 0 to " + std::to_string(INT_MAX);
  } else {
    std::string lower(text);
    for (char& c : lower) c = char(std::tolower(static_cast<unsigned char>(c)));
    const auto words = words_of(column);
    if (const auto found = std::ranges::find(words, lower); found != words.end())
      return int(found - words.begin());
    for (const auto word : words) (expected += expected.empty() ? "one of " : ", ") += word;
  }
  std::string shown(text.substr(0, 40));
  std::ranges::replace(shown, '\0', '?');
  throw Refusal(
      line_, std::string(kColumnNames[column]) + " must be " + expected + ", not '" + shown + "'");
}

}  // namespace pinfold::replay
