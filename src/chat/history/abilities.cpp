#include "chat/history/abilities.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "chat/history/content_parts.h"
#include "chat/jinja/budget.h"

namespace suri {
namespace {

Json probe_message(const char* role, const char* content) { return {{"role", role}, {"content", content}}; }

Json probe_call(const char* id, const Json& arguments) {
  return {{"id", id}, {"type", "function"}, {"function", {{"name", "probe_tool"}, {"arguments", arguments}}}};
}

Json probe_result(const char* id) {
  return {{"role", "tool"}, {"content", "RESULT?"}, {"tool_call_id", id}, {"name", "probe_tool"}};
}

// Empty if the template refuses. One that runs out of steps on so little is of no use.
std::string probe_text(const ProbeRenderer& render, const Json::array_t& messages, const Json& tools) {
  try {
    return render(messages, tools);
  } catch (const OutOfStepsError&) {
    throw;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

TemplateAbilities probe_template(const ProbeRenderer& render) {
  Json tools;
  const auto text_of = [&](const Json::array_t& messages) { return probe_text(render, messages, tools); };
  const auto shows = [&](const Json::array_t& messages, std::initializer_list<std::string_view> words) {
    const std::string text = text_of(messages);
    return std::ranges::all_of(words, [&](std::string_view word) { return text.find(word) != text.npos; });
  };
  const Json system = probe_message("system", "SYSTEM?");
  const Json user = probe_message("user", "USER?");
  const Json later = probe_message("user", "LATER?");
  const Json assistant = probe_message("assistant", "ANSWER?");

  TemplateAbilities can;
  can.without_tools = shows({user}, {"USER?"});
  can.first_system = shows({system, user}, {"SYSTEM?", "USER?"});
  can.later_system = shows({system, user, assistant, probe_message("system", "NOTE?"), later},
                           {"SYSTEM?", "NOTE?", "LATER?"});
  can.any_order = shows({assistant, user, later}, {"ANSWER?", "USER?", "LATER?"});

  tools = Json::parse(
      R"([{"type": "function", "function": {"name": "probe_tool", "description": "PURPOSE?", "parameters":
      {"type": "object", "properties": {"probe_key": {"type": "string", "description": ""}}, "required": ["probe_key"]}}}])");
  can.lists_tools = shows({user}, {"PURPOSE?"});
  // With tools, some take the first message for the user's, whoever wrote it.
  can.any_order &=
      text_of({assistant, user}) != text_of({probe_message("user", "ANSWER?"), user}) || !can.lists_tools;
  const char* id = "probe1234";
  Json arguments = {{"probe_key", "VALUE?"}};
  const auto probe_calls = [&](const Json::array_t& calls) {
    return Json{
        {"role", "assistant"}, {"content", can.null_content ? Json() : Json("")}, {"tool_calls", calls}};
  };
  const auto length_of_call = [&](bool null_content) {
    can.null_content = null_content;
    size_t length = SIZE_MAX;
    for (const Json& form : {arguments, Json(arguments.dump())}) {
      const std::string text = text_of({user, probe_calls({probe_call(id, form)}), probe_result(id)});
      if (text.find("VALUE?") != std::string::npos) length = std::min(length, text.size());
    }
    return length;
  };
  const size_t length_with_null = length_of_call(true);
  const size_t length_with_empty = length_of_call(false);
  can.null_content = length_with_null < length_with_empty;
  const std::string with_object = text_of({user, probe_calls({probe_call(id, arguments)}), probe_result(id)});
  can.object_arguments =
      with_object.find("VALUE?") != std::string::npos && with_object.find("'VALUE?'") == std::string::npos;
  if (!can.object_arguments) arguments = arguments.dump();
  const Json call = probe_call(id, arguments);
  can.calls = shows({user, probe_calls({call}), probe_result(id)}, {"VALUE?"});
  const Json calling = can.calls ? probe_calls({call}) : assistant;
  can.results = shows({user, calling, probe_result(id)}, {"RESULT?"});
  can.any_ids =
      !can.calls ||
      shows({user, probe_calls({probe_call("call_1", arguments)}), probe_result("call_1")}, {"VALUE?"});
  const Json other = {{"probe_key", "OTHER?"}};
  const Json second = probe_call("probe5678", can.object_arguments ? other : Json(other.dump()));
  can.parallel_calls =
      !can.calls || shows({user, probe_calls({call, second}), probe_result(id), probe_result("probe5678")},
                          {"VALUE?", "OTHER?"});
  can.user_after_result = shows({user, calling, probe_result(id), later}, {"LATER?"});
  return can;
}

bool probe_pictures(const ProbeRenderer& render, const TemplateAbilities& can, const std::string& role,
                    std::string_view placeholder) {
  const Json user = probe_message("user", "USER?");
  Json tried = role == "tool" ? probe_result("probe1234") : Json{{"role", role}};
  tried["content"] = {text_part("BEFORE?"), {{"type", "image"}}, text_part("AFTER?")};
  Json::array_t messages = {tried};
  if (role == "system") messages = {tried, user};
  if (role == "assistant") messages = {user, tried, user};
  if (role == "tool") {
    Json calling = probe_message("assistant", "");
    const Json arguments = can.object_arguments ? Json::object() : Json("{}");
    if (can.calls) calling["tool_calls"] = Json::array({probe_call("probe1234", arguments)});
    messages = {user, calling, tried};
  }
  const std::string text = probe_text(render, messages, {});
  const size_t written = text.find(placeholder);
  return written != text.npos && written == text.rfind(placeholder) && text.find("BEFORE?") != text.npos &&
         text.find("AFTER?") != text.npos;
}

}  // namespace suri
