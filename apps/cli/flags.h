#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace suri::cli {

// The value of a flag that a number may follow, as in `--lora-scaled FILE 0.5`.
struct WordAndNumber {
  std::string word;
  std::optional<float> number;
};

// The items between commas or line ends, without the blanks around them.
std::vector<std::string> split_list(std::string_view list, char separator = ',');

// Of a value such as "a,b". A path that has a comma in it stays whole if there is such a file.
std::vector<std::string> split_paths(const std::string& value);

// Also "inf" and "nan". Nothing if it is no number, or one that is too large or too small for a float.
std::optional<float> parse_float(std::string_view text);

// A finite one. Throws ArgumentError, naming the flag.
float parse_number(const std::string& text, const std::string& flag);

// The flags of one command. This front keeps CLI11, which is slow to compile, in one source file, and
// adds llama.cpp's spellings with one dash and several letters, such as -ub and -no-cnv.
class Flags {
 public:
  Flags(const std::string& command, const std::string& summary);
  ~Flags();

  // `names` is a list such as "-ub,--ubatch-size"; `hint` stands for the value in the help, as "N" or "FILE".
  // T is int, int64_t, float or std::string; a std::optional of one; or a std::vector of int or std::string,
  // for a flag that may be repeated (integers may also be joined by commas).
  template <class T>
  void add(const std::string& names, T& target, const std::string& hint, const std::string& help);

  // A flag whose value may be left out, and is then `implied`.
  void add_optional(const std::string& names, std::string& target, const std::string& implied,
                    const std::string& hint, const std::string& help);

  // A flag that may be repeated, and that a number may follow. `take` gets the values of all such flags in
  // the order of the command line.
  void add_ordered(const std::string& names, const std::string& hint, const std::string& help,
                   const std::function<void(const WordAndNumber&)>& take);

  // A flag without a value.
  void add_switch(const std::string& names, bool& target, const std::string& help, bool value = true);

  // A flag that, like --help, does something in place of the command.
  void add_action(const std::string& names, const std::string& help, void (*action)());

  // Words that are not flags go to these in order, as do all words after "--". A name in brackets, as
  // "[OUT]", may be left out. A list takes all that remain.
  void add_positional(const std::string& name, std::string& target, const std::string& help);
  void add_positional(const std::string& name, std::vector<std::string>& target, const std::string& help);

  // The heading in the help for the flags that follow. An empty one hides them.
  void section(const std::string& title);

  // A flag that is not given then comes from a variable: PREFIX_CTX_SIZE for --ctx-size, or one of `others`.
  // A variable with the prefix and no flag is an error.
  void read_environment(const std::string& prefix, const std::map<std::string, std::string>& others);

  // Likewise, but only the variables PREFIX + NAME.
  void read_variables(const std::string& prefix, const std::vector<std::string>& names);

  // Throws ArgumentError. Returns false if it printed the help or took an action, and the command should just
  // end.
  [[nodiscard]] bool parse(const std::vector<std::string>& arguments);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace suri::cli
