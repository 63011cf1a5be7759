#include "common/options.h"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>

namespace teecost {

Options::Options(const std::vector<std::string>& words, const std::set<std::string>& valued,
                 const std::set<std::string>& flags) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      command_.assign(word + 1, words.end());
      return;
    }
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    if (flags.contains(name)) {
      if (equals != std::string::npos) throw UsageError(name + " takes no value.");
      values_[name] = std::string();
    } else if (!valued.contains(name)) {
      std::string known;
      for (const auto& names : {valued, flags}) {
        for (const auto& option : names) known.append(" ").append(option);
      }
      throw UsageError("unknown option '" + name + "'. The options are:" + known);
    } else if (equals != std::string::npos) {
      values_[name] = word->substr(equals + 1);
    } else if (++word != words.end()) {
      values_[name] = *word;
    } else {
      throw UsageError(name + " needs a value.");
    }
  }
}

std::string Options::Text(const std::string& name, const std::string& fallback) const {
  return Has(name) ? values_.at(name) : fallback;
}

uint64_t Options::Number(const std::string& name, uint64_t fallback, uint64_t min,
                         uint64_t max) const {
  if (!Has(name)) return fallback;
  const std::string& text = values_.at(name);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < min || value > max) {
    throw UsageError(name + " is '" + text + "'. Give a whole number from " + std::to_string(min) +
                     " to " + std::to_string(max) + ", in plain digits.");
  }
  return value;
}

std::string Options::Choice(const std::string& name,
                            const std::vector<std::string>& choices) const {
  const std::string text = Text(name, choices.front());
  std::string known;
  for (const auto& choice : choices) {
    if (choice == text) return text;
    known.append(known.empty() ? "" : &choice == &choices.back() ? " or " : ", ").append(choice);
  }
  throw UsageError(name + " is '" + text + "'. Use " + known + ".");
}

void Exec(const std::vector<std::string>& command) {
  std::vector<char*> argv;
  for (const auto& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  std::fprintf(stderr, "cannot run %s: %s\n", argv[0], std::strerror(errno));
  _exit(127);
}

}  // namespace teecost
