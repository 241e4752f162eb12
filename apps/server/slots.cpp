#include "server/slots.h"

#include <algorithm>

namespace suri::server {

Slots::Slots(int usual) {
  for (int id = 0; id < std::min(usual, kMaxSlots); ++id) slots_[id].id = id;
}

Slots::Slot& Slots::named_slot(int id) {
  Slot& slot = slots_[id];
  slot.id = id;
  slot.is_named = true;
  return slot;
}

// One whose conversation this prompt carries on, or else the longest unused.
Slots::Slot* Slots::choose(std::span<const Token> prompt) {
  Slot* best = nullptr;
  std::pair<size_t, int64_t> best_rank;
  for (auto& [id, slot] : slots_) {
    const std::vector<Token>& held = slot.text.prompt;
    const size_t common = std::ranges::mismatch(held, prompt).in1 - held.begin();
    const bool goes_on =
        common > 0 && 10 * common >= 9 * std::min(held.size(), prompt.size()) && 2 * common >= held.size();
    const std::pair rank(goes_on ? common : 0, -slot.last_task);
    if (slot.running > 0 || (slot.is_named && !goes_on) || (best != nullptr && rank <= best_rank)) continue;
    best = &slot;
    best_rank = rank;
  }
  return best;
}

std::shared_ptr<const int> Slots::occupy(std::optional<int> named, SlotText text) {
  std::unique_lock lock(mutex_);
  Slot* slot = named ? &named_slot(*named) : choose(text.prompt);
  if (slot == nullptr) return nullptr;
  slot->text = std::move(text);
  slot->last_task = tasks_++;
  ++slot->running;
  lock.unlock();
  return {&slot->id, [this, slot](const int* /*id*/) {
            const std::lock_guard release(mutex_);
            --slot->running;
          }};
}

SlotText Slots::text_of(int id) const {
  const std::lock_guard lock(mutex_);
  return slots_.contains(id) ? slots_.at(id).text : SlotText{};
}

bool Slots::shares_text(int id) const {
  const std::vector<Token> own = text_of(id).prompt;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(slots_, [&](const auto& entry) {
    const std::vector<Token>& other = entry.second.text.prompt;
    const auto [own_end, other_end] = std::ranges::mismatch(own, other);
    return entry.first != id && entry.second.is_named && (own_end == own.end() || other_end == other.end());
  });
}

void Slots::set_text(int id, SlotText text) {
  const std::lock_guard lock(mutex_);
  Slot& slot = named_slot(id);
  slot.is_named = !text.prompt.empty();
  slot.text = std::move(text);
}

}  // namespace suri::server
