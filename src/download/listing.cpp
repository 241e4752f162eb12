#include "download/listing.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/json.h"

namespace suri::download {
namespace {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;
constexpr size_t kMaxRemotePathBytes = 1024;
constexpr int kSavedListingVersion = 1;

bool is_hexadecimal(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Null if there is no such member.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

void check_path(const std::string& path, const std::string& source) {
  if (path.size() > kMaxRemotePathBytes) {
    throw LimitError("{}: the file name {} is longer than the limit of {} bytes", source, quote(path),
                     kMaxRemotePathBytes);
  }
  if (!is_contained_path(path)) {
    throw FormatError("{}: the file name {} is not a path inside the repository", source, quote(path));
  }
}

struct FileFields {
  const Json& size;
  const Json& git_id;
  const Json& sha256;
  const Json& xet_hash;
};

RemoteFile checked_file(const std::string& path, const FileFields& fields, const std::string& source) {
  check_path(path, source);
  if (!fields.size.is_number_unsigned() || fields.size.get<uint64_t>() > kMaxRemoteFileBytes) {
    throw FormatError("{}: the size of {} is not a number from 0 to {}", source, quote(path),
                      kMaxRemoteFileBytes);
  }
  const auto hash = [&](const Json& value, size_t digits) {
    std::string text = text_of(value);
    if (!is_hexadecimal(text, digits)) {
      throw FormatError("{}: the checksum of {} is {}, not {} hexadecimal digits", source, quote(path),
                        quote(text), digits);
    }
    return text;
  };
  RemoteFile file{.size = fields.size.get<uint64_t>(), .git_id = hash(fields.git_id, kSha1Digits)};
  if (!fields.sha256.is_null()) file.sha256 = hash(fields.sha256, kSha256Digits);
  if (is_hexadecimal(text_of(fields.xet_hash), kSha256Digits)) file.xet_hash = text_of(fields.xet_hash);
  return file;
}

}  // namespace

bool is_commit(std::string_view text) { return is_hexadecimal(text, kSha1Digits); }

bool is_contained_path(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return false;
  while (true) {
    const size_t slash = path.find('/');
    const std::string_view name = path.substr(0, slash);
    if (name.empty() || name == "." || name == "..") return false;
    if (slash == std::string_view::npos) return true;
    path.remove_prefix(slash + 1);
  }
}

std::string parse_revision(std::string_view json, const std::string& source) {
  std::string commit = text_of(member(parse_json(json, source), "sha"));
  if (!is_commit(commit)) throw FormatError("{}: 'sha' is {}, not a commit", source, quote(commit));
  return commit;
}

bool add_tree_page(Listing& listing, std::string_view json, const std::string& source) {
  const Json page = parse_json(json, source);
  if (!page.is_array()) throw FormatError("{}: not a list of files", source);
  for (const Json& entry : page) {
    if (text_of(member(entry, "type")) != "file") continue;
    const Json& sha256 = member(member(entry, "lfs"), "oid");
    if (text_of(sha256).starts_with('*')) return false;
    const std::string path = text_of(member(entry, "path"));
    listing[path] = checked_file(
        path, {member(entry, "size"), member(entry, "oid"), sha256, member(entry, "xetHash")}, source);
  }
  return true;
}

std::string format_saved_listing(const Listing& listing) {
  Json::object_t files;
  files.reserve(listing.size());
  for (const auto& [path, file] : listing) {
    Json entry = {{"size", file.size}, {"blob_id", file.git_id}};
    if (!file.sha256.empty()) {
      entry["lfs_sha256"] = file.sha256;
      entry["lfs_size"] = file.size;
    }
    if (!file.xet_hash.empty()) entry["xet_hash"] = file.xet_hash;
    files.emplace_back(path, std::move(entry));  // operator[] would search all the keys so far
  }
  return Json{{"format_version", kSavedListingVersion}, {"files", std::move(files)}}.dump(1);
}

Listing parse_saved_listing(std::string_view json, const std::string& source) {
  const Json saved = parse_json(json, source);
  const Json& files = member(saved, "files");
  if (member(saved, "format_version") != kSavedListingVersion || !files.is_object()) {
    throw FormatError("{}: not a list of files of version {}", source, kSavedListingVersion);
  }
  Listing listing;
  for (const auto& [path, entry] : files.get_ref<const Json::object_t&>()) {
    const FileFields fields{member(entry, "size"), member(entry, "blob_id"), member(entry, "lfs_sha256"),
                            member(entry, "xet_hash")};
    listing[path] = checked_file(path, fields, source);
  }
  return listing;
}

std::vector<std::string> parse_shard_index(std::string_view json, const std::string& source) {
  const Json index = parse_json(json, source);
  const Json& weights = member(index, "weight_map");
  if (!weights.is_object() || weights.empty()) throw FormatError("{}: 'weight_map' names no files", source);
  std::set<std::string> shards;
  for (const Json& shard : weights) shards.insert(text_of(shard));
  for (const std::string& shard : shards) check_path(shard, source);
  return {shards.begin(), shards.end()};
}

}  // namespace suri::download
