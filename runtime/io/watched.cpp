#include "io/watched.hpp"

#include <vector>

#include "io/watched_file.hpp"

namespace outcore {
namespace {

class Watched final : public Source {
 public:
  Watched(const std::filesystem::path& path, const PassContext& pass, const Opener& open) : file_(path) {
    PassContext noting = pass;
    noting.warn = [this](const std::string& doubt) { doubts_.push_back(doubt); };
    file_.guard([&] { source_ = open(noting); });
    for (const std::string& doubt : doubts_) pass.warn(doubt);
  }

  [[nodiscard]] const SourceInfo& info() const override { return source_->info(); }

  void prepare(const PassContext& pass) const override {
    for (const std::string& doubt : doubts_) pass.warn(doubt);
    file_.guard([&] { source_->prepare(pass); });
  }

  void check_copy(const PassContext& pass) const override { source_->check_copy(pass); }

  void read(TileView block) const override {
    if (info().scratch > 0) return source_->read(block);  // A copy cannot change.
    file_.guard([&] { source_->read(block); });
  }

 private:
  WatchedFile file_;
  std::vector<std::string> doubts_;
  std::shared_ptr<const Source> source_;
};

}  // namespace

std::shared_ptr<const Source> watch(const std::filesystem::path& file, const PassContext& pass,
                                    const Opener& open) {
  return std::make_shared<Watched>(file, pass, open);
}

}  // namespace outcore
