; Each kind of atomic operation gets a bracket, with its address and size.
;
; LOCKSTEP: own
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-order,mvx-order,verify -S %s \
; RUN:   | FileCheck %s --implicit-check-not='call ptr @__mvx_order1_begin'

target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @whole(
; CHECK: load ptr, ptr @__mvx_order1_switch, {{.*}} !nosanitize
; CHECK: order.begin:
; CHECK-NEXT: call ptr @__mvx_order1_begin(ptr %p, i64 4)
; CHECK: [[END:%.*]] = phi ptr
; CHECK-NEXT: %old = atomicrmw add ptr %p, i32 1 seq_cst, align 4{{$}}
; CHECK: call i32 [[END]]()
; CHECK: order.repeat:
; CHECK-NEXT: br label %order.begin
define i32 @whole(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  ret i32 %old
}

; CHECK-LABEL: @instructions(
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 0)
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 2)
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 1)
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 16)
; CHECK: call ptr @__mvx_order1_begin(ptr null, i64 0)
define void @instructions(ptr %p) {
  load atomic i16, ptr %p monotonic, align 2
  load atomic i16, ptr %p acquire, align 2
  store atomic i8 0, ptr %p release, align 1
  cmpxchg ptr %p, i128 0, i128 1 seq_cst seq_cst
  fence seq_cst
  ret void
}

declare i1 @__atomic_compare_exchange(i64, ptr, ptr, ptr, i32, i32)
declare i64 @__atomic_fetch_add_8(ptr, i64, i32)
declare i1 @__atomic_is_lock_free(i64, ptr)

; A repeated comparison starts from the value that the program gave.
; CHECK-LABEL: @library(
; CHECK: [[GIVEN:%.*]] = load i192, ptr %expected
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 24)
; CHECK: store i192 [[GIVEN]], ptr %expected
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 8)
define void @library(ptr %p, ptr %expected, ptr %new) {
  call i1 @__atomic_compare_exchange(i64 24, ptr %p, ptr %expected, ptr %new, i32 5, i32 5)
  call i64 @__atomic_fetch_add_8(ptr %p, i64 1, i32 5)
  ret void
}

; CHECK-LABEL: @assembly(
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 8)
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 4)
; CHECK: call ptr @__mvx_order1_begin(ptr null, i64 0)
define void @assembly(ptr %flag, ptr %p) {
  call void asm sideeffect "lock\0A cmpxchgq $2, $1; sete $0", "=*m,=*m,r"(ptr elementtype(i8) %flag, ptr elementtype(i64) %p, i64 1)
  call i32 asm sideeffect "xchg $0, (${1:q})", "=r,r,0"(ptr %p, i32 1)
  call void asm sideeffect "mfence", ""()
  ret void
}

; These only order stores to shared memory, as the sizes' high bits say.
; CHECK-LABEL: @ordering(
; CHECK: call ptr @__mvx_order1_begin(ptr null, i64 1073741824)
; CHECK: call ptr @__mvx_order1_begin(ptr null, i64 1073741824)
; CHECK: [[SIZE:%.*]] = or i64 %{{.*}}, 536870916
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 [[SIZE]])
define void @ordering(ptr %p) {
  fence syncscope("singlethread") seq_cst
  call void asm sideeffect "", "~{memory}"()
  store volatile i32 1, ptr %p
  ret void
}

@global = global i32 0

; Other threads may see these, but not a local that only a sanitizer is told of.
; CHECK-LABEL: @flags(
; CHECK: call ptr @__mvx_order1_begin(ptr %p, i64 134217728)
; CHECK: call ptr @__mvx_order1_begin(ptr @global, i64 134217728)
; CHECK: call ptr @__mvx_order1_begin(ptr %passed, i64 134217728)
define void @flags(ptr %p) {
  %passed = alloca i32
  %own = alloca i32
  load volatile i32, ptr %p
  store volatile i32 1, ptr @global
  call void @ordering(ptr %passed)
  load volatile i32, ptr %passed
  call void @ordering(ptr %own), !nosanitize !{}
  ptrtoint ptr %own to i64
  store volatile i32 1, ptr %own
  ret void
}

; CHECK-LABEL: @none(
define void @none(ptr %p) {
  call i1 @__atomic_is_lock_free(i64 8, ptr %p)
  call i64 asm "xchgq %rbx, $0; cpuid; xchgq %rbx, $0", "=r,r"(ptr %p)
  call void asm "# a clock or a lockstep", "r"(ptr %p)
  ret void
}
