#include "constraint/schema/formats.h"

#include <map>
#include <mutex>

#include "base/error.h"
#include "constraint/languages/pattern.h"

namespace suri::constraint {
namespace {

struct Format {
  std::string pattern;
  uint32_t most = kUnbounded;
  std::optional<Language> language;  // once it has been used
};

using Formats = std::map<std::string, Format, std::less<>>;

// RFC 3339, without the year 0 and leap seconds, which common parsers refuse.
void add_times(Formats& formats) {
  const std::string year = R"(([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9]))";
  const std::string fourth = "(0[48]|[2468][048]|[13579][26])";
  const std::string date = fmt::format(
      R"(({0}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|(\d\d{1}|{1}00)-02-29))",
      year, fourth);
  const std::string minute = R"(([01]\d|2[0-3]):[0-5]\d)";
  const std::string time = minute + R"(:[0-5]\d(\.\d{1,9})?(Z|[+-])" + minute + ")";
  formats["date"] = {date};
  formats["time"] = {time};
  formats["date-time"] = {date + "T" + time};
  const std::string span = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
  formats["duration"] = {R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)()" + span + ")?|" + span + R"(|\d+W))"};
}

void add_addresses(Formats& formats) {
  const std::string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  const std::string ipv4 = "(" + byte + R"(\.){3})" + byte;
  const std::string group = "[0-9a-fA-F]{1,4}";
  std::string ipv6 = fmt::format("({0}:){{6}}({0}:{0}|{1})", group, ipv4);
  for (int before = 0; before <= 7; ++before) {  // "::" stands for at least one group
    ipv6 += before == 0 ? "|::" : fmt::format("|({}:){{{}}}:", group, before);
    if (before == 6) ipv6 += "(" + group + ")?";
    if (before < 6) ipv6 += fmt::format("({0}|({0}:){{0,{2}}}({0}:{0}|{1}))?", group, ipv4, 5 - before);
  }
  const std::string label = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
  const std::string word = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+";
  const std::string domain_word = "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?";
  formats["ipv4"] = formats["ip-address"] = {ipv4};
  formats["ipv6"] = {ipv6};
  formats["hostname"] = formats["host-name"] =
      formats["idn-hostname"] = {label + R"((\.)" + label + ")*", 253};
  formats["email"] = formats["idn-email"] = {fmt::format(R"({0}(\.{0})*@{1}(\.{1})+)", word, domain_word)};
}

// RFC 3986, 3987 and 6570. A host is a name or an IPv4 address.
void add_uris(Formats& formats) {
  const std::string escape = "%[0-9a-fA-F]{2}";
  const std::string wide = R"(\u00A0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD})";
  for (const std::string kind : {"uri", "iri"}) {
    const auto any_of = [&](std::string_view more) {
      return fmt::format("([A-Za-z0-9._~!$&'()*+,;={}{}-]|{})", more, kind == "iri" ? wide : "", escape);
    };
    const std::string path = "(/" + any_of(":@") + "*)*";
    const std::string rooted =
        fmt::format(R"(//({}*@)?{}*(:\d*)?{}|/({}+{})?)", any_of(":"), any_of(""), path, any_of(":@"), path);
    const std::string ending = fmt::format(R"((\?{0}*)?(#{0}*)?)", any_of(":@/?"));
    const std::string absolute =
        fmt::format("[A-Za-z][A-Za-z0-9+.-]*:({}|{}+{})?", rooted, any_of(":@"), path);
    formats[kind] = {absolute + ending};
    formats[kind + "-reference"] = {
        fmt::format("({}|{}|{}+{})?{}", absolute, rooted, any_of("@"), path, ending)};
  }
  formats["url"] = formats["uri"];
  const std::string letter = R"((\w|)" + escape + ")";
  const std::string variable = letter + R"((\.?)" + letter + R"()*(:[1-9]\d{0,3}|\*)?)";
  formats["uri-template"] = {
      fmt::format(R"(([!#$&(-;=?-\[\]_a-z~{0}]|{1}|\{{[+#./;?&]?{2}(,{2})*\}})*)", wide, escape, variable)};
}

Formats list_formats() {
  Formats formats;
  add_times(formats);
  add_addresses(formats);
  add_uris(formats);
  const std::string pointer = "(/([^/~]|~[01])*)*";
  formats["json-pointer"] = {pointer};
  formats["relative-json-pointer"] = {R"((0|[1-9]\d*)(#|)" + pointer + ")"};
  formats["uuid"] = {"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"};
  formats["uuid4"] = {"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"};
  formats["byte"] = {"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"};
  return formats;
}

}  // namespace

std::optional<Texts> texts_of_format(std::string_view name) {
  if (name == "regex") throw UnsupportedError("'regex' cannot be enforced");
  static std::mutex mutex;
  static Formats formats = list_formats();
  const std::lock_guard lock(mutex);
  const auto found = formats.find(name);
  if (found == formats.end()) return std::nullopt;
  Format& format = found->second;
  if (!format.language) format.language = compile_pattern(format.pattern, Match::kWhole);
  return Texts{*format.language, 0, format.most, true};
}

}  // namespace suri::constraint
