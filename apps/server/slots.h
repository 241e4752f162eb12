#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/types.h"

namespace suri::server {

inline constexpr int kMaxSlots = 1024;

// llama-server keeps each conversation in a slot. Here the engine's cache holds them all, and a slot only
// remembers the last prompt that went by its number. Any thread may call it.
class Slots {
 public:
  struct Slot {
    int id = 0;
    std::vector<Token> prompt;
    int running = 0;
    bool is_named = false;  // by a client; then other conversations leave it alone
    int64_t last_task = -1;
  };

  // The first `usual` are listed from the start, and go to requests that name none.
  explicit Slots(int usual);

  // The slot is busy while the result lives. Null if none was named and none is free.
  std::shared_ptr<const int> occupy(std::optional<int> named, std::span<const Token> prompt);

  std::vector<Token> prompt_of(int id) const;
  bool shares_text(int id) const;  // whether another slot's prompt starts this one's, or the other way round
  void set_prompt(int id, std::vector<Token> prompt);

  template <class Visit>
  void for_each(Visit visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, slot] : slots_) visit(slot);
  }

 private:
  Slot* choose(std::span<const Token> prompt);
  Slot& named_slot(int id);

  mutable std::mutex mutex_;
  std::map<int, Slot> slots_;
  int64_t tasks_ = 0;
};

}  // namespace suri::server
