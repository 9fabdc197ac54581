//===- ManifestText.h - The stored form of a manifest -----------*- C++ -*-===//

#ifndef MVX_CONTAINER_MANIFESTTEXT_H
#define MVX_CONTAINER_MANIFESTTEXT_H

#include "runtime/abi/manifest.h"
#include "runtime/container/Result.h"

#include <string_view>

namespace mvx::container {

std::string printManifest(const abi::Manifest &Manifest);
Result<abi::Manifest> parseManifest(std::string_view Text);

/// "object", "library" or "program".
const char *kindName(abi::FileKind Kind);

} // namespace mvx::container

#endif // MVX_CONTAINER_MANIFESTTEXT_H
