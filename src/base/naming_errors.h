#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

// The layers below do not know the name of a file or a field, so their callers add it.
namespace suri {

// Runs `action`. An error that blames the input keeps its kind, and gets the message `reword(message)`.
template <class Action, class Reword>
auto rewording_errors(const Action& action, const Reword& reword) {
  try {
    return action();
  } catch (const ArgumentError& error) {
    throw ArgumentError("{}", reword(error.what()));
  } catch (const FormatError& error) {
    throw FormatError("{}", reword(error.what()));
  } catch (const UnsupportedError& error) {
    throw UnsupportedError("{}", reword(error.what()));
  } catch (const OutOfStepsError& error) {
    throw OutOfStepsError("{}", reword(error.what()));
  } catch (const LimitError& error) {
    throw LimitError("{}", reword(error.what()));
  }
}

// Puts `place` before a message, unless that already starts with it or with a file inside it.
template <class Action>
auto naming_errors(std::string_view place, const Action& action) {
  return rewording_errors(action, [&](std::string_view message) {
    const bool is_named = message.starts_with(place) &&
                          (place.ends_with('/') || message.find_first_of(":/", place.size()) == place.size());
    return is_named ? std::string(message) : fmt::format("{}: {}", place, message);
  });
}

}  // namespace suri
