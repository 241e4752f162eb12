// What is decided without a network. tests/cli/test_download.py covers the transfers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "download/checksum.h"
#include "download/gguf_names.h"
#include "download/observer.h"
#include "download/selection.h"
#include "download/settings.h"
#include "download/url.h"
#include "support/errors.h"
#include "support/files.h"

namespace suri::download {
namespace {

using suri::testing::error_of;
using suri::testing::Mentions;
using suri::testing::TempFolder;
using ::testing::ElementsAre;

Selection select_from(const std::vector<std::string>& paths, const std::string& tag = "") {
  Listing listing;
  for (const std::string& path : paths) listing[path] = {};
  return select_model(listing, {.repository = "a/b", .tag = tag});
}

HubSettings settings_with(std::map<std::string, std::string> variables) {
  variables.try_emplace("HOME", "/home/me");
  return settings_from([&](const char* name) { return variables[name]; });
}

TEST(ModelRequest, SplitsTheTagFromTheName) {
  const ModelRequest request = parse_model_request("Some-One/Model_2.5-GGUF:q8_0");
  EXPECT_EQ(request.repository, "Some-One/Model_2.5-GGUF");
  EXPECT_EQ(request.tag, "q8_0");
  EXPECT_EQ(parse_model_request("a/b").tag, "");
  EXPECT_EQ(parse_model_request("a/b:latest").tag, "");
}

TEST(ModelRequest, RefusesWhatIsNoRepository) {
  for (const char* text :
       {"", "a", "a/", "/b", "a/b/c", "../b", "a/.", "a--b/c", "a/b:", "a/b?x", "a/b c", "a:q/b"}) {
    EXPECT_THAT(error_of<ArgumentError>([&] { parse_model_request(text); }), Mentions("OWNER/NAME")) << text;
  }
}

TEST(GgufNames, FindTheType) {
  const std::map<std::string, std::string> types = {{"Model-7B-Q4_K_M.gguf", "Q4_K_M"},
                                                    {"model.q4_k.gguf", "Q4_K"},
                                                    {"model_q8_0_imatrix.gguf", "Q8_0"},
                                                    {"Model-UD-IQ2_XXS.gguf", "IQ2_XXS"},
                                                    {"model-f16-Q4_0_4_4.gguf", "Q4_0_4_4"},
                                                    {"model-bf16.gguf", "BF16"},
                                                    {"model-TQ1_0.gguf", "TQ1_0"},
                                                    {"model-MXFP4_MOE.gguf", "MXFP4_MOE"},
                                                    {"Q6_K/model-00001-of-00002.gguf", "Q6_K"},
                                                    {"QwQ-32B-Qwen2-seq2seq.gguf", ""}};
  for (const auto& [path, type] : types) EXPECT_EQ(quant_of(path), type) << path;
}

TEST(GgufNames, MatchTagsAsWholeWords) {
  EXPECT_TRUE(has_tag("m-Q4_K_M.gguf", "q4_k_m"));
  EXPECT_TRUE(has_tag("m-UD-Q4_K_XL.gguf", "ud-q4_k_xl"));
  EXPECT_TRUE(has_tag("small/m.gguf", "Small"));
  EXPECT_FALSE(has_tag("m-Q4_K_M.gguf", "Q4_K"));
  EXPECT_FALSE(has_tag("m-Q4_K_M.gguf", "K_M"));
  EXPECT_FALSE(has_tag("m-IQ4_XS.gguf", "Q4_XS"));
  EXPECT_FALSE(has_tag("m-BF16.gguf", "F16"));
  EXPECT_FALSE(has_tag("m-f16-Q8_0.gguf", "F16"));
  EXPECT_FALSE(has_tag("m-UD-Q4_K_XL.gguf", "UD-Q4_K"));
}

TEST(GgufNames, TellModelsFromTheirCompanions) {
  for (const char* path : {"m.GGUF", "m-imatrix-Q4_K_M.gguf", "m-Q4_K_M-imatrix.gguf"}) {
    EXPECT_TRUE(is_gguf_model(path)) << path;
  }
  for (const char* path :
       {"mmproj-Q8_0.gguf", "m-MMPROJ-f16.gguf", "mmproj/m.gguf", "imatrix-Q8_0.gguf", "m-bf16-imatrix.gguf",
        "m-Q8_0.imatrix.gguf", "mtp-m-Q4_0.gguf", "m.gguf.part1of2"}) {
    EXPECT_FALSE(is_gguf_model(path)) << path;
  }
}

TEST(Selection, PrefersFourBitsAndThenMore) {
  std::vector<std::string> paths = {"m-IQ1_S.gguf", "m-F32.gguf",  "m-BF16.gguf",   "m-Q8_0.gguf",
                                    "m-Q6_K.gguf",  "m-Q4_0.gguf", "m-Q4_K_S.gguf", "m-Q4_K_M.gguf"};
  for (; !paths.empty(); paths.pop_back()) EXPECT_EQ(select_from(paths).gguf, paths.back());
}

TEST(Selection, PrefersThePlainFile) {
  const std::vector<std::string> paths = {"m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf",
                                          "m-UD-Q4_K_M.gguf", "m-Q4_K_M.gguf", "model.safetensors"};
  EXPECT_THAT(select_from(paths).paths, ElementsAre("m-Q4_K_M.gguf"));
  EXPECT_THAT(select_from(paths, "UD-Q4_K_M").paths, ElementsAre("m-UD-Q4_K_M.gguf"));
}

TEST(Selection, NamesWhatIsMissing) {
  EXPECT_THAT(error_of([] { select_from({"m-00002-of-00002.gguf"}); }),
              Mentions("a/b", "m-00001-of-00002.gguf"));
  EXPECT_THAT(error_of([] { select_from({"model.safetensors"}); }), Mentions("config.json"));
  EXPECT_THAT(error_of([] {
                select_from({"config.json", "pytorch_model.bin"});
              }),
              Mentions("model.safetensors"));
}

TEST(Listing, SurvivesBeingSaved) {
  const Listing listing = {{"config.json", {.size = 3, .git_id = std::string(40, 'a')}},
                           {"é/\"m\".gguf",
                            {.size = uint64_t{5} << 32,
                             .git_id = std::string(40, 'b'),
                             .sha256 = std::string(64, 'c'),
                             .xet_hash = std::string(64, 'd')}}};
  EXPECT_EQ(parse_saved_listing(format_saved_listing(listing), "saved"), listing);
}

TEST(Listing, ContainedPathsStayBelowTheirFolder) {
  const std::vector<std::string> pieces = {"a", ".", "..", "/", "/", "\\", " "};
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string path;
    for (size_t count = random() % 7; count > 0; --count) path += pieces[random() % pieces.size()];
    if (!is_contained_path(path)) continue;
    ++accepted;
    EXPECT_EQ((std::filesystem::path("/cache") / path).lexically_normal().string(), "/cache/" + path);
  }
  EXPECT_GT(accepted, 500);
  EXPECT_FALSE(is_contained_path(std::string_view("..\0a", 4)));
}

TEST(Checksum, MatchesPublishedValues) {
  Checksum large({.size = 3, .sha256 = "set"});
  large.add("a");
  large.add("bc");
  EXPECT_EQ(large.finish(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Checksum({.size = 0}).finish(), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");  // git's empty blob
}

TEST(Settings, FindTheCacheInOrder) {
  std::map<std::string, std::string> variables;
  EXPECT_EQ(settings_with(variables).cache, "/home/me/.cache/huggingface/hub");
  variables["XDG_CACHE_HOME"] = "/xdg";
  EXPECT_EQ(settings_with(variables).cache, "/xdg/huggingface/hub");
  variables["HF_HOME"] = "~/hf";
  EXPECT_EQ(settings_with(variables).cache, "/home/me/hf/hub");
  variables["HUGGINGFACE_HUB_CACHE"] = "/old";
  EXPECT_EQ(settings_with(variables).cache, "/old");
  variables["HF_HUB_CACHE"] = "/new";
  EXPECT_EQ(settings_with(variables).cache, "/new");
  EXPECT_EQ(settings_with(variables).token_file, "/home/me/hf/token");
}

TEST(Settings, CheckTheirValues) {
  EXPECT_EQ(settings_with({{"HF_ENDPOINT", "https://hub.example/path//"}}).endpoint,
            "https://hub.example/path");
  EXPECT_TRUE(settings_with({{"HF_HUB_OFFLINE", "true"}}).offline);
  EXPECT_FALSE(settings_with({{"HF_HUB_OFFLINE", "0"}}).offline);
  EXPECT_THAT(error_of([] { settings_with({{"HF_ENDPOINT", "hub.example"}}); }), Mentions("HF_ENDPOINT"));
  EXPECT_THAT(error_of([] { settings_with({{"HF_HUB_DOWNLOAD_TIMEOUT", "soon"}}); }), Mentions("soon"));
}

TEST(Settings, ReadTheTokenWithoutShowingIt) {
  const TempFolder folder;
  const std::string file = folder.write("token", "\xEF\xBB\xBFsaved\r\n");
  EXPECT_EQ(access_token({.token_file = file}), "saved");
  EXPECT_EQ(access_token({.token = "given", .token_file = file}), "given");
  EXPECT_EQ(access_token(settings_with({{"HF_TOKEN_PATH", file}, {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"}})),
            "");
  EXPECT_THAT(error_of([] { access_token({.token = "secret\nX: y"}); }), ::testing::Not(Mentions("secret")));
}

TEST(Url, OriginsTellHostsPortsAndSchemesApart) {
  EXPECT_EQ(origin_of("https://hub.example/a?b"), "https://hub.example:443");
  EXPECT_EQ(origin_of("http://hub.example:443@other.example/"), "http://other.example:80");
  EXPECT_THAT(error_of([] { origin_of("ftp://hub.example/a"); }), Mentions("HTTP"));
}

TEST(Url, FindsTheNextPage) {
  EXPECT_EQ(next_link(R"(<a>; rel="prev", <b?c=1,2>; rel="next")"), "b?c=1,2");
  EXPECT_EQ(next_link("<a>;rel=next"), "a");
  EXPECT_EQ(next_link(R"(<a>; rel="xet-auth")"), "");
  EXPECT_EQ(next_link("<a"), "");
}

TEST(FormatBytes, RoundsIntoTheNextUnit) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(999'999), "1.0 MB");
  EXPECT_EQ(format_bytes(269'060'552), "269.1 MB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "18.4 EB");
}

}  // namespace
}  // namespace suri::download
