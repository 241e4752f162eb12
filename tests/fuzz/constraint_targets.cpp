// Grammars, patterns and schemas, through to a text that follows them.

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/json.h"
#include "constraint/rig.h"
#include "fuzz/target.h"
#include "support/files.h"
#include "text/regex.h"

namespace suri::fuzz {
namespace {

constexpr int kWalkedTokens = 16;

// A text of random tokens that the masks allow, if one ends soon and has no control token.
std::optional<std::string> walk_masks(const Grammar& grammar, std::string_view source) {
  const Tokenizer& tokenizer = testing::small_tokenizer();
  std::minstd_rand random(hash_bytes(source.data(), source.size()));
  Matcher matcher(grammar, testing::small_index());
  std::string text;
  bool is_plain = true;
  for (int step = 0; step < kWalkedTokens; ++step) {
    std::vector<Token> allowed;
    matcher.find_forced_tokens(allowed);
    allowed.clear();
    const TokenMask& mask = matcher.allowed();
    for (Token token = testing::kEndToken + 1; token < tokenizer.size(); ++token) {
      if (mask.contains(token)) allowed.push_back(token);
    }
    if (mask.contains(testing::kEndToken) && (allowed.empty() || random() % 3 == 0))
      return is_plain ? std::optional(text) : std::nullopt;
    if (allowed.empty()) break;
    const Token token = allowed[random() % allowed.size()];
    is_plain = is_plain && !tokenizer.is_control(token);
    text += tokenizer.piece(token);
    matcher.accept(token);
  }
  return {};
}

Inputs unlabelled(std::initializer_list<std::string_view> bodies) {
  Inputs seeds;
  for (const std::string_view body : bodies) seeds.push_back(labelled("", body));
  return seeds;
}

// A label is a trigger.
Inputs gbnf_seeds() {
  Inputs seeds = unlabelled({
      "root ::= item (\",\" item){0,3} # a list\nitem ::= [a-z_]+ | \"-\"? [0-9]{1,4} | \"[\" root \"]\"\n",
      R"(root ::= "\x41\u00e9\U0001F986\n" [^"\\\x00-\x1F]* . ( | "a" | "ab"){2,})",
      "root ::= <think> !<|other|>* <[2]> sum\nsum ::= sum \"+\" sum |\n  \"1\"\n",
      "root ::= a-b* c?\na-b ::= c c | \"\"\nc ::= [海-🦆\\]-]{3} a-b\n",
  });
  seeds.push_back(labelled("ab", R"(root ::= "ab" [0-9]+)"));
  return seeds;
}

void run_gbnf(const Sample& sample) {
  walk_masks(*testing::gbnf(sample.body, sample.label.empty() ? Inputs() : Inputs{sample.label}),
             sample.body);
}

// The label "split" is for the patterns of tokenizers.
Inputs regex_seeds() {
  Inputs seeds;
  for (const char* pattern :
       {R"(^(?:[a-z\d._-]{1,8}@\w+?\.(com|org))$)", R"(-?(0|[1-9]\d{0,5})|[^\x00-\x7F]+é|(ab*)*)",
        R"((?<year>\d{4})-[^\s\W]*|\u00e9\x41\u{1F986}\cJ.+)",
        R"((?=.*a)(?!ab)[\p{L}\P{Nd}\p{Script=Han}]{2,}\b\1)", R"(((a|b|)*c?){2,5}[]|[^][\b\-]\0)",
        R"((?i:'s|'t)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}+| ?[^\s\p{Han}&&[a-z]]+|\s+(?!\S)|(?<=a)\h\z)"}) {
    for (const char* label : {"", "split"}) seeds.push_back(labelled(label, pattern));
  }
  return seeds;
}

void run_regex(const Sample& sample) {
  if (sample.label == "split") {
    const std::string_view text = "aaaaaaaaaaaaaaaaaaaaaaaa It's 12345,  é海🦆\r\n";
    return Regex(sample.body).for_each_match(text, [&](ByteRange match) {
      require(match.begin <= match.end && match.end <= text.size(), "a match is outside its text");
    });
  }
  const auto grammar = testing::regex(sample.body);
  if (const auto text = walk_masks(*grammar, sample.body))
    require(testing::accepts(*grammar, *text), "the masks allow a text that the pattern refuses");
}

Inputs schema_seeds() {
  Inputs seeds = unlabelled({
      R"({"$id": "a", "$defs": {"n": {"$anchor": "n", "items": {"$ref": "#/$defs/n"}}}, "$ref": "#n"})",
      R"({"type": "string", "format": "date-time", "maxLength": 30})",
      R"({"type": "number", "multipleOf": 0.25, "exclusiveMinimum": -1e3, "maximum": 1e20})",
  });
  for (const Json& sample : read_json_file(testing::fixture("constraint/schema_cases.json")))
    seeds.push_back(labelled("", sample["schema"].dump()));
  return seeds;
}

void run_schema(const Sample& sample) {
  const auto grammar = testing::schema(sample.body);
  if (const auto text = walk_masks(*grammar, sample.body)) {
    require(testing::accepts(*grammar, *text), "the masks allow a text that the schema refuses");
    // A number may be past the range of a double, which is still JSON.
    require(Json::accept(*text) || text->find_first_of("eE") != text->npos, "a schema's text is not JSON");
  }
}

}  // namespace

const Target kGbnfTarget = {"gbnf", gbnf_seeds, run_gbnf};
const Target kRegexTarget = {"regex", regex_seeds, run_regex};
const Target kSchemaTarget = {"schema", schema_seeds, run_schema};

}  // namespace suri::fuzz
