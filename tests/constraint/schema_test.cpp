#include <nlohmann/json.hpp>

#include "base/json.h"
#include "constraint/rig.h"
#include "support/files.h"

namespace suri::testing {
namespace {

TEST(Schema, AgreesWithAValidator) {
  const Json cases = read_json_file(fixture("constraint/schema_cases.json"));
  ASSERT_GE(cases.size(), 100U);
  for (const Json& known : cases) {
    SCOPED_TRACE(known["schema"].dump());
    const GrammarPointer grammar = schema(known["schema"].dump());
    expect_verdicts(grammar, known["valid"].get<Strings>(), known["invalid"].get<Strings>());
    for (uint32_t seed = 0; seed < 2; ++seed)
      EXPECT_TRUE(Json::accept(random_reply(*grammar, small_index(), seed).value_or("0")));
  }
}

TEST(Schema, WhiteSpaceIsBounded) {
  expect_verdicts(schema("{}"), {"{ \"a\" : [\n\t1,\n    2\n] }", "[\n" + std::string(64, ' ') + "]"},
                  {"[  ]", "[\n\n]", "[\n" + std::string(65, ' ') + "]", " 1", "1 "});
}

TEST(Schema, LengthsCountCharactersAndAreNotUnrolled) {
  const auto quoted = [](size_t length) { return '"' + std::string(length, 'a') + '"'; };
  expect_verdicts(schema(R"({"minLength": 99999, "maxLength": 100000, "pattern": "^(aa)*$"})"),
                  {quoted(100000)}, {quoted(99999), quoted(100002)});
  expect_verdicts(schema(R"({"minLength": 2, "maxLength": 2})"), {"\"é🦆\"", R"("\ud83e\udd86\n")"},
                  {R"("\ud83e\udd86")", R"("\ud83eab")", "\"a\n\"", R"("\x41a")"});
}

TEST(Schema, ACountedClassIsALength) {
  expect_verdicts(schema(R"({"pattern": "^[a-cé]{2,4}$", "maxLength": 3})"), {R"("ab")", R"("\u00e9ac")"},
                  {R"("a")", R"("abca")", R"("ad")"});
  expect_verdicts(schema(R"({"type": "string", "not": {"pattern": "^a{2,3}$"}})"),
                  {R"("")", R"("a")", R"("ab")", R"("aaaa")"}, {R"("aa")", R"("aaa")"});
  expect_verdicts(schema(R"({"pattern": "^a{2,3}"})"), {R"("aaaab")"}, {R"("ab")"});
}

TEST(Schema, Numbers) {
  expect_verdicts(schema(R"({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1})"),
                  {"0.5", "0.9999999999999999"},
                  {"0", "0.0", "1", "0.99999999999999999", "-0.1", "00.5", ".5"});
  expect_verdicts(schema(R"({"minimum": 0, "multipleOf": 0.0001})"), {"0.0075", "1e-04", "1.5E+3"},
                  {"0.00751", "1e-5", "-0"});
  expect_verdicts(
      schema(R"({"type": "integer", "minimum": -9223372036854775808, "maximum": 18446744073709551615})"),
      {"-9223372036854775808", "18446744073709551615"}, {"18446744073709551616", "1.0", "1e2"});
  expect_verdicts(schema(R"({"type": "number"})"), {"-0", "1e-07", "1.5e+200"}, {"1e999", "1.", "01", "+1"});
}

TEST(Schema, Formats) {
  const auto check = [](const char* format, Strings good, Strings bad) {
    for (Strings* texts : {&good, &bad})
      std::ranges::for_each(*texts, [](std::string& text) { text = Json(text).dump(); });
    expect_verdicts(schema(Json{{"format", format}}.dump()), good, bad);
  };
  check("date", {"2024-02-29", "2000-02-29", "1999-12-31"},
        {"2023-02-29", "1900-02-29", "2024-04-31", "0000-01-01"});
  check("date-time", {"2024-01-01T23:59:59.5+05:30"}, {"2024-01-01T24:00:00Z", "2024-01-01T00:00:00"});
  check("duration", {"P1Y2M3DT4H", "PT5S", "P2W"}, {"P", "PT", "P1Y2W", "P1S"});
  check("email", {"a.b+c@example.org"}, {"a..b@example.org", "a@b", "a b@example.org"});
  check("hostname", {"a-1.example"}, {"-a", "a..b", std::string(64, 'a')});
  check("ipv4", {"0.10.199.255"}, {"1.2.3", "1.2.3.256", "01.2.3.4"});
  check("ipv6", {"::", "1::", "1:2:3:4:5:6:7:8", "1:2:3:4:5:6::8", "::ffff:1.2.3.4"},
        {"1:2:3:4:5:6:7", "1::2::3", "1:2:3:4:5:6:7::8", "12345::"});
  check("uri", {"https://u@example.org:80/a%20b?q=1#f", "urn:a:b"},
        {"/relative", "http://a b", "http://a/%zz"});
  check("uri-reference", {"", "../a?b", "#c"}, {"a b", "\\a"});
  check("uri-template", {"file:///{+path}/{a.b,c:3,d*}"}, {"{open", "{a b}", "{}"});
  check("uuid", {"123e4567-e89b-12d3-A456-426614174000"}, {"123e4567e89b12d3a456426614174000"});
  check("json-pointer", {"", "/a~0/1"}, {"a", "/~2"});
}

TEST(Schema, References) {
  expect_verdicts(
      schema(
          R"({"$id": "https://example.org/a/root", "type": "array", "prefixItems": [{"$ref": "../leaf"}, {"$ref": "#mark"}, {"$ref": "#/$defs/a~1b%25"}], "items": {"$ref": "#"},
      "$defs": {"x": {"$id": "/leaf", "type": "null"}, "y": {"$anchor": "mark", "const": 1}, "a/b%": {"const": 2}}})"),
      {"[null,1,2,[null,1,2,[]]]"}, {"[1]", "[null,2]", "[null,1,1]", "[null,1,2,[1]]"});
}

TEST(Schema, OneOf) {
  Json models;
  for (const char* kind : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
    const std::string own = std::string("of_") + kind;
    models.push_back(
        {{"type", "object"},
         {"properties",
          {{"kind", {{"const", kind}}}, {own, {{"type", "null"}}}, {own + "2", {{"type", "null"}}}}},
         {"required", {own}}});
  }
  expect_verdicts(schema(Json{{"oneOf", models}}.dump()), {R"({"of_c":null,"kind":"c"})"},
                  {R"({"of_a":null,"of_b":null})", R"({"kind":"a","of_b":null})"});
  expect_verdicts(
      schema(
          R"({"oneOf": [{"type": "object", "properties": {"m": {"additionalProperties": {"type": "string"}}}, "required": ["a"]},
     {"type": "object", "properties": {"m": {"additionalProperties": {"type": "string"}}}, "required": ["b"]}, {"type": "number", "maximum": 1e300}, {"type": "string", "format": "date"}]})"),
      {R"({"a":1})", "5", R"("2020-01-01")"}, {R"({"a":1,"b":1})", "{}"});
}

TEST(Schema, OlderDrafts) {
  expect_verdicts(
      schema(
          R"({"$schema": "http://json-schema.org/draft-04/schema#", "definitions": {"n": {"id": "#n", "minimum": 1, "exclusiveMinimum": true}},
      "items": [{"$ref": "#n", "maximum": 0}], "additionalItems": false, "dependencies": {"a": ["b"], "c": {"required": ["d"]}}})"),
      {"[2]", R"({"a":1,"b":1})", R"({"d":1,"c":1})"}, {"[1]", "[2,2]", R"({"a":1})", R"({"c":1})"});
}

TEST(Schema, RepeatedNamesAndItemsDoNotCount) {
  expect_verdicts(schema(R"({"minProperties": 2})"), {R"({"a":1,"b":1})"},
                  {R"({"a":1,"a":1})", R"({"é":1,"\u00e9":1})"});
  expect_verdicts(schema(R"({"items": {"type": "string"}, "uniqueItems": true})"), {R"(["a","ab",""])"},
                  {R"(["a","b","a"])"});
  expect_verdicts(schema(R"({"items": {"enum": [1, "a", null]}, "uniqueItems": true})"), {R"([null,"a",1])"},
                  {"[1,1]", "[2]"});
}

TEST(Schema, RefusalsNameTheKeywordAndItsPath) {
  const auto refusal = [](const std::string& inner) {
    return error_of([&] { schema(R"({"properties": {"a/b": )" + inner + "}}"); });
  };
  for (const auto& [inner, keyword] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"uniqueItems": true})", "uniqueItems"},
           {R"({"pattern": "(a)\\1"})", "pattern"},
           {R"({"$ref": "https://example.org/other"})", "$ref"},
           {R"({"$dynamicRef": "#a"})", "$dynamicRef"},
           {R"({"type": "number", "not": {"multipleOf": 2}})", "not"},
           {R"({"oneOf": [{"type": "integer"}, {"type": "number"}]})", "oneOf"},
           {R"({"allOf": [{}], "unevaluatedProperties": false})", "unevaluatedProperties"},
           {R"({"format": "regex"})", "format"},
           {R"({"not": {"type": "string", "format": "uri"}})", "not"},
           {R"({"minLength": -1})", "minLength"},
           {R"({"type": "text"})", "type"},
           {R"({"required": "a"})", "required"},
           {R"({"multipleOf": 0})", "multipleOf"},
           {R"({"$ref": "#/properties/a~1b"})", "$ref"}}) {
    EXPECT_THAT(refusal(inner), Mentions("test.json", keyword, "#/properties/a~1b"));
  }
  EXPECT_THAT(error_of([] {
                schema(R"({"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]})");
              }),
              Mentions("no value is valid"));
}

}  // namespace
}  // namespace suri::testing
