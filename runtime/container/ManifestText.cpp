//===- ManifestText.cpp - The stored form of a manifest -------------------===//

#include "runtime/container/ManifestText.h"

#include "runtime/abi/container.h"
#include "runtime/abi/layout.h"

#include <charconv>

using namespace mvx::abi;

namespace mvx::container {
namespace {

constexpr char ArchitectureKey[] = "variant.architecture";
constexpr std::string_view KnownRequirements[] = {
    "isr", "layout", "run-options", ArchitectureKey};

/// A file name may hold any byte, but a value ends at a line feed.
std::string escape(std::string_view Value) {
  std::string Text;
  for (char C : Value) {
    if (C == '\n' || C == '\\')
      Text += '\\';
    Text += C == '\n' ? 'n' : C;
  }
  return Text;
}

std::string unescape(std::string_view Text) {
  std::string Value;
  for (size_t I = 0; I < Text.size(); ++I) {
    bool Escaped = Text[I] == '\\' && I + 1 < Text.size();
    I += Escaped;
    Value += Escaped && Text[I] == 'n' ? '\n' : Text[I];
  }
  return Value;
}

template <typename T> bool parseNumber(const std::string &Text, T &Number) {
  const char *End = Text.data() + Text.size();
  auto [Stop, Error] = std::from_chars(Text.data(), End, Number);
  return Error == std::errc() && Stop == End;
}

bool parseKind(std::string_view Name, FileKind &Kind) {
  for (FileKind K : {FileKind::Object, FileKind::Library, FileKind::Program})
    if (Name == kindName(K)) {
      Kind = K;
      return true;
    }
  return false;
}

bool applyVariantLine(std::string_view Key, const std::string &Value,
                      VariantInfo &Variant) {
  if (Key == "variant.share")
    return parseNumber(Value, Variant.Share);
  if (Key == "variant.shares")
    return parseNumber(Value, Variant.Shares);
  if (Key == "variant.sanitizer")
    Variant.Sanitizer = Value;
  else if (Key == "variant.stack")
    Variant.Stack = Value;
  else if (Key == "variant.libc")
    Variant.Libc = Value;
  else if (Key == ArchitectureKey)
    Variant.Architecture = Value;
  return true;
}

/// Returns false if the value does not suit the key.
bool applyLine(std::string_view Key, const std::string &Value, Manifest &M) {
  if (Key == "kind")
    return parseKind(Value, M.Kind);
  if (Key == "seed")
    return parseNumber(Value, M.Seed.emplace());
  if (Key == "variant") {
    M.Variants.emplace_back();
    return M.Variants.size() <= MaxVariants &&
           Value == std::to_string(M.Variants.size() - 1);
  }
  if (Key.starts_with("variant."))
    return !M.Variants.empty() &&
           applyVariantLine(Key, Value, M.Variants.back());
  if (Key == "architecture")
    M.Architecture = Value;
  else if (Key == "distribute")
    M.Distribute.push_back(Value);
  else if (Key == "diversify")
    M.Diversify.push_back(Value);
  else if (Key == "granularity")
    M.Granularity = Value;
  else if (Key == "training")
    M.Training = Value == "1";
  else if (Key == "isr")
    M.IsRandomized = Value == "1";
  else if (Key == "run-options")
    M.RunOptions = Value;
  else if (Key == "unchecked")
    M.Unchecked.push_back(Value);
  return true;
}

} // namespace

const char *kindName(FileKind Kind) {
  switch (Kind) {
  case FileKind::Object:
    return "object";
  case FileKind::Library:
    return "library";
  case FileKind::Program:
    break;
  }
  return "program";
}

std::string printManifest(const Manifest &M) {
  std::string Text;
  auto Line = [&](const char *Key, std::string_view Value) {
    if (!Value.empty())
      Text.append(Key).append("=").append(escape(Value)).append("\n");
  };
  Line("manifest", std::to_string(ManifestVersion));
  Line("kind", kindName(M.Kind));
  Line("architecture", M.Architecture);
  for (const std::string &Sanitizer : M.Distribute)
    Line("distribute", Sanitizer);
  for (const std::string &Diversity : M.Diversify)
    Line("diversify", Diversity);
  if (hasLayout(M)) {
    Line("requires", "layout");
    Line("layout", std::to_string(LayoutVersion));
  }
  if (std::ranges::count(M.Diversify, "arch"))
    Line("requires", ArchitectureKey);
  if (M.IsRandomized) {
    Line("requires", "isr");
    Line("isr", "1");
  }
  if (!M.RunOptions.empty()) {
    Line("requires", "run-options");
    Line("run-options", M.RunOptions);
  }
  Line("seed", M.Seed ? std::to_string(*M.Seed) : "");
  Line("granularity", M.Granularity);
  Line("training", M.Training ? "1" : "");
  for (const std::string &Name : M.Unchecked)
    Line("unchecked", Name);
  for (size_t I = 0; I < M.Variants.size(); ++I) {
    const VariantInfo &Variant = M.Variants[I];
    Line("variant", std::to_string(I));
    Line("variant.sanitizer", Variant.Sanitizer);
    Line("variant.share", std::to_string(Variant.Share));
    Line("variant.shares", std::to_string(Variant.Shares));
    Line("variant.stack", Variant.Stack);
    Line("variant.libc", Variant.Libc);
    Line(ArchitectureKey, Variant.Architecture);
  }
  return Text;
}

Result<Manifest> parseManifest(std::string_view Text) {
  const Failure Damaged{"damaged: its manifest is malformed"};
  if (Text.size() > MaxManifestSize || !Text.starts_with("manifest="))
    return Damaged;

  Manifest M;
  while (!Text.empty()) {
    size_t End = Text.find('\n');
    size_t Equals = Text.substr(0, End).find('=');
    if (End == Text.npos || Equals == Text.npos)
      return Damaged;
    std::string_view Key = Text.substr(0, Equals);
    std::string Value = unescape(Text.substr(Equals + 1, End - Equals - 1));
    Text.remove_prefix(End + 1);

    if ((Key == "requires" && !std::ranges::count(KnownRequirements, Value)) ||
        (Key == "layout" && Value != std::to_string(LayoutVersion)) ||
        (Key == "manifest" && Value != std::to_string(ManifestVersion)))
      return Failure{"needs a later release of mvx: its manifest says '" +
                     std::string(Key) + "=" + escape(Value) + "'"};
    if (!applyLine(Key, Value, M))
      return Damaged;
  }

  if (M.Variants.empty())
    return Damaged;
  for (const VariantInfo &Variant : M.Variants)
    if (Variant.Share >= Variant.Shares || Variant.Shares > MaxVariants)
      return Damaged;
  return M;
}

} // namespace mvx::container
