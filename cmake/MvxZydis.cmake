# Zydis, the x86 decoder. The launcher is static and distributions ship only a
# shared library, so the decoder is compiled from its source. Of Zycore it needs
# only the headers.

find_path(MVX_ZYCORE_INCLUDE Zycore/Defines.h REQUIRED)

set(zydis "${PROJECT_BINARY_DIR}/zydis")
set(zydis_sources Decoder DecoderData Formatter FormatterATT FormatterBase
  FormatterBuffer FormatterIntel Mnemonic Register SharedData String Utils)
list(TRANSFORM zydis_sources REPLACE "(.+)" "${zydis}/src/\\1.c")
add_custom_command(OUTPUT ${zydis_sources}
  COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch-source"
    --downloads "${MVX_DOWNLOADS}" zydis
  COMMAND tar --extract --touch --strip-components=1 --directory "${zydis}"
    --file "${MVX_DOWNLOADS}/zydis_4.0.0.orig.tar.gz"
  COMMENT "Unpacking Zydis"
  VERBATIM)
file(MAKE_DIRECTORY "${zydis}/include")

add_library(mvx-zydis STATIC ${zydis_sources})
target_include_directories(mvx-zydis PRIVATE "${zydis}/src")
target_include_directories(mvx-zydis SYSTEM PUBLIC
  "${zydis}/include" "${MVX_ZYCORE_INCLUDE}")
target_compile_definitions(mvx-zydis PUBLIC ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD)
# No processor that runs Linux programs for x86-64 has the Xeon Phi's encoding.
target_compile_definitions(mvx-zydis PUBLIC ZYDIS_DISABLE_KNC)
