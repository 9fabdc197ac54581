//===- Filter.c - A library that only needs libmvx-upward.so --------------===//
//
// An upward library names this one as an auxiliary filter, which the loader
// opens if it exists. The runtime cannot be the filter itself: with a filter
// that has thread-local variables, glibc's ldd fails an assertion.
//
//===----------------------------------------------------------------------===//
