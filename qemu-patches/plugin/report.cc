// SPDX-License-Identifier: GPL-2.0-or-later
#include "report.h"

#include <pinfold/marker.h>

#include <charconv>
#include <cmath>

namespace pinfold::plugin {
namespace {

constexpr const char* kGuestNames[] = PINFOLD_COUNTER_NAMES;
static_assert(std::size(kGuestNames) <= kGuestCounters);

std::string hex(const std::string& bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) {
    digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return digits;
}

template <typename Items, typename Write>
void write_separated(std::ostream& out, const Items& items, Write write) {
  const char* separator = "";
  for (const auto& item : items) {
    out << std::exchange(separator, ", ");
    write(item);
  }
}

// With `is_short`, those that are 0 are left out. A function's share of a cause can be a cycle
// below 0, since each is rounded by itself.
void write_counters(std::ostream& out, const Counters& counters, bool is_short = false) {
  const char* separator = "";
  const auto write = [&](std::string_view name, std::int64_t count) {
    if (count || !is_short)
      out << std::exchange(separator, ", ") << '"' << name << R"(": )" << count;
  };
  out << '{';
  for (const auto& [name, field] : kCounterFields) write(name, counters.*field);
  for (unsigned i = 0; i < std::size(kGuestNames); ++i) write(kGuestNames[i], counters.guest[i]);
  out << '}';
}

void write_number(std::ostream& out, double value) {
  char text[32];
  out.write(text, std::to_chars(text, std::end(text), value).ptr - text);
}

double value_of(const std::string& text) {
  std::uint64_t halves[2];
  std::memcpy(halves, text.data(), sizeof halves);
  constexpr std::uint64_t kLow = 0x0f0f'0f0f'0f0f'0f0f;
  return std::bit_cast<double>((halves[0] & kLow) | (halves[1] & kLow) << 4);
}

}  // namespace

Report::Named* Report::find(const std::string& name) {
  if (const auto known = named_.find(name); known != named_.end()) return &known->second;
  if (named_.size() == kMaxRegions) {
    count_ignored_mark();
    return nullptr;
  }
  named_[name].is_explained = attribution_ && hex(name) == explained_;
  return &named_[name];
}

void Report::begin(Named& named, Cycles now) {
  if (named.is_explained && !named.region.open()) attribution_->start(now);
  named.region.begin(machine_, now);
}

void Report::end(Named& named, Cycles now) {
  const bool was_open = named.region.end(machine_, now);
  named.ended_unopened |= !was_open;
  if (named.is_explained && was_open && !named.region.open()) attribution_->stop(now);
}

void Report::begin(const std::string& name, Cycles now) {
  if (Named* named = find(name)) begin(*named, now);
}

void Report::end(const std::string& name, Cycles now) {
  if (Named* named = find(name)) end(*named, now);
}

void Report::add_number(const std::string& text, bool is_sample) {
  if (text.size() <= PINFOLD_VALUE_BYTES) return count_ignored_mark();
  const double value = value_of(text);
  const std::string name = text.substr(PINFOLD_VALUE_BYTES);
  const bool has_room = number_names_.size() < kMaxNumbers || number_names_.contains(name);
  if (!has_room || !std::isfinite(value)) return count_ignored_mark();
  number_names_.insert(name);

  const auto add = [&](Named& named) {
    if (!named.region.open()) return;
    if (!is_sample) {
      named.metrics[name] = value;
    } else if (++samples_ <= kMaxSamples) {
      named.samples[name].push_back(value);
    }
  };
  add(program_);
  for (auto& [_, named] : named_) add(named);
}

void Report::explain(std::string region, Attribution& attribution, const Functions& functions) {
  program_.is_explained = region.empty();
  explained_ = std::move(region);
  attribution_ = &attribution;
  functions_ = &functions;
}

void Report::write(std::ostream& out, const Named& named) {
  out << R"({"balanced": )" << (!named.region.open() && !named.ended_unopened) << R"(, "cycles": )"
      << named.region.cycles() << R"(, "per_core": [)";
  write_separated(out, named.region.per_core(),
                  [&](const auto& each) { write_counters(out, each); });
  out << R"(], "metrics": {)";
  write_separated(out, named.metrics, [&](const auto& metric) {
    write_number(out << '"' << hex(metric.first) << R"(": )", metric.second);
  });
  out << R"(}, "samples": {)";
  write_separated(out, named.samples, [&](const auto& series) {
    out << '"' << hex(series.first) << R"(": [)";
    write_separated(out, series.second, [&](double value) { write_number(out, value); });
    out << ']';
  });
  out << "}}";
}

void Report::write_explanation(std::ostream& out) const {
  functions_->write(out << R"({"functions": )");
  out << R"(, "nodes": [)";
  write_separated(out, attribution_->nodes(), [&](const Attribution::Node& node) {
    out << '[' << node.parent << ", " << node.function << ", " << node.waited << ", ";
    write_counters(out, node.spent, true);
    out << ']';
  });
  out << "]}";
}

void Report::write(std::ostream& out) const {
  out << std::boolalpha << R"({"miscounted": )" << miscounted_ << R"(, "ignored_marks": )"
      << ignored_marks_ << R"(, "too_many_samples": )" << (samples_ > kMaxSamples);
  write(out << R"(, "program": )", program_);
  out << R"(, "regions": {)";
  write_separated(out, named_, [&](const auto& entry) {
    write(out << '"' << hex(entry.first) << R"(": )", entry.second);
  });
  out << '}';
  if (attribution_) write_explanation(out << R"(, "explanation": )");
  out << "}\n";
}

}  // namespace pinfold::plugin
