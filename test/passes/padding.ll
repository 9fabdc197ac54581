; Only padding is cleared, whenever a variable's life begins, and not for MSan.
;
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-padding,verify -S %s \
; RUN:   | FileCheck %s --implicit-check-not=store

target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"

; CHECK-LABEL: @nested
; CHECK: lifetime.start
; CHECK: getelementptr inbounds i8, ptr %a, i64 3
; CHECK: store i8 0, {{.*}} !nosanitize
; CHECK: getelementptr inbounds i8, ptr %a, i64 7
; CHECK: store i64 0, {{.*}} align 1
; CHECK: getelementptr inbounds i8, ptr %a, i64 15
; CHECK: store i8 0
; CHECK: getelementptr inbounds i8, ptr %a, i64 26
; CHECK: store i32 0
; CHECK: getelementptr inbounds i8, ptr %a, i64 30
; CHECK: store i16 0
define void @nested() {
  %a = alloca {[2 x {i16, i8}], x86_fp80}
  call void @llvm.lifetime.start.p0(ptr %a)
  ret void
}

; CHECK-LABEL: @unmarked
; CHECK: %large = alloca
; CHECK: getelementptr inbounds i8, ptr %a, i64 4
; CHECK: store i32 0
define void @unmarked() {
  %a = alloca {i32, ptr}
  %dense = alloca {i32, [4 x i8]}
  %large = alloca [1000000 x {i32, ptr}]
  ret void
}

; CHECK-LABEL: @msan
define void @msan() sanitize_memory {
  %a = alloca {i32, ptr}
  ret void
}
