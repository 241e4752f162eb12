#ifndef SURI_WITHOUT_IMAGES

#include <png.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "image/decoding.h"

namespace suri::image {
namespace {

// The pixels that one pass over the picture holds.
struct PngPass {
  int left = 0;
  int top = 0;
  int x_step = 1;
  int y_step = 1;
};

constexpr PngPass kInterlacedPasses[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                         {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};

// As with libjpeg, a failure jumps back to decode(), so nothing in between has a destructor.
class PngDecoder {
 public:
  explicit PngDecoder(const Encoded& file) : file_(file), unread_(file.bytes) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image decode() {
    if (setjmp(failure_) != 0) {
      if (lacks_memory_) throw std::bad_alloc();
      if (is_cut_) throw FormatError("{}: the PNG is cut short", file_.origin);
      throw FormatError("{}: the PNG is damaged: {}", file_.origin, cause_);
    }
    read_header();
    if (!file_.wants_rows) return std::move(image_);
    if (png_get_interlace_type(png_, info_) == PNG_INTERLACE_NONE) {
      read_pass({});
    } else {
      for (const PngPass& pass : kInterlacedPasses) read_pass(pass);
    }
    allowance_ = SIZE_MAX;
    png_read_end(png_, info_);
    return std::move(image_);
  }

 private:
  void read_header() {
    png_ = png_create_read_struct_2(
        PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {}, this, on_allocate,
        [](png_structp, png_voidp block) { std::free(block); });
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // ours have better messages
    // Texts, profiles and the like are passed over, neither inflated nor kept, so they may be of any size.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_chunk_malloc_max(png_, PNG_UINT_31_MAX);
    png_read_info(png_, info_);
    image_ = file_.begin_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_));

    png_set_expand(png_);  // palettes, fewer than 8 bits, and tRNS
    png_set_strip_16(png_);
    png_set_gray_to_rgb(png_);
    png_read_update_info(png_, info_);
    channels_ = png_get_channels(png_, info_);
    row_.resize(png_get_rowbytes(png_, info_));
  }

  void read_pass(const PngPass& pass) {
    if (pass.left >= image_.width) return;
    for (int y = pass.top; y < image_.height; y += pass.y_step) {
      // After the last row libpng inflates whatever else the stream holds, which could be terabytes.
      allowance_ = 4 * row_.size() + (size_t{1} << 18);
      png_read_row(png_, row_.data(), nullptr);
      uint8_t* rgb = grow_to_row(image_, y);
      const uint8_t* pixel = row_.data();
      const int width = image_.width;
      const int channels = channels_;
      for (int x = pass.left; x < width; x += pass.x_step, pixel += channels) {
        if (channels == 3 || pixel[3] == 255) {
          std::memcpy(&rgb[3 * x], pixel, 3);
        } else {
          for (int c = 0; c < 3; ++c) rgb[3 * x + c] = 255 - times(255 - pixel[c], pixel[3]);
        }
      }
    }
  }

  [[noreturn]] static void on_error(png_structp png, const char* cause) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    std::snprintf(self.cause_, sizeof self.cause_, "%s", cause);
    std::longjmp(self.failure_, 1);
  }

  static png_voidp on_allocate(png_structp png, png_alloc_size_t size) {
    void* block = std::malloc(size);
    if (block == nullptr) static_cast<PngDecoder*>(png_get_mem_ptr(png))->lacks_memory_ = true;
    return block;
  }

  static void on_read(png_structp png, png_bytep target, size_t size) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.is_cut_ = size > self.unread_.size();
    if (self.is_cut_ || size > self.allowance_) on_error(png, "it has far more data than pixels");
    std::memcpy(target, self.unread_.data(), size);
    self.unread_.remove_prefix(size);
    self.allowance_ -= size;
  }

  const Encoded& file_;
  std::string_view unread_;
  size_t allowance_ = SIZE_MAX;  // bytes that libpng may still read for this row
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::jmp_buf failure_{};
  bool is_cut_ = false;
  bool lacks_memory_ = false;
  char cause_[256] = "";
  int channels_ = 0;  // RGB or RGBA
  std::vector<uint8_t> row_;
  Image image_;
};

}  // namespace

Image decode_png(const Encoded& file) { return PngDecoder(file).decode(); }

}  // namespace suri::image

#endif
