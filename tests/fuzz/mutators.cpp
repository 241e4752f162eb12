#include "fuzz/mutators.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "fuzz/gguf_parts.h"
#include "support/gguf_builder.h"

namespace suri::fuzz {
namespace {

using testing::raw;

struct JsonPlace {
  Json* parent;  // null for the root
  std::string key;
  Json* value;
};

// Only a few items of a long list or map, so that a vocabulary does not take all the changes.
void list_places(const JsonPlace& place, Dice& dice, std::vector<JsonPlace>& places) {
  places.push_back(place);
  if (!place.value->is_structured()) return;
  for (const auto& item : place.value->items()) {
    if (place.value->size() <= 100 || dice.below(place.value->size()) < 4)
      list_places({place.value, item.key(), &item.value()}, dice, places);
  }
}

std::vector<JsonPlace> places_in(Json& root, Dice& dice) {
  std::vector<JsonPlace> places;
  list_places({nullptr, "", &root}, dice, places);
  return places;
}

Json value_like(const Json& value, Dice& dice) {
  if (value.is_boolean()) return !value.get<bool>();
  if (value.is_string()) return dice.mutate_bytes(value.get<std::string>());
  if (value.is_number_float() || dice.below(8) == 0) return dice.odd_float();
  return dice.number_like(value.is_number() ? value.get<int64_t>() : 1);
}

void change_place(const JsonPlace& place, const JsonPlace& gift, Dice& dice) {
  static const Json kBlanks = Json::parse(R"([null, true, 0, "", [], {}, [[]], [null], [""], "\u0000\n"])");
  Json& value = *place.value;
  Json* holder = value.is_structured() ? &value : place.parent;
  const size_t kind = dice.below(10);
  if (kind < 4 && !value.is_structured()) {
    value = value_like(value, dice);
  } else if (kind == 4) {
    value = dice.pick(kBlanks);
  } else if (kind == 5 || holder == nullptr) {
    value = *gift.value;
  } else if (kind == 6 && place.parent != nullptr) {
    place.parent->is_array() ? place.parent->erase(std::stoul(place.key))
                             : void(place.parent->erase(place.key));
  } else if (holder->is_array()) {
    holder->push_back(Json(kind == 7 && !holder->empty() ? dice.pick(*holder) : *gift.value));
  } else {
    (*holder)[gift.key] = kind == 7 ? value_like(*gift.value, dice) : *gift.value;
  }
}

std::string architecture_of(const GgufParts& parts) {
  const auto key = std::ranges::find(parts.keys, "general.architecture", &GgufKeys::Entry::key);
  return key == parts.keys.end() || key->type != GgufType::kString ? "" : key->bytes.substr(sizeof(uint64_t));
}

void change_key(GgufKeys::Entry& key, Dice& dice) {
  constexpr size_t kArrayStart = sizeof(uint32_t) + sizeof(uint64_t);
  if (key.type == GgufType::kString) {
    key.bytes = testing::GgufBuilder::string(dice.mutate_bytes(key.bytes.substr(sizeof(uint64_t))));
  } else if (key.type == GgufType::kBool) {
    key.bytes[0] = static_cast<char>(key.bytes[0] == 0);
  } else if (key.type == GgufType::kF32) {
    key.bytes = raw(static_cast<float>(dice.odd_float()));
  } else if (dice.below(6) == 0) {
    key = {key.key, GgufType::kArray, raw(GgufType::kI32, uint64_t{dice.below(6)})};
    for (char count = key.bytes[sizeof(uint32_t)]; count > 0; --count)
      key.bytes += raw(static_cast<int32_t>(dice.number_like(2)));
  } else if (const size_t start = key.type == GgufType::kArray ? kArrayStart : 0;
             key.bytes.size() >= start + 4) {
    char* word = &key.bytes[start + 4 * dice.below((key.bytes.size() - start) / 4)];
    int32_t value = 0;
    std::memcpy(&value, word, sizeof value);
    value = static_cast<int32_t>(dice.number_like(value));
    std::memcpy(word, &value, sizeof value);
  }
}

// In keys and shapes alike, so that they may still agree. With `scales`, the multiples of the size follow.
void resize_all(GgufParts& parts, uint64_t from, uint64_t to, bool scales) {
  const auto resized = [&](uint64_t size) {
    return size == from || (scales && from > 1 && size % from == 0) ? size / std::max<uint64_t>(from, 1) * to
                                                                    : size;
  };
  for (GgufKeys::Entry& key : parts.keys) {
    uint32_t value = 0;
    if (key.type != GgufType::kU32) continue;
    std::memcpy(&value, key.bytes.data(), sizeof value);
    key.bytes = raw(static_cast<uint32_t>(resized(value)));
  }
  for (GgufParts::Listing& tensor : parts.tensors)
    std::ranges::transform(tensor.sizes, tensor.sizes.begin(), resized);
}

void change_tensors(GgufParts& parts, const GgufParts& donor, Dice& dice) {
  const GgufParts::Listing chosen = dice.pick(parts.tensors);
  const std::string role = chosen.name.substr(chosen.name.find_last_of("0123456789") + 1);
  const auto is_alike = [&](const GgufParts::Listing& tensor) { return tensor.name.ends_with(role); };
  const size_t axis = dice.below(std::max<size_t>(chosen.sizes.size(), 1));
  const uint64_t size = chosen.sizes.empty() ? 1 : chosen.sizes[axis];
  const uint64_t new_size = dice.number_like(static_cast<int64_t>(size));
  const size_t kind = dice.below(8);
  const uint32_t type = dice.below(42);
  if (kind < 3) return resize_all(parts, size, new_size, kind == 0);
  if (kind == 3) return void(std::erase_if(parts.tensors, is_alike));
  if (kind == 4 && !donor.tensors.empty()) return parts.tensors.push_back(dice.pick(donor.tensors));
  for (GgufParts::Listing& tensor : parts.tensors) {
    if (!is_alike(tensor)) continue;
    if (kind == 5) tensor.type = type;
    if (kind == 6) tensor.sizes.resize(type % 5, 1);
    if (kind == 7 && axis < tensor.sizes.size()) tensor.sizes[axis] = new_size;
  }
}

}  // namespace

int64_t Dice::number_like(int64_t number) {
  static const int64_t kEdges[] = {0,       1,         2,         3,          -1,        63,
                                   65,      4096,      1 << 16,   1 << 20,    1 << 24,   1 << 28,
                                   1 << 30, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN};
  const int64_t small = number % (1 << 30);
  const int64_t near[] = {small + 1, small - 1, small + 2,
                          small * 2, small / 2, static_cast<int64_t>(below(40))};
  return below(2) == 0 ? pick(kEdges) : pick(near);
}

double Dice::odd_float() {
  static const double kFloats[] = {0,   -1,   0.3,   1,     1.5,    1e-45,    1e-9,
                                   1e9, 3e38, -3e38, 1e300, 1e-320, INFINITY, NAN};
  return pick(kFloats);
}

bool mutate_json(std::string& body, const std::string& donor, Dice& dice) {
  // The parser alone has no limit of depth.
  if (std::ranges::count(body, '[') + std::ranges::count(body, '{') > 5000 || !Json::accept(body))
    return false;
  Json root = Json::parse(body);
  Json gifts = Json::accept(donor) && dice.below(4) > 0 ? Json::parse(donor) : root;
  const auto places = places_in(root, dice);
  const auto offered = places_in(gifts, dice);
  change_place(dice.pick(places), dice.pick(offered), dice);
  body = dump(root);
  return true;
}

bool mutate_gguf(std::string& body, const std::string& donor, Dice& dice) {
  auto parts = GgufParts::split(body);
  if (!parts || parts->keys.empty()) return false;
  GgufParts gifts = GgufParts::split(donor).value_or(*parts);
  const size_t kind = dice.below(10);
  if (kind < 3 && !parts->tensors.empty()) {
    change_tensors(*parts, gifts, dice);
  } else if (kind == 3) {
    parts->keys.erase(parts->keys.begin() + static_cast<ptrdiff_t>(dice.below(parts->keys.size())));
  } else if (kind < 6 && !gifts.keys.empty()) {
    GgufKeys::Entry gift = dice.pick(gifts.keys);
    if (const std::string prefix = architecture_of(gifts); gift.key.starts_with(prefix + "."))
      gift.key.replace(0, prefix.size(), architecture_of(*parts));
    if (kind == 5) change_key(gift, dice);
    std::erase_if(parts->keys, [&](const GgufKeys::Entry& key) { return key.key == gift.key; });
    parts->keys.push_back(std::move(gift));
  } else {
    change_key(dice.pick(parts->keys), dice);
  }
  body = parts->join();
  return true;
}

// The words that are small numbers are its structure, and the others its floats.
bool mutate_state(std::string& body, const std::string& /*donor*/, Dice& dice) {
  if (!body.starts_with("suristat")) return false;
  std::vector<std::pair<size_t, int32_t>> words;
  for (size_t at = 8; at + 4 <= body.size(); at += 4) {
    int32_t word = 0;
    std::memcpy(&word, &body[at], sizeof word);
    const bool repeats = !words.empty() && words.back().second == word && dice.below(8) > 0;
    if (word >= 0 && word < 1024 && !repeats) words.emplace_back(at, word);
  }
  if (words.empty()) return false;
  const auto [at, word] = dice.pick(words);
  const size_t kind = dice.below(8);
  body.replace(at, kind == 0 ? 0 : 4, kind == 1 ? "" : raw(static_cast<int32_t>(dice.number_like(word))));
  return true;
}

}  // namespace suri::fuzz
