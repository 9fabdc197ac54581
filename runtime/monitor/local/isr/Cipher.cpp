//===- Cipher.cpp - The key of one variant's code -------------------------===//

#include "runtime/monitor/local/isr/Cipher.h"
#include "runtime/monitor/os/Basics.h"
#include "runtime/monitor/os/Host.h"

#include <bearssl.h>
#include <cstring>
#include <sys/random.h>

namespace mvx::monitor {

namespace {

struct State {
  br_aes_gen_ctr_keys Keys;
  br_gcm_context Mode;
};

br_gcm_context *process(const OwnMapping &Secret, Cipher::Nonce Which,
                        std::span<char> Bytes, bool Encrypts) {
  br_gcm_context *Mode = &reinterpret_cast<State *>(Secret.at(0))->Mode;
  br_gcm_reset(Mode, &Which, sizeof(Which));
  br_gcm_flip(Mode);
  br_gcm_run(Mode, Encrypts, Bytes.data(), Bytes.size());
  return Mode;
}

} // namespace

Cipher::Cipher()
    : Secret(mmap(nullptr, sizeof(State), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
             sizeof(State)) {
  char Key[16];
  if (!Secret || madvise(Secret.at(0), sizeof(State), MADV_WIPEONFORK) != 0 ||
      madvise(Secret.at(0), sizeof(State), MADV_DONTDUMP) != 0 ||
      getrandom(Key, sizeof(Key), 0) != sizeof(Key))
    failWithErrno("cannot make a key for --isr");
  if (hostAllows("mlock"))
    mlock(Secret.at(0), sizeof(State));

  // Asking the processor is slow in a virtual machine.
  static const br_block_ctr_class *const Aes = br_aes_x86ni_ctr_get_vtable();
  static const br_ghash Hash = br_ghash_pclmul_get();
  auto &Own = *reinterpret_cast<State *>(Secret.at(0));
  (Aes ? Aes : &br_aes_ct64_ctr_vtable)
      ->init(&Own.Keys.vtable, Key, sizeof(Key));
  br_gcm_init(&Own.Mode, &Own.Keys.vtable, Hash ? Hash : br_ghash_ctmul64);
  explicit_bzero(Key, sizeof(Key));
}

Cipher::Seal Cipher::encrypt(Nonce Which, std::span<char> Bytes) {
  Seal Made;
  br_gcm_get_tag(process(Secret, Which, Bytes, true), Made.data());
  return Made;
}

bool Cipher::decrypt(Nonce Which, std::span<char> Bytes, const Seal &Given) {
  return br_gcm_check_tag(process(Secret, Which, Bytes, false), Given.data());
}

} // namespace mvx::monitor
