#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/types.h"
#include "engine/adapters.h"

namespace suri::server {

inline constexpr int kMaxSlots = 1024;

// It holds no pixels, which for all the slots could take more memory than the model.
struct SlotText {
  std::vector<Token> prompt;
  uint64_t adapter_key = 0;
  AdapterMix adapters;  // unless it came from a file, which has only their key
};

// llama-server keeps each conversation in a slot. Here the engine's cache holds them all, and a slot only
// remembers the last prompt that went by its number. Any thread may call it.
class Slots {
 public:
  struct Slot {
    int id = 0;
    SlotText text;
    int running = 0;
    bool is_named = false;  // by a client; then other conversations leave it alone
    int64_t last_task = -1;
  };

  // The first `usual` are listed from the start, and go to requests that name none.
  explicit Slots(int usual);

  // The slot is busy while the result lives. Null if none was named and none is free.
  std::shared_ptr<const int> occupy(std::optional<int> named, SlotText text);

  SlotText text_of(int id) const;
  bool shares_text(int id) const;  // whether another slot's prompt starts this one's, or the other way round
  void set_text(int id, SlotText text);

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
