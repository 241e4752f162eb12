#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "base/text_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace suri::testing {
namespace {

namespace fs = std::filesystem;

class Files : public ::testing::Test {
 protected:
  static void replace(const std::string& path, std::string_view text) {
    AtomicFile file(path);
    file.write(text);
    file.commit();
  }

  auto entries() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  std::string make_pipe() const {
    std::string path = folder_.path() / "pipe";
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    return path;
  }

  TempFolder folder_;
};

TEST_F(Files, AreReadWholeUpToALimit) {
  const std::string bytes = std::string(200000, '\r') + '\xFF';
  const std::string path = folder_.write("f", bytes);
  EXPECT_TRUE(read_file(path) == bytes);
  EXPECT_THAT(error_of<IoError>([&] { read_file(path + "x"); }), Mentions(path + "x", "No such file"));
  EXPECT_THAT(error_of<IoError>([&] { read_file(folder_.path()); }), Mentions("directory"));
  fs::resize_file(path, kMaxTextFileBytes + 1);
  EXPECT_THAT(error_of<LimitError>([&] { read_file(path); }), Mentions(path, "256 MiB"));
}

TEST_F(Files, AreReplacedOnlyOnCommit) {
  const std::string path = folder_.write("f", "old");
  AtomicFile(path).write("abandoned");
  EXPECT_EQ(entries(), 1);
  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(read_file(path), "old");
  file.commit();
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, KeepTheirLinksAndPermissionsWhenReplaced) {
  const fs::path path = folder_.write("f", "old");
  const auto shared = static_cast<fs::perms>(0666);
  fs::permissions(path, shared);
  fs::create_symlink("f", folder_.path() / "link");
  replace(folder_.path() / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder_.path() / "link"));
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), shared);
}

TEST_F(Files, AreWrittenDirectlyIfTheyArePipes) {
  const std::string path = make_pipe();
  const FileDescriptor reader(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  replace(path, "text");
  EXPECT_EQ(read_stream(reader.get(), path), "text");
  EXPECT_TRUE(fs::is_fifo(path));
}

// As /dev/stdout is, when a program's output is captured in a temporary file.
TEST_F(Files, AreWrittenDirectlyIfTheyHaveLostTheirName) {
  const std::string path = folder_.write("f", "");
  const FileDescriptor held(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  fs::remove(path);
  const fs::path link = folder_.path() / "stdout";
  fs::create_symlink(fmt::format("/dev/fd/{}", held.get()), link);
  replace(link, "text");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_stream(held.get(), path), "text");
}

TEST_F(Files, NameThePathThatCannotBeWritten) {
  const std::string path = folder_.path() / "absent" / "f";
  EXPECT_THAT(error_of<IoError>([&] { replace(path, ""); }), Mentions(path, "No such file"));
  EXPECT_THAT(error_of<IoError>([&] { replace(folder_.path(), ""); }), Mentions("directory"));
}

TEST_F(Files, AreMappedReadAndReleased) {
  const std::string path = folder_.write("f", std::string(10000, 'a') + "xyz");
  const MappedFile file(path);
  ASSERT_EQ(file.bytes().size(), 10003);
  file.release(file.bytes().subspan(5000));
  EXPECT_EQ(file.bytes()[10000], std::byte{'x'});
  std::array<char, 2> part{};
  const auto target = std::as_writable_bytes(std::span(part));
  file.read(10001, target);
  EXPECT_THAT(part, ::testing::ElementsAre('y', 'z'));
  fs::resize_file(path, 10);
  EXPECT_THAT(error_of<IoError>([&] { file.read(9, target); }), Mentions(path, "cut"));
}

TEST_F(Files, AreMappedOnlyIfRegular) {
  EXPECT_TRUE(MappedFile(folder_.write("empty", "")).bytes().empty());
  for (const std::string& path : {make_pipe(), folder_.path().string()}) {
    EXPECT_THAT(error_of<IoError>([&] { const MappedFile file(path); }),
                Mentions(path, "not a regular file"));
  }
}

}  // namespace
}  // namespace suri::testing
