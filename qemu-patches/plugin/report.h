// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <map>
#include <ostream>
#include <set>
#include <string>

#include "functions.h"
#include "hw/attribution.h"
#include "hw/region.h"

namespace pinfold::plugin {

// The regions that a guest marked, and what was wrong with its marks.
class Report {
 public:
  // A guest that makes up names in a loop must not exhaust the host.
  static constexpr unsigned kMaxRegions = 1024, kMaxNumbers = 256;
  static constexpr std::size_t kMaxSamples = 10'000'000;

  explicit Report(const Machine& machine) : machine_(machine) {}

  void begin(const std::string& name, Cycles now);
  void end(const std::string& name, Cycles now);
  void begin_program(Cycles now) { begin(program_, now); }
  void end_program(Cycles now) { end(program_, now); }
  // `text` is as <pinfold/region.h> makes it.
  void add_number(const std::string& text, bool is_sample);
  // The attribution will count while this region is open. Its name is in hexadecimal, and is empty
  // for the whole program.
  void explain(std::string region, Attribution& attribution, const Functions& functions);
  void count_ignored_mark() { ++ignored_marks_; }
  void set_miscounted() { miscounted_ = true; }

  // As JSON. Names are the guest's bytes, so they are given in hexadecimal.
  void write(std::ostream& out) const;

 private:
  struct Named {
    Region region;
    bool ended_unopened = false;
    bool is_explained = false;
    std::map<std::string, double> metrics;
    std::map<std::string, std::vector<double>> samples;
  };

  Named* find(const std::string& name);
  void begin(Named& named, Cycles now);
  void end(Named& named, Cycles now);
  static void write(std::ostream& out, const Named& named);
  void write_explanation(std::ostream& out) const;

  const Machine& machine_;
  Named program_;
  std::map<std::string, Named> named_;
  std::uint64_t ignored_marks_ = 0;
  bool miscounted_ = false;
  std::set<std::string> number_names_;
  std::size_t samples_ = 0;
  std::string explained_;
  Attribution* attribution_ = nullptr;
  const Functions* functions_ = nullptr;
};

}  // namespace pinfold::plugin
