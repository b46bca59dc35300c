// SPDX-License-Identifier: MIT
// The harness's way in: NAME=VALUE arguments, which it has checked, and JSON on standard output.
#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>

#include "replay/replay.h"

namespace pinfold::replay {
namespace {

constexpr int kBadInput = 2;

struct Options {
  std::string trace;
  uint64_t offset = 0;
  Layout layout;
  Machine machine;
  std::vector<Entrant> entrants;
};

template <typename Object>
const Object* load(const std::string& path, const char* name) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  void* object = library ? dlsym(library, name) : nullptr;
  if (!object) throw std::runtime_error(dlerror());
  return static_cast<const Object*>(object);
}

Column column_named(const std::string& name) {
  return Column(std::ranges::find(kColumnNames, name) - kColumnNames.begin());
}

// "column" and "policy" add one more. Those that follow "policy" here are of the last policy.
Options parse(std::span<char*> arguments) {
  Options o;
  std::string text;
  const auto number = [&] { return std::stoull(text); };
  const std::map<std::string, std::function<void()>> setters = {
      {"trace", [&] { o.trace = text; }},
      {"offset", [&] { o.offset = number(); }},
      {"lines_before", [&] { o.layout.lines_before = number(); }},
      {"delimiter", [&] { o.layout.delimiter = text.at(0); }},
      {"column", [&] { o.layout.columns.push_back(column_named(text)); }},
      {"region", [&] { o.layout.region = text; }},
      {"domains", [&] { o.machine.domains = number(); }},
      {"force_domains", [&] { o.machine.force_domains = number(); }},
      {"address_spaces", [&] { o.machine.address_spaces = number(); }},
      {"cores", [&] { o.machine.cores = number(); }},
      {"keys", [&] { o.machine.keys = number(); }},
      {"flush_interrupts", [&] { o.machine.flush_interrupts = number(); }},
      {"seed", [&] { o.machine.seed = number(); }},
      {"flush", [&] { o.machine.flush = pf_flush(number()); }},
      {"open", [&] { o.machine.open = pf_open(number()); }},
      {"policy", [&] { o.entrants.push_back({text}); }},
      {"library", [&] { o.entrants.back().policy = load<pf_policy>(text, "pf_chosen_policy"); }},
      {"metered",
       [&] {
         o.entrants.back().metered = load<pf_policy>(text, "pf_chosen_policy");
         o.entrants.back().blocks = load<uint64_t>(text, "pf_blocks");
       }},
      {"rate", [&] { o.entrants.back().eviction_rate = number(); }},
      {"recorded", [&] { o.entrants.back().recorded = number(); }},
  };
  for (const std::string argument : arguments) {
    const size_t equals = argument.find('=');
    text = argument.substr(equals + 1);
    setters.at(argument.substr(0, equals))();
  }
  // Times are long, and slow to read.
  if (std::ranges::none_of(o.entrants, [](const Entrant& each) { return each.policy->timed; })) {
    std::ranges::replace(o.layout.columns, kNow, kIgnored);
  }
  return o;
}

// The parent's rusage would count its own pages too, from before the exec.
uint64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  uint64_t kib = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kib;
  return kib * 1024;
}

void print(const Replayed& replayed) {
  std::cout << R"({"events": )" << replayed.events << R"(, "cores": )" << replayed.cores
            << R"(, "peak_bytes": )" << peak_bytes() << R"(, "outcomes": [)";
  for (const Outcome& outcome : replayed.outcomes) {
    std::cout << (&outcome == replayed.outcomes.data() ? "{" : ", {");
#define PINFOLD_PRINT(name) std::cout << "\"" #name "\": " << outcome.tally.name << ", ";
    PINFOLD_TALLIES(PINFOLD_PRINT)
#undef PINFOLD_PRINT
    std::cout << R"("agreed": )" << outcome.agreed << R"(, "differs_at": )" << outcome.differs_at
              << "}";
  }
  std::cout << "]}\n";
}

}  // namespace
}  // namespace pinfold::replay

int main(int argc, char** argv) try {
  using namespace pinfold::replay;
  const Options options = parse({argv + 1, argv + argc});
  std::ifstream in(options.trace, std::ios::binary);

  if (!in.seekg(options.offset)) throw std::runtime_error("the file could not be read");
  print(replay(in, options.layout, options.machine, options.entrants));
} catch (const std::runtime_error& error) {
  std::cerr << error.what() << '\n';
  return pinfold::replay::kBadInput;
}
