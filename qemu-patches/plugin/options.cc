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

  auto take_if_given = [&](const std::string& name) {
    return given.contains(name) ? take(name) : "";
  };

  Options options;
  options.report = take("report");
  options.settings = take("settings");
  options.leaks = take_if_given("leaks");
  options.symbols = take_if_given("symbols");
  options.functions = take_if_given("functions");
  options.explain = take_if_given("explain");
  options.trace = take_if_given("trace");
  options.borders = take_if_given("borders");
  options.hunts = take_if_given("hunts") == "1";
  options.copies = take_if_given("copies") == "1";
  options.quantum_cycles = std::stoul(take("quantum"));
  std::map<std::string, std::uint64_t> constants;
  for (const auto& [name, value] : given) constants[name] = std::stoull(value);
  options.profile = Profile::from(std::move(constants));
  return options;
}

}  // namespace pinfold::plugin
