#include "cli/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cmath>
#include <concepts>
#include <filesystem>
#include <map>

#include "base/ascii.h"
#include "base/decimal.h"
#include "base/error.h"
#include "cli/commands.h"

extern char** environ;

namespace suri::cli {
namespace {

template <std::integral Number>
void assign(Number& target, const std::string& text, const std::string& flag) {
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, target);
  if (status == std::errc::result_out_of_range)
    throw ArgumentError("{}: {} is out of range", flag, quote(text));
  if (status != std::errc{} || stop != end)
    throw ArgumentError("{}: {} is not a whole number", flag, quote(text));
}

void assign(float& target, const std::string& text, const std::string& flag) {
  const std::optional<float> number = parse_float(text);
  if (!number && parse_decimal(text)) throw ArgumentError("{}: {} is out of range", flag, quote(text));
  if (!number || !std::isfinite(*number)) throw ArgumentError("{}: {} is not a number", flag, quote(text));
  target = *number;
}

void assign(std::string& target, const std::string& text, const std::string& /*flag*/) { target = text; }

template <class T>
void assign(std::optional<T>& target, const std::string& text, const std::string& flag) {
  assign(target.emplace(), text, flag);
}

void assign(std::vector<std::string>& target, const std::string& text, const std::string& /*flag*/) {
  target.push_back(text);
}

void assign(std::vector<int>& target, const std::string& text, const std::string& flag) {
  for (const std::string& item : CLI::detail::split(text, ',')) assign(target.emplace_back(), item, flag);
}

// No argument can hold it.
constexpr char kBeforeNumber = '\0';

bool starts_as_number(std::string_view word) {
  const size_t digit = word.find_first_not_of("-.");
  return digit != word.npos && word[digit] >= '0' && word[digit] <= '9';
}

std::string flag_of_variable(const std::string& name) {
  return "--" + CLI::detail::find_and_replace(CLI::detail::to_lower(name), "_", "-");
}

struct Positional {
  std::string name;
  std::string help;
  std::string* word = nullptr;
  std::vector<std::string>* list = nullptr;
  bool given = false;
};

constexpr size_t kHelpColumn = 42;

// Shows each flag with all of its spellings, which are kept as its type name.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter(const std::vector<Positional>& positionals, std::string_view example)
      : positionals_(positionals), example_(example) {}

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    std::string words;
    for (const Positional& positional : positionals_) words += " " + positional.name;
    return fmt::format("Usage: {0}{1} [OPTIONS]\nExample: {0}{2}{3}\n", name, words,
                       example_.empty() ? "" : " ", example_);
  }
  std::string make_positionals(const CLI::App* /*app*/) const override {
    std::string text = positionals_.empty() ? "" : "\nArguments:\n";
    for (const Positional& positional : positionals_)
      text += fmt::format("  {:{}}{}\n", positional.name, kHelpColumn - 2, positional.help);
    return text;
  }
  // The completions read these lines, so they must not change with CLI11's version.
  std::string make_option(const CLI::Option* option, bool /*positional*/) const override {
    const std::string names = "  " + option->get_type_name();
    const bool is_long = names.size() >= kHelpColumn;
    return fmt::format("{}{:{}}{}\n", is_long ? names + '\n' : "", is_long ? "" : names, kHelpColumn,
                       option->get_description());
  }

 private:
  const std::vector<Positional>& positionals_;
  std::string_view example_;
};

}  // namespace

std::vector<std::string> split_list(std::string_view list, char separator) {
  std::vector<std::string> items;
  for (const std::string& item : split_at(list, {&separator, 1})) {
    if (const std::string_view kept = trim(item); !kept.empty()) items.emplace_back(kept);
  }
  return items;
}

std::vector<std::string> split_paths(const std::string& value) {
  std::error_code unreadable;
  if (value.empty() || std::filesystem::exists(value, unreadable)) return {value};
  return CLI::detail::split(value, ',');
}

std::optional<float> parse_float(std::string_view text) {
  const std::optional<double> number = parse_decimal(text);
  if (!number) return std::nullopt;
  const auto rounded = static_cast<float>(*number);
  const bool is_lost = std::isinf(rounded) ? starts_as_number(text) : rounded == 0 && *number != 0;
  return is_lost ? std::nullopt : std::optional(rounded);
}

float parse_number(const std::string& text, const std::string& flag) {
  float number = 0;
  assign(number, text, flag);
  return number;
}

struct Flags::Parser {
  struct Spelling {
    std::string long_name;
    bool takes_value;
    std::optional<std::string> implied;
    bool may_take_number = false;
  };

  std::vector<Positional> positionals;
  CLI::App app;
  std::string section = "Options";
  void (*action)() = nullptr;
  std::map<std::string, Spelling> spellings;
  std::map<std::string, std::pair<std::string, std::string>> variables;  // by name: the flag and the value

  // CLI11 is told only the last name, which is a long one.
  std::string learn(const std::string& names, bool takes_value) {
    const std::vector<std::string> list = CLI::detail::split(names, ',');
    for (const std::string& name : list) spellings[name] = {list.back(), takes_value};
    return list.back();
  }

  void describe(CLI::Option* option, const std::string& names, const std::string& hint) const {
    option->type_name(CLI::detail::find_and_replace(names, ",", ", ") + " " + hint)->group(section);
  }

  void take_positional(const std::string& word) {
    for (Positional& positional : positionals) {
      if (positional.given && positional.list == nullptr) continue;
      if (word.empty()) throw ArgumentError("{} is empty", positional.name);
      (positional.list ? positional.list->emplace_back() : *positional.word) = word;
      positional.given = true;
      return;
    }
    throw ArgumentError("unknown argument {}; see '{} --help'", quote(word), app.get_name());
  }

  // A flag's value is the next word whatever it looks like, so that a prompt may start with a dash.
  // It is passed behind a mark, since CLI11 gives a meaning to some values, such as "" and "[a,b]".
  std::vector<std::string> respell(const std::vector<std::string>& arguments) {
    std::vector<std::string> words;
    bool flags_ended = false;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string& word = arguments[i];
      if (flags_ended || !word.starts_with('-')) {
        take_positional(word);
        continue;
      }
      flags_ended = word == "--" && !positionals.empty();
      if (flags_ended) continue;
      const size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
      const auto found = spellings.find(CLI::detail::find_and_replace(word.substr(0, equals), "_", "-"));
      if (found == spellings.end())
        throw ArgumentError("unknown flag {}; see '{} --help'", quote(word), app.get_name());
      words.push_back(found->second.long_name);
      if (!found->second.takes_value) {
        if (equals != std::string::npos) throw ArgumentError("{} takes no value", found->first);
      } else if (equals != std::string::npos) {
        words.push_back("=" + word.substr(equals + 1));
      } else if (found->second.implied && (i + 1 == arguments.size() || arguments[i + 1].starts_with('-'))) {
        words.push_back("=" + *found->second.implied);
      } else if (++i < arguments.size()) {
        words.push_back("=" + arguments[i]);
      } else {
        throw ArgumentError("{} needs a value", word);
      }
      if (found->second.may_take_number && i + 1 < arguments.size() && starts_as_number(arguments[i + 1]))
        words.back() += kBeforeNumber + arguments[++i];
    }
    return words;
  }

  // They come first, so that a flag on the command line has the last word on a switch.
  std::vector<std::string> words_of_variables(const std::vector<std::string>& given) const {
    std::vector<std::string> words;
    for (const auto& [name, setting] : variables) {
      auto [flag, value] = setting;
      // Container files leave variables empty. For a key, that is more likely a slip.
      if (value.empty() && name.find("KEY") == std::string::npos) continue;
      if (!spellings.contains(flag))
        throw ArgumentError("the variable {} stands for no flag of '{}'", name, app.get_name());
      const Spelling& spelling = spellings.at(flag);
      if (std::ranges::count(given, spelling.long_name) > 0) continue;
      const auto is_among = [&text = value](std::string_view list) {
        return list.find(' ' + CLI::detail::to_lower(text) + ' ') != list.npos;
      };
      if (spelling.takes_value) {
        words.insert(words.end(), {spelling.long_name, "=" + value});
      } else if (is_among(" 1 true on enabled ")) {
        words.push_back(spelling.long_name);
      } else if (!is_among(" 0 false off disabled ")) {
        throw ArgumentError("the variable {} must be 1 or 0, not {}", name, quote(value));
      } else if (spellings.contains(flag.insert(2, "no-"))) {
        words.push_back(spellings.at(flag).long_name);
      }
    }
    return words;
  }
};

Flags::Flags(const std::string& command, const std::string& summary) : parser_(std::make_unique<Parser>()) {
  parser_->app.name("suri " + command)->description(summary);
  parser_->app.formatter(
      std::make_shared<HelpFormatter>(parser_->positionals, command_named(command).example));
  parser_->describe(parser_->app.set_help_flag(parser_->learn("-h,--help", false), "show this help"),
                    "-h,--help", "");
}

Flags::~Flags() = default;

template <class T>
void Flags::add(const std::string& names, T& target, const std::string& hint, const std::string& help) {
  const std::string flag = CLI::detail::find_and_replace(names, ",", "/");
  const auto store = [&target, flag](const CLI::results_t& values) {
    for (const std::string& value : values) assign(target, value.substr(1), flag);
    return true;
  };
  parser_->describe(parser_->app.add_option(parser_->learn(names, true), store, help)->take_all(), names,
                    hint);
}

template void Flags::add(const std::string&, int&, const std::string&, const std::string&);
template void Flags::add(const std::string&, int64_t&, const std::string&, const std::string&);
template void Flags::add(const std::string&, float&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::string&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::optional<int>&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::optional<int64_t>&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::optional<float>&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::optional<std::string>&, const std::string&,
                         const std::string&);
template void Flags::add(const std::string&, std::vector<int>&, const std::string&, const std::string&);
template void Flags::add(const std::string&, std::vector<std::string>&, const std::string&,
                         const std::string&);

void Flags::add_optional(const std::string& names, std::string& target, const std::string& implied,
                         const std::string& hint, const std::string& help) {
  add(names, target, "[" + hint + "]", help);
  for (const std::string& name : CLI::detail::split(names, ',')) parser_->spellings[name].implied = implied;
}

void Flags::add_ordered(const std::string& names, const std::string& hint, const std::string& help,
                        const std::function<void(const WordAndNumber&)>& take) {
  const auto store = [take, names](const CLI::results_t& values) {
    const std::string value = values.back().substr(1);
    const size_t end = value.find(kBeforeNumber);
    take({value.substr(0, end),
          end == value.npos ? std::nullopt : std::optional(parse_number(value.substr(end + 1), names))});
    return true;
  };
  CLI::Option* option = parser_->app.add_option(parser_->learn(names, true), store, help);
  parser_->describe(option->take_all()->trigger_on_parse(), names, hint);
  for (const std::string& name : CLI::detail::split(names, ','))
    parser_->spellings[name].may_take_number = true;
}

void Flags::add_switch(const std::string& names, bool& target, const std::string& help, bool value) {
  const auto store = [&target, value] { target = value; };
  CLI::Option* option = parser_->app.add_flag_callback(parser_->learn(names, false), store, help);
  parser_->describe(option->trigger_on_parse(), names, "");
}

void Flags::add_action(const std::string& names, const std::string& help, void (*action)()) {
  const auto store = [this, action] { parser_->action = action; };
  parser_->describe(parser_->app.add_flag_callback(parser_->learn(names, false), store, help), names, "");
}

void Flags::add_positional(const std::string& name, std::string& target, const std::string& help) {
  parser_->positionals.push_back({.name = name, .help = help, .word = &target});
}

void Flags::add_positional(const std::string& name, std::vector<std::string>& target,
                           const std::string& help) {
  parser_->positionals.push_back({.name = name, .help = help, .list = &target});
}

void Flags::section(const std::string& title) { parser_->section = title; }

void Flags::read_environment(const std::string& prefix, const std::map<std::string, std::string>& others) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string entry = *variable;
    const std::string name = entry.substr(0, entry.find('='));
    if (!others.contains(name) && !name.starts_with(prefix)) continue;
    const std::string flag =
        others.contains(name) ? others.at(name) : flag_of_variable(name.substr(prefix.size()));
    parser_->variables[name] = {flag, entry.substr(std::min(name.size() + 1, entry.size()))};
  }
}

void Flags::read_variables(const std::string& prefix, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const char* value = std::getenv((prefix + name).c_str()))
      parser_->variables[prefix + name] = {flag_of_variable(name), value};
  }
}

bool Flags::parse(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = parser_->respell(arguments);
  const std::vector<std::string> earlier = parser_->words_of_variables(words);
  words.insert(words.begin(), earlier.begin(), earlier.end());
  std::reverse(words.begin(), words.end());  // CLI11 reads from the back
  try {
    parser_->app.parse(words);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", parser_->app.help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw ArgumentError("{}", error.what());
  }
  if (parser_->action != nullptr) {
    parser_->action();
    return false;
  }
  for (const Positional& positional : parser_->positionals) {
    if (!positional.given && !positional.name.starts_with('['))
      throw ArgumentError("{} is missing; see '{} --help'", positional.name, parser_->app.get_name());
  }
  return true;
}

}  // namespace suri::cli
