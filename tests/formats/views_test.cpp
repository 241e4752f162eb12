#include <atomic>
#include <numeric>
#include <thread>

#include "formats/checkpoint.h"
#include "formats/tensor_views.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/gguf_builder.h"

namespace suri::testing {
namespace {

using enum TensorType;
using ::testing::ElementsAre;

// Holds 0, 1, 2 and so on.
Tensor counting(const Shape& shape) {
  std::vector<float> values(Tensor{.shape = shape}.elements());
  std::iota(values.begin(), values.end(), 0.0F);
  return tensor_from_floats("t", shape, values);
}

// A source that is not mapped, and counts its reads.
struct Metered : RowSource {
  explicit Metered(Tensor tensor) : input(std::move(tensor)) {}
  void read(int64_t first, std::span<std::byte> target) const override {
    ++reads;
    input.source->read(first, target);
  }

  Tensor input;
  mutable std::atomic<int> reads = 0;
};

Tensor metered(Tensor tensor) {
  tensor.source = std::make_shared<Metered>(tensor);
  return tensor;
}

int reads_of(const Tensor& tensor) { return dynamic_cast<const Metered&>(*tensor.source).reads; }

// As loading does it: pieces of `step` rows, shared among threads.
std::vector<float> read_in_pieces(const Tensor& tensor, int64_t step) {
  std::vector<float> values(tensor.elements());
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t row = next.fetch_add(step); row < tensor.rows(); row = next.fetch_add(step)) {
      const int64_t count = std::min(step, tensor.rows() - row);
      tensor.read_floats(row, std::span(values).subspan(row * tensor.columns(), count * tensor.columns()));
    }
  };
  std::array threads = {std::thread(work), std::thread(work), std::thread(work)};
  for (std::thread& thread : threads) thread.join();
  return values;
}

TEST(Tensors, RefuseReadsOutsideTheirRows) {
  const Tensor tensor = counting({2, 3});
  std::vector<float> values(4);
  EXPECT_THAT(error_of<ArgumentError>([&] { tensor.read_floats(2, values); }), Mentions("'t'", "row 2 of 3"));
  EXPECT_THROW(tensor.read_floats(-1, values), ArgumentError);
  EXPECT_THROW(tensor.read_floats(0, std::span(values).first(3)), ArgumentError);
  EXPECT_THAT(error_of<ArgumentError>([&] { tensor_from_floats("t", {5}, values); }),
              Mentions("16 bytes", "[5]"));
}

TEST(Views, SliceAndStayMapped) {
  const Tensor tensor = counting({2, 2, 2});
  const Tensor slice = slice_rows(slice_rows(tensor, 1, 3), 1, 2);
  EXPECT_THAT(slice.shape, ElementsAre(2, 2));
  EXPECT_THAT(slice.to_floats(), ElementsAre(4, 5, 6, 7));
  EXPECT_EQ(slice.source->mapped().data(), &tensor.source->mapped()[16]);
  EXPECT_EQ(slice.source->mapped().size(), 16);
  EXPECT_THAT(error_of<FormatError>([&] { slice_rows(tensor, 3, 2); }), Mentions("'t'", "[2, 2, 2]"));
}

TEST(Views, SelectRowsInFewReads) {
  const auto reads = [](const std::vector<float>& rows) {
    const Tensor input = metered(counting({1, 100}));
    const auto source_row = [&](int64_t row) { return static_cast<int64_t>(rows[row]); };
    EXPECT_EQ(select_rows(input, std::ssize(rows), source_row).to_floats(), rows);
    return reads_of(input);
  };
  EXPECT_EQ(reads({4, 5, 6, 7}), 1);
  EXPECT_EQ(reads({10, 13, 11, 14, 12, 15, 15}), 1);
  EXPECT_EQ(reads({90, 91, 92, 0, 1, 50}), 3);
  EXPECT_THAT(error_of([&] { reads({0, 100}); }), Mentions("'t'", "no row 100"));
}

TEST(Views, ReshapeToAnyRowLength) {
  const Tensor tensor = counting({6, 10});
  for (const Shape& shape : std::vector<Shape>{{6, 5, 2}, {4, 15}, {60}, {1, 60}, {20, 3}}) {
    EXPECT_EQ(read_in_pieces(reshape(tensor, shape), 1), tensor.to_floats());
    EXPECT_EQ(read_in_pieces(reshape(metered(tensor), shape), 2), tensor.to_floats());
  }
  EXPECT_THAT(error_of<FormatError>([&] { reshape(tensor, {7, 9}); }), Mentions("[6, 10]", "[7, 9]"));
  EXPECT_THROW(reshape(tensor, {-6, -10}), FormatError);
  EXPECT_THROW(reshape(convert(counting({64}), kQ8_0), {32, 2}), FormatError);
}

TEST(Views, TransposeEachMatrix) {
  const Tensor tensor = counting({19, 35, 3});
  std::vector<float> expected;
  for (int i = 0; i < 35 * 19 * 3; ++i) {
    const int matrix_start = i - i % (35 * 19);
    const int source = matrix_start + i % 35 * 19 + i / 35 % 19;
    expected.push_back(static_cast<float>(source));
  }
  const TempFolder folder;
  const auto data = tensor.source->mapped();
  const GgufBuilder file =
      GgufBuilder().tensor("t", kF32, {19, 35, 3}, {reinterpret_cast<const char*>(data.data()), data.size()});
  const Tensor stored = open_checkpoint(folder.write("m.gguf", file.bytes())).get("t");
  for (const Tensor& input : {tensor, stored, convert(tensor, kF16)}) {
    const Tensor view = transpose(input);
    EXPECT_THAT(view.shape, ElementsAre(35, 19, 3));
    for (const int step : {1, 7, 64}) EXPECT_EQ(read_in_pieces(view, step), expected);
  }
  EXPECT_THAT(error_of([&] { transpose(convert(counting({32}), kQ4_0)); }), Mentions("'t'", "Q4_0"));
}

TEST(Views, TransposeFetchesAMatrixOnce) {
  const Tensor input = metered(counting({40, 8}));
  read_in_pieces(transpose(input), 2);
  EXPECT_EQ(reads_of(input), 1);
}

TEST(Views, Stack) {
  const Tensor whole = counting({2, 9});
  const Tensor stacked = stack({slice_rows(whole, 0, 3), slice_rows(whole, 3, 3), slice_rows(whole, 6, 3)});
  EXPECT_THAT(stacked.shape, ElementsAre(2, 3, 3));
  for (const int step : {1, 2, 8}) EXPECT_EQ(read_in_pieces(stacked, step), whole.to_floats());
  EXPECT_THAT(stack({counting({}), counting({})}).shape, ElementsAre(2));
  EXPECT_THAT(error_of<FormatError>([&] { stack({whole, counting({2, 8})}); }), Mentions("[2, 8]", "[2, 9]"));
  EXPECT_THAT(error_of<FormatError>([&] { stack({whole, convert(whole, kF16)}); }), Mentions("F16", "F32"));
}

TEST(Views, MapValuesOnlyWhenRead) {
  const Tensor input = metered(convert(counting({2, 2}), kBF16));
  const Tensor view = map_values(input, [](float value) { return value + 1; });
  EXPECT_EQ(reads_of(input), 0);
  EXPECT_EQ(view.type, kF32);
  EXPECT_THAT(view.to_floats(), ElementsAre(1, 2, 3, 4));
}

TEST(Views, ConvertAsTheEncoderDoes) {
  const Tensor tensor = counting({96, 1000});  // several of the buffers that reading goes through
  std::vector<std::byte> blocks(row_bytes(kQ8_0, tensor.elements()));
  std::vector<float> expected = tensor.to_floats();
  encode(kQ8_0, expected, blocks.data());
  decode(kQ8_0, blocks.data(), expected);
  for (const int step : {64, 1000}) EXPECT_EQ(read_in_pieces(convert(tensor, kQ8_0), step), expected);
  EXPECT_THAT(error_of([&] { convert(counting({48}), kQ4_0); }), Mentions("'t'", "48", "32"));
  EXPECT_THAT(error_of<UnsupportedError>([&] { convert(tensor, kQ8_1); }), Mentions("'t'", "Q8_1"));
  const Tensor fp8 = tensor_from_bytes("w", kF8_E4M3, {1}, {std::byte{}});
  EXPECT_THAT(error_of<UnsupportedError>([&] { convert(fp8, kF16); }), Mentions("'w'", "F8_E4M3"));
}

}  // namespace
}  // namespace suri::testing
