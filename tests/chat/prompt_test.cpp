#include <vector>

#include "chat/chat_format.h"
#include "chat/render.h"
#include "formats/checkpoint.h"
#include "support/errors.h"
#include "support/files.h"
#include "text/tokenizer.h"

namespace suri::testing {
namespace {

using ::testing::ElementsAre;

enum : Token { kUnknown, kBos, kEos, kTurn, kLess, kGreater, kLetterS, kLetterT };

Tokenizer tiny_tokenizer(bool adds_bos) {
  Checkpoint checkpoint;
  Metadata& keys = checkpoint.metadata;
  keys.set("tokenizer.ggml.model", std::string("llama"));
  keys.set("tokenizer.ggml.tokens",
           std::vector<std::string>{"<unk>", "<s>", "</s>", "<t>", "<", ">", "s", "t"});
  keys.set("tokenizer.ggml.token_type", std::vector<int64_t>{2, 3, 3, 3, 1, 1, 1, 1});
  keys.set("tokenizer.ggml.scores", std::vector<double>(8));
  keys.set("tokenizer.ggml.bos_token_id", int64_t{kBos});
  keys.set("tokenizer.ggml.eos_token_id", int64_t{kEos});
  keys.set("tokenizer.ggml.add_bos_token", adds_bos);
  keys.set("tokenizer.ggml.add_eos_token", true);
  keys.set("tokenizer.ggml.add_space_prefix", false);
  return Tokenizer(checkpoint);
}

struct ChatMessage {
  std::string role;
  std::string content;
};

std::vector<Token> prompt_of(std::string_view source, const ChatMessage& message, bool adds_bos = false) {
  const Tokenizer tokenizer = tiny_tokenizer(adds_bos);
  Json variables = {{"messages", {{{"role", message.role}, {"content", message.content}}}}};
  add_token_variables(variables, tokenizer);
  return encode_chat(ChatTemplate(source, "t").render(variables), tokenizer);
}

TEST(ChatPrompt, GetsTheVariablesThatTransformersGives) {
  const ChatTemplate chat("{{ [messages, bos_token, eos_token, add_generation_prompt, tools, documents] }}",
                          "t");
  const Json request = {{"messages", {{{"role", "user"}, {"content", "hi"}}}}};
  EXPECT_EQ(ChatFormat(chat, tiny_tokenizer(true)).prepare(request).prompt.text,
            "[[{'role': 'user', 'content': 'hi'}], '<s>', '</s>', True, None, None]");
}

TEST(ChatPrompt, TokenVariablesYieldToGivenOnes) {
  Json variables = {{"bos_token", "mine"}};
  add_token_variables(variables, tiny_tokenizer(true));
  EXPECT_EQ(variables.dump(), R"({"bos_token":"mine","eos_token":"</s>"})");
}

TEST(ChatPrompt, TypedControlTokensStayText) {
  const char* source = "<{{ messages[0].role }}>{{ messages[0].content }}{{ eos_token }}";
  EXPECT_THAT(prompt_of(source, {"t", "<t>"}), ElementsAre(kTurn, kLess, kLetterT, kGreater, kEos));
  EXPECT_THAT(prompt_of(source, {"t><s", ""}),
              ElementsAre(kLess, kLetterT, kGreater, kLess, kLetterS, kGreater, kEos));
  EXPECT_THAT(prompt_of("<{{ messages[0].content }}>", {"t", "t"}), ElementsAre(kLess, kLetterT, kGreater));
}

TEST(ChatPrompt, HasOneBosAndNoAddedEos) {
  for (const char* source : {"t", "{{ bos_token }}t", "<s><s>t"}) {
    EXPECT_THAT(prompt_of(source, {}, true), ElementsAre(kBos, kLetterT)) << source;
  }
  EXPECT_THAT(prompt_of("t", {}, false), ElementsAre(kLetterT));
  EXPECT_THAT(prompt_of("{{ bos_token }}t", {}, false), ElementsAre(kBos, kLetterT));
  EXPECT_THAT(prompt_of("{{ messages[0].content }}", {"user", "<s>"}, true),
              ElementsAre(kBos, kLess, kLetterS, kGreater));
}

std::string loaded_text(const Checkpoint& checkpoint) {
  const std::optional<ChatTemplate> chat = load_chat_template(checkpoint);
  return chat ? chat->render(Json::object()).text : "(none)";
}

std::string loaded_text(const TempFolder& folder) {
  Checkpoint checkpoint;
  checkpoint.format = CheckpointFormat::kHuggingFace;
  checkpoint.path = folder.path();
  return loaded_text(checkpoint);
}

TEST(LoadChatTemplate, FromGguf) {
  Checkpoint checkpoint;
  checkpoint.path = "model.gguf";
  EXPECT_EQ(loaded_text(checkpoint), "(none)");
  checkpoint.metadata.set("tokenizer.chat_template", std::string("{{ 1 + 1 }}"));
  EXPECT_EQ(loaded_text(checkpoint), "2");
  checkpoint.metadata.set("tokenizer.chat_template", std::string("{{"));
  EXPECT_THAT(error_of<FormatError>([&] { loaded_text(checkpoint); }),
              Mentions("model.gguf: tokenizer.chat_template: line 1"));
}

TEST(LoadChatTemplate, FromAFolderInOrderOfPreference) {
  const TempFolder folder;
  EXPECT_EQ(loaded_text(folder), "(none)");
  folder.write("tokenizer_config.json", R"({"chat_template": null})");
  EXPECT_EQ(loaded_text(folder), "(none)");
  folder.write(
      "tokenizer_config.json",
      R"({"chat_template": [{"name": "rag", "template": "a"}, {"name": "default", "template": "b"}]})");
  EXPECT_EQ(loaded_text(folder), "b");
  folder.write("tokenizer_config.json", R"({"chat_template": "c"})");
  EXPECT_EQ(loaded_text(folder), "c");
  folder.write("chat_template.json", R"({"chat_template": "d"})");
  EXPECT_EQ(loaded_text(folder), "d");
  folder.write("chat_template.jinja", "\xEF\xBB\xBFx\r\ny\r\n");
  EXPECT_EQ(loaded_text(folder), "x\ny");
}

TEST(LoadChatTemplate, NamesWhatIsWrongWithAField) {
  const std::pair<const char*, const char*> cases[] = {
      {"[]", "JSON object"},
      {R"({"chat_template": 5})", "string or a list"},
      {R"({"chat_template": ["a"]})", "'name'"},
      {R"({"chat_template": [{"name": "rag", "template": "a"}]})", "'default'"},
  };
  const TempFolder folder;
  for (const auto& [settings, cause] : cases) {
    folder.write("tokenizer_config.json", settings);
    EXPECT_THAT(error_of<FormatError>([&] { loaded_text(folder); }),
                Mentions("tokenizer_config.json", cause));
  }
}

}  // namespace
}  // namespace suri::testing
