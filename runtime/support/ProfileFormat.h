//===- ProfileFormat.h - What a profile's writer and reader share ---------===//
//
// llvm-passes/Checks/Profile.h describes the format.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_PROFILEFORMAT_H
#define MVX_SUPPORT_PROFILEFORMAT_H

#include <stdint.h>

#define MVX_PROFILE_MAGIC "mvx-profile"
#define MVX_PROFILE_VERSION 1
#define MVX_PROFILE_HASH_SEED UINT64_C(0xcbf29ce484222325)

/// One step of FNV-1a.
static inline uint64_t mvxProfileHash(uint64_t Hash, char Byte) {
  return (Hash ^ (unsigned char)Byte) * UINT64_C(0x100000001b3);
}

#endif
