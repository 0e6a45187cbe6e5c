#include "io/watched.hpp"

#include <vector>

#include "support/file.hpp"

namespace outcore {
namespace {

class Watched final : public Source {
 public:
  Watched(const std::filesystem::path& path, const PassContext& pass, const Opener& open)
      : file_(File::open_input(path)), opened_(file_.stamp()) {
    PassContext noting = pass;
    noting.warn = [this](const std::string& doubt) { doubts_.push_back(doubt); };
    guard([&] { source_ = open(noting); });
    for (const std::string& doubt : doubts_) pass.warn(doubt);
  }

  [[nodiscard]] const SourceInfo& info() const override { return source_->info(); }

  void prepare(const PassContext& pass) const override {
    for (const std::string& doubt : doubts_) pass.warn(doubt);
    guard([&] { source_->prepare(pass); });
  }

  void check_copy(const PassContext& pass) const override { source_->check_copy(pass); }

  void read(TileView block) const override {
    if (info().scratch > 0) return source_->read(block);  // A copy cannot change.
    guard([&] { source_->read(block); });
  }

 private:
  /// A write changes the file's time before its data, so a check after the read vouches for what was read.
  template <class Reads>
  void guard(Reads reads) const {
    try {
      reads();
    } catch (const Error&) {
      check();
      throw;
    }
    check();
  }

  void check() const {
    const FileStamp now = file_.stamp();
    if (now == opened_) return;
    fail(ErrorKind::input, "{} changed after it was opened{}. Run again once nothing writes to it",
         file_.label(),
         now.size < opened_.size
             ? fmt::format(": it was truncated from {} bytes to {}", opened_.size, now.size)
             : "");
  }

  File file_;
  FileStamp opened_;
  std::vector<std::string> doubts_;
  std::shared_ptr<const Source> source_;
};

}  // namespace

std::shared_ptr<const Source> watch(const std::filesystem::path& file, const PassContext& pass,
                                    const Opener& open) {
  return std::make_shared<Watched>(file, pass, open);
}

}  // namespace outcore
