// /slots.
#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/folder.h"
#include "base/naming_errors.h"
#include "engine/state_file.h"
#include "server/routes/routes.h"

namespace suri::server {
namespace {

constexpr size_t kMaxFileNameBytes = 255;

std::string_view query_value(std::string_view query, std::string_view key) {
  for (size_t start = 0, end = 0; start < query.size(); start = end + 1) {
    end = std::min(query.find('&', start), query.size());
    const std::string_view pair = query.substr(start, end - start);
    if (pair.substr(0, pair.find('=')) == key) return pair.substr(std::min(key.size() + 1, pair.size()));
  }
  return {};
}

// A link could lead out of the folder, and a pipe would never end.
std::filesystem::path slot_file(const Service& service, const std::string& name, bool must_exist) {
  if (service.options.slot_folder.empty())
    throw UnsupportedError("the server was started without --slot-save-path");
  const auto is_barred = [](char byte) {
    return static_cast<uint8_t>(byte) < ' ' || byte == '/' || byte == '\\' || byte == ':';
  };
  if (name.empty() || name.size() > kMaxFileNameBytes || name.starts_with('.') ||
      std::ranges::any_of(name, is_barred))
    reject("filename", fmt::format("{} is not the plain name of a file: up to {} bytes, no leading dot, and "
                                   "no slash, backslash, colon or control character",
                                   quote(name), kMaxFileNameBytes));
  std::filesystem::path path = in_folder(service.options.slot_folder, name);
  std::error_code missing;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, missing);
  if (exists(status) && !is_regular_file(status))
    reject("filename", fmt::format("{} is not a regular file", quote(name)));
  if (must_exist && !exists(status)) reject("filename", fmt::format("there is no file {}", quote(name)));
  return path;
}

// What has been evicted of the prompt is read again, unless that takes pictures or adapters that the slot
// lacks.
size_t save_whole(Engine& engine, const std::string& path, const SlotText& text) {
  const std::vector<Token>& prompt = text.prompt;
  const SaveOptions options{.adapters = text.adapter_key};
  if (text.adapters.key() != text.adapter_key || std::ranges::any_of(prompt, is_image_token))
    return engine.save_state(path, prompt, options);
  try {
    if (const size_t saved = engine.save_state(path, prompt, options); saved >= prompt.size()) return saved;
  } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): all of it has
  }
  engine.generate({.prompt = prompt, .adapters = text.adapters, .max_tokens = 0}).collect();
  return engine.save_state(path, prompt, options);
}

// A refusal blames the client's field, and does not show the server's folder.
size_t restore_slot(Service& service, int id, const std::string& path) {
  SlotText text = rewording_errors(
      [&] {
        return SlotText{service.engine.load_state(path), summarise_state(path).adapters};
      },
      [&](std::string_view message) {
        return message.starts_with(path) ? fmt::format("filename{}", message.substr(path.size()))
                                         : std::string(message);
      });
  const size_t tokens = text.prompt.size();
  service.slots.set_text(id, std::move(text));
  return tokens;
}

Json save_or_restore(Call& call, int id, bool saves) {
  Service& service = call.service;
  const auto name = call.body.get<std::string>("filename");
  const std::filesystem::path path = slot_file(service, name, !saves);
  const auto start = std::chrono::steady_clock::now();
  const size_t tokens =
      saves ? save_whole(service.engine, path, service.slots.text_of(id)) : restore_slot(service, id, path);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::error_code gone;
  return {{"id_slot", id},
          {"filename", name},
          {saves ? "n_saved" : "n_restored", tokens},
          {saves ? "n_written" : "n_read", std::filesystem::file_size(path, gone)},
          {"timings", {{saves ? "save_ms" : "restore_ms", time.count()}}}};
}

}  // namespace

HttpResponse list_slots(Call& call) {
  const Service& service = call.service;
  if (!service.options.shows_slots) throw UnsupportedError("the server was started with --no-slots");
  if (!query_value(call.query, "fail_on_no_slot").empty() &&
      service.engine.recent_stats().running >= service.options.context.parallel)
    throw Failure{503, "no slot available"};
  const auto& [drafts, draft_model] = service.options.drafts;
  const bool speculates = drafts.limits.most > 0 && (drafts.has_source() || draft_model);
  Json list = Json::array();
  service.slots.for_each([&](const Slots::Slot& slot) {
    list.push_back({{"id", slot.id},
                    {"n_ctx", service.max_length()},
                    {"speculative", speculates},
                    {"is_processing", slot.running > 0},
                    {"id_task", slot.last_task},
                    {"n_prompt_tokens", slot.text.prompt.size()}});
  });
  return {200, dump(list)};
}

HttpResponse act_on_slot(Call& call) {
  int id = -1;
  const char* end = call.parameter.data() + call.parameter.size();
  if (std::from_chars(call.parameter.data(), end, id).ptr != end || id < 0 || id >= kMaxSlots)
    reject("id_slot", fmt::format("expected a number below {}, not {}", kMaxSlots, quote(call.parameter)));
  const std::string_view action = query_value(call.query, "action");
  if (action == "save" || action == "restore")
    return {200, dump(save_or_restore(call, id, action == "save"))};
  if (action != "erase")
    reject("action", fmt::format("expected save, restore or erase, not {}", quote(action)));
  const std::vector<Token> prompt = call.service.slots.text_of(id).prompt;
  const bool keeps_text = prompt.empty() || call.service.slots.shares_text(id);
  call.service.slots.set_text(id, {});
  return {200, dump({{"id_slot", id},
                     {"n_erased",
                      keeps_text ? static_cast<int>(prompt.size()) : call.service.engine.forget(prompt)}})};
}

}  // namespace suri::server
