#include "chat/replies/tool_formats.h"

#include <algorithm>

namespace suri {
namespace {

constexpr Notation kQwenXml{.open = "",
                            .key = {"~<parameter=", ">\n"},
                            .assign = "",
                            .string = {"", "\n</parameter>"},
                            .separator = "",
                            .close = "",
                            .python_words = true,
                            .inner = &kJsonNotation,
                            .other = {"", "\n</parameter>"}};
constexpr Notation kGlmXml{.open = "",
                           .key = {"~<arg_key>", "</arg_key>"},
                           .assign = "~<arg_value>",
                           .string = {"", "</arg_value>"},
                           .separator = "",
                           .close = "",
                           .inner = &kJsonNotation,
                           .other = {"", "</arg_value>"}};
constexpr Notation kDeepSeekXml{.open = "",
                                .key = {"~<｜DSML｜parameter name=\"", "\""},
                                .assign = " string=",
                                .string = {"\"true\">", "</｜DSML｜parameter>"},
                                .separator = "",
                                .close = "",
                                .inner = &kJsonNotation,
                                .other = {"\"false\">", "</｜DSML｜parameter>"}};
constexpr Notation kGemma{
    .key = {"~", ":"}, .assign = "~", .string = {"<|\"|>", "<|\"|>"}, .python_words = true};
constexpr Notation kPythonValues{.python_words = true};
constexpr Notation kPythonCall{.open = "(",
                               .key = {"~", "="},
                               .assign = "",
                               .close = "~)",
                               .python_words = true,
                               .inner = &kPythonValues};

constexpr std::string_view kJsonHead = R"(~{~"name"~:~"@"~,~"arguments"~:~)";

// A template is tried against them in this order.
const std::vector<ToolFormat> kToolFormats = {
    {.name = "qwen-xml",
     .signs = {"<tool_call>", "<function=", "<parameter="},
     .start = "<tool_call>",
     .heads = {"~<function=@>"},
     .arguments = &kQwenXml,
     .tails = {"~</function>~</tool_call>"},
     .between = "~<tool_call>"},
    {.name = "glm",
     .signs = {"<arg_key>", "<tool_call>"},
     .start = "<tool_call>",
     .heads = {"@"},
     .arguments = &kGlmXml,
     .tails = {"~</tool_call>"},
     .between = "~<tool_call>"},
    {.name = "apriel",
     .signs = {"<tool_calls>["},
     .start = "<tool_calls>~[",
     .heads = {kJsonHead},
     .tails = {"~}", R"(~,~"id"~:~"#"~})"},
     .between = "~,",
     .end = "~]~</tool_calls>"},
    // Also Qwen 2.5 and 3, Ling and Granite 4.
    {.name = "hermes",
     .signs = {"<tool_call>", "</tool_call>"},
     .start = "<tool_call>",
     .heads = {kJsonHead},
     .tails = {"~}~</tool_call>"},
     .between = "~<tool_call>"},
    {.name = "llama3",
     .signs = {"<|start_header_id|>", "ipython", "\"parameters\": "},
     .heads = {R"({~"name"~:~"@"~,~"parameters"~:~)",
               R"({~"type"~:~"function"~,~"name"~:~"@"~,~"parameters"~:~)"},
     .tails = {"~}"}},
    {.name = "mistral",
     .signs = {"[TOOL_CALLS]", "[ARGS]"},
     .start = "[TOOL_CALLS]",
     .heads = {"@[ARGS]", "@[CALL_ID]#[ARGS]"},
     .between = "[TOOL_CALLS]"},
    {.name = "mistral-json",
     .signs = {"[TOOL_CALLS]"},
     .start = "[TOOL_CALLS]~[",
     .heads = {kJsonHead},
     .tails = {"~}", R"(~,~"id"~:~"#"~})"},
     .between = "~,",
     .end = "~]"},
    {.name = "deepseek-v3.2",
     .signs = {"｜DSML｜", "function_calls"},
     .start = "<｜DSML｜function_calls>",
     .heads = {"~<｜DSML｜invoke name=\"@\">"},
     .arguments = &kDeepSeekXml,
     .tails = {"~~</｜DSML｜invoke>"},
     .between = "~",
     .end = "~</｜DSML｜function_calls>"},
    {.name = "deepseek-v4",
     .signs = {"｜DSML｜"},
     .start = "<｜DSML｜tool_calls>",
     .heads = {"~<｜DSML｜invoke name=\"@\">"},
     .arguments = &kDeepSeekXml,
     .tails = {"~~</｜DSML｜invoke>"},
     .between = "~",
     .end = "~</｜DSML｜tool_calls>"},
    {.name = "deepseek-r1",
     .signs = {"<｜tool▁calls▁begin｜>", "```json"},
     .start = "<｜tool▁calls▁begin｜>",
     .heads = {"<｜tool▁call▁begin｜>function<｜tool▁sep｜>@\n```json\n"},
     .tails = {"\n```<｜tool▁call▁end｜>"},
     .between = "~",
     .end = "<｜tool▁calls▁end｜>"},
    {.name = "deepseek-v3.1",
     .signs = {"<｜tool▁calls▁begin｜>"},
     .start = "<｜tool▁calls▁begin｜>",
     .heads = {"<｜tool▁call▁begin｜>@<｜tool▁sep｜>"},
     .tails = {"<｜tool▁call▁end｜>"},
     .between = "~",
     .end = "<｜tool▁calls▁end｜>"},
    {.name = "gemma4",
     .signs = {"<|tool_call>call:"},
     .start = "<|tool_call>",
     .heads = {"call:@"},
     .arguments = &kGemma,
     .tails = {"<tool_call|>"},
     .between = "~<|tool_call>"},
    {.name = "gpt-oss",
     .signs = {"<|channel|>", "<|call|>"},
     .heads = {"<|start|>assistant<|channel|>commentary to=functions.@~<|constrain|>json<|message|>",
               "<|start|>assistant<|channel|>commentary to=functions.@~json<|message|>",
               "<|start|>assistant<|channel|>commentary to=functions.@<|message|>",
               "<|start|>assistant<|channel|>analysis to=functions.@~<|constrain|>json<|message|>",
               "<|start|>assistant<|channel|>analysis to=functions.@~code<|message|>",
               "<|start|>assistant to=functions.@<|channel|>commentary~json<|message|>",
               "<|start|>assistant to=functions.@<|channel|>commentary~<|constrain|>json<|message|>",
               "<|start|>assistant to=functions.@<|channel|>commentary<|message|>"}},
    {.name = "granite3",
     .signs = {"<|start_of_role|>", "<|tool_call|>"},
     .start = "<|tool_call|>~[",
     .heads = {kJsonHead},
     .tails = {"~}"},
     .between = "~,",
     .end = "~]"},
    {.name = "lfm2",
     .signs = {"List of tools: "},
     .start = "<|tool_call_start|>[",
     .heads = {"~@"},
     .arguments = &kPythonCall,
     .between = "~,",
     .end = "~]<|tool_call_end|>",
     .has_afterword = true},
    {.name = "generic",
     .start = R"({~"tool_call"~:)",
     .heads = {kJsonHead},
     .tails = {"~}~}"},
     .between = R"(~{~"tool_call"~:)"}};

const std::vector<ReasoningStyle> kReasoningStyles = {
    {.sign = "<|channel|>analysis",
     .open = "<|start|>assistant<|channel|>analysis<|message|>",
     .close = "<|end|>",
     .lead = "<|start|>assistant",
     .answer = "<|start|>assistant<|channel|>final<|message|>",
     .silent = {"<|start|>assistant<|channel|>final <|constrain|>json<|message|>",
                "<|start|>assistant<|channel|>commentary<|message|>", "<|start|>assistant", "<|end|>"}},
    {"<|channel>thought", "<|channel>thought", "<channel|>"},
    {"[THINK]", "[THINK]", "[/THINK]"},
    {"seed:think>", "<seed:think>", "</seed:think>"},
    {"<|START_THINKING|>", "<|START_THINKING|>", "<|END_THINKING|>"},
    {"<|inner_prefix|>", "<|inner_prefix|>", "<|inner_suffix|>"},
    {"<think>", "<think>", "</think>"}};

}  // namespace

std::span<const ToolFormat> tool_formats() { return kToolFormats; }

const ToolFormat& tool_format_of(std::string_view source) {
  const auto has = [&](std::string_view sign) { return source.find(sign) != source.npos; };
  return *std::ranges::find_if(
      kToolFormats, [&](const ToolFormat& format) { return std::ranges::all_of(format.signs, has); });
}

const ReasoningStyle* reasoning_style_of(std::string_view source) {
  const auto style = std::ranges::find_if(
      kReasoningStyles, [&](const ReasoningStyle& known) { return source.find(known.sign) != source.npos; });
  return style == kReasoningStyles.end() ? nullptr : &*style;
}

const ReasoningStyle& usual_reasoning_style() { return kReasoningStyles.back(); }

}  // namespace suri
