#ifndef SURI_WITHOUT_IMAGES

#include <csetjmp>
#include <cstdio>
#include <new>

// It needs <cstdio> before it.
#include <jpeglib.h>
// And this takes its settings from that.
#include <jerror.h>

#include "image/decoding.h"
#include "image/jpeg_segments.h"

namespace suri::image {
namespace {

// libjpeg reports a failure through a callback that must not return, and no exception may pass its frames. So
// the callbacks jump back to decode(), and nothing in between has a destructor.
class JpegDecoder {
 public:
  explicit JpegDecoder(const Encoded& file) : file_(file) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  Image decode() {
    if (setjmp(failure_) != 0) throw_failure();
    jpeg_create_decompress(&info_);
    jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(file_.bytes.data()), file_.bytes.size());
    jpeg_read_header(&info_, TRUE);
    image_ = file_.begin_image(info_.image_width, info_.image_height);
    if (!file_.wants_rows) return std::move(image_);
    const bool has_inks = info_.jpeg_color_space == JCS_CMYK || info_.jpeg_color_space == JCS_YCCK;
    info_.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    if (has_inks) inks_.resize(size_t{4} * image_.width);
    jpeg_start_decompress(&info_);
    for (int y = 0; y < image_.height; ++y) read_row(grow_to_row(image_, y));
    jpeg_finish_decompress(&info_);
    return std::move(image_);
  }

 private:
  void read_row(uint8_t* rgb) {
    JSAMPROW target = inks_.empty() ? rgb : inks_.data();
    jpeg_read_scanlines(&info_, &target, 1);
    // Files store each ink inverted, as Photoshop began to.
    for (size_t x = 0; x < inks_.size() / 4; ++x) {
      for (size_t c = 0; c < 3; ++c) rgb[3 * x + c] = times(inks_[4 * x + c], inks_[4 * x + 3]);
    }
  }

  [[noreturn]] void throw_failure() {
    char cause[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), cause);
    switch (errors_.msg_code) {
      case JERR_OUT_OF_MEMORY:
        throw std::bad_alloc();
      case JWRN_JPEG_EOF:
        throw FormatError("{}: the JPEG is cut short", file_.origin);
      case JERR_BAD_PRECISION:
      case JERR_SOF_UNSUPPORTED:
      case JERR_CONVERSION_NOTIMPL:
        throw UnsupportedError("{}: this kind of JPEG is not supported: {}", file_.origin, cause);
      default:
        throw FormatError("{}: the JPEG is damaged: {}", file_.origin, cause);
    }
  }

  [[noreturn]] static void on_error(j_common_ptr info) {
    std::longjmp(static_cast<JpegDecoder*>(info->client_data)->failure_, 1);
  }

  // After a warning libjpeg makes up the pixels that it lacks, except for these slips of real cameras.
  static void on_message(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_NOT_SEQUENTIAL ||
                             code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
    if (level < 0 && !is_harmless) on_error(info);
  }

  const Encoded& file_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf failure_{};
  std::vector<uint8_t> inks_;  // a row of CMYK
  Image image_;
};

}  // namespace

Image decode_jpeg(const Encoded& file) {
  int scans = 0;
  visit_jpeg_segments(file.bytes, [&](uint8_t marker, std::string_view /*data*/) {
    scans += marker == kStartOfScan;
    return scans <= kMaxJpegScans;
  });
  if (scans > kMaxJpegScans)
    throw LimitError("{}: the JPEG has more than {} scans", file.origin, kMaxJpegScans);
  return JpegDecoder(file).decode();
}

}  // namespace suri::image

#endif
