//===- Checksum.h - CRC-32C -------------------------------------*- C++ -*-===//

#ifndef MVX_CONTAINER_CHECKSUM_H
#define MVX_CONTAINER_CHECKSUM_H

#include <cstdint>
#include <string_view>

namespace mvx::container {

uint32_t crc32c(std::string_view Bytes);

} // namespace mvx::container

#endif // MVX_CONTAINER_CHECKSUM_H
