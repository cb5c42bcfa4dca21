#include "proto/described_api.h"

#include <google/protobuf/descriptor.pb.h>

asm(".pushsection .rodata\n"
    "fitd_api_begin: .incbin \"" FITD_DESCRIBED_API
    "\"\n"
    "fitd_api_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char fitd_api_begin[], fitd_api_end[];

namespace fitd {

const std::vector<const google::protobuf::FileDescriptor*>& DescribedApiFiles() {
  static const auto& files = *[] {
    google::protobuf::FileDescriptorSet set;
    set.ParseFromArray(fitd_api_begin,
                       static_cast<int>(reinterpret_cast<uintptr_t>(fitd_api_end) -
                                        reinterpret_cast<uintptr_t>(fitd_api_begin)));
    auto* pool = new google::protobuf::DescriptorPool;
    auto* own = new std::vector<const google::protobuf::FileDescriptor*>;
    for (const google::protobuf::FileDescriptorProto& file : set.file()) {
      const google::protobuf::FileDescriptor* built = pool->BuildFile(file);
      if (file.package() == "fitd.v1") own->push_back(built);
    }
    std::ranges::sort(*own, {}, &google::protobuf::FileDescriptor::name);
    return own;
  }();
  return files;
}

const google::protobuf::DescriptorPool& DescribedApi() { return *DescribedApiFiles()[0]->pool(); }

}  // namespace fitd
