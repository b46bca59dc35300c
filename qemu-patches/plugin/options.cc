// SPDX-License-Identifier: GPL-2.0-or-later
#include "options.h"

#include <map>
#include <stdexcept>

namespace pinfold::plugin {

Options Options::parse(std::span<char*> arguments) {
  std::map<std::string, std::string> given;
  for (const std::string argument : arguments) {
    const auto equals = argument.find('=');
    given[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  auto take = [&](const std::string& name) {
    auto node = given.extract(name);
    if (!node) throw std::invalid_argument("the option " + name + " is missing");
    return node.mapped();
  };

  Options options;
  options.report = take("report");
  if (given.contains("leaks")) {
    options.leaks = take("leaks");
    options.symbols = take("symbols");
    options.hunts = take("hunts") == "1";
  }
  if (given.contains("trace")) options.trace = take("trace");
  options.seed = std::stoull(take("seed"));
  options.quantum_cycles = std::stoul(take("quantum"));
  std::map<std::string, std::uint64_t> constants;
  for (const auto& [name, value] : given) constants[name] = std::stoull(value);
  options.profile = Profile::from(std::move(constants));
  return options;
}

}  // namespace pinfold::plugin
