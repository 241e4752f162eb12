#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace suri {

template <class Kind>
[[noreturn]] void rethrow_naming_file(const Kind& error, const std::string& path) {
  if (std::string_view(error.what()).starts_with(path)) throw error;
  throw Kind("{}: {}", path, error.what());
}

// Runs `action`, and puts `path` before its errors, since the layers below do not know the file's name.
template <class Action>
auto naming_file(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const FormatError& error) {
    rethrow_naming_file(error, path);
  } catch (const UnsupportedError& error) {
    rethrow_naming_file(error, path);
  } catch (const ArgumentError& error) {
    rethrow_naming_file(error, path);
  } catch (const LimitError& error) {
    rethrow_naming_file(error, path);
  }
}

}  // namespace suri
