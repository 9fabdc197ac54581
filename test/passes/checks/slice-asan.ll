; A variant keeps its own checks whole, and nothing of the others.
;
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-distribute %s \
; RUN:   -mvx-floor -o %t.none.0.bc -mvx-output=%t.none.0.bc
; RUN: opt -passes=verify -S %t.none.0.bc | FileCheck %s --check-prefix=NONE
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-distribute %s \
; RUN:   -o %t.0.bc -mvx-output=%t.0.bc -mvx-output=%t.1.bc
; RUN: llvm-extract -S -func=copy %t.0.bc -o %t.0.ll
; RUN: llvm-extract -S -func=copy %t.1.bc -o %t.1.ll
; RUN: cat $(grep -l report_load4 %t.0.ll %t.1.ll) | FileCheck %s --check-prefix=READ
; RUN: cat $(grep -l report_store8 %t.0.ll %t.1.ll) | FileCheck %s --check-prefix=WRITE

target triple = "x86_64-pc-linux-gnu"

; NONE-LABEL: define void @copy(
; NONE-NEXT:  entry:
; NONE-NEXT:    %value = load i32, ptr %from
; NONE-NEXT:    %wide = zext i32 %value to i64
; NONE-NEXT:    store i64 %wide, ptr %to
; NONE-NEXT:    ret void
; NONE-NEXT:  }

; The slow path loads the shadow again, and believes it only if it is still set.
; READ:       %from.shadow = load i8
; READ:       br i1 %from.poisoned, label %slow, label %read
; READ:       slow:
; READ-NEXT:    [[COPY:%.*]] = call ptr asm "", "=r,0"(ptr %from)
; READ-NEXT:    [[ADDRESS:%.*]] = ptrtoint ptr [[COPY]] to i64
; READ:         [[SHADOW:%.*]] = load i8
; READ:         %beyond = icmp sge i8 %last.byte, [[SHADOW]]
; READ-NEXT:    br i1 %beyond, label %[[CONFIRM:.*]], label %read
; READ:       [[CONFIRM]]:
; READ-NEXT:    [[SET:%.*]] = icmp ne i8 [[SHADOW]], 0
; READ-NEXT:    br i1 [[SET]], label %bad.read, label %read
; READ:         call void @__asan_report_load4(i64 [[ADDRESS]])
; READ:       read:
; READ-NEXT:    %value = load i32, ptr %from
; READ-NEXT:    %wide = zext i32 %value to i64
; READ-NEXT:    store i64 %wide, ptr %to
; READ-NEXT:    ret void

; WRITE:      entry:
; WRITE-NEXT:   %value = load i32, ptr %from
; WRITE-NEXT:   %wide = zext i32 %value to i64
; WRITE-NEXT:   %to.int = ptrtoint ptr %to to i64
; WRITE:        br i1 %to.poisoned, label %bad.write, label %write
; WRITE:        call void @__asan_report_store8(
define void @copy(ptr %from, ptr %to) {
entry:
  %from.int = ptrtoint ptr %from to i64
  %from.granule = lshr i64 %from.int, 3
  %from.offset = add i64 %from.granule, 2147450880
  %from.address = inttoptr i64 %from.offset to ptr
  %from.shadow = load i8, ptr %from.address
  %from.poisoned = icmp ne i8 %from.shadow, 0
  br i1 %from.poisoned, label %slow, label %read
slow:
  %low = and i64 %from.int, 7
  %last = add i64 %low, 3
  %last.byte = trunc i64 %last to i8
  %beyond = icmp sge i8 %last.byte, %from.shadow
  br i1 %beyond, label %bad.read, label %read
bad.read:
  call void @__asan_report_load4(i64 %from.int)
  unreachable
read:
  %value = load i32, ptr %from
  %wide = zext i32 %value to i64
  %to.int = ptrtoint ptr %to to i64
  %to.granule = lshr i64 %to.int, 3
  %to.offset = add i64 %to.granule, 2147450880
  %to.address = inttoptr i64 %to.offset to ptr
  %to.shadow = load i8, ptr %to.address
  %to.poisoned = icmp ne i8 %to.shadow, 0
  br i1 %to.poisoned, label %bad.write, label %write
bad.write:
  call void @__asan_report_store8(i64 %to.int)
  unreachable
write:
  store i64 %wide, ptr %to
  ret void
}

; The slice stops at a value that the upkeep of metadata needs.
; NONE-LABEL: define void @poison(
; NONE-NEXT:  entry:
; NONE-NEXT:    %granule = lshr i64 %p, 3
; NONE-NEXT:    %address = inttoptr i64 %granule to ptr
; NONE-NEXT:    store i8 -8, ptr %address
; NONE-NEXT:    call void @__asan_handle_no_return()
; NONE-NEXT:    ret void
define void @poison(i64 %p) {
entry:
  %granule = lshr i64 %p, 3
  %address = inttoptr i64 %granule to ptr
  %shadow = load i8, ptr %address
  %poisoned = icmp ne i8 %shadow, 0
  br i1 %poisoned, label %bad, label %good
bad:
  call void @__asan_report_store8(i64 %p)
  unreachable
good:
  store i8 -8, ptr %address
  call void @__asan_handle_no_return()
  ret void
}

; A call that checks and copies still copies.
; NONE-LABEL: define ptr @calls(
; NONE-NEXT:    call void @llvm.memcpy.p0.p0.i64(ptr align 1 %to, ptr align 1 %from, i64 24,
; NONE-NEXT:    call void @llvm.memset.p0.i64(ptr align 1 %to, i8 1, i64 8,
; NONE-NEXT:    call ptr @__memmove_chk(ptr %to, ptr %from, i64 %size, i64 -2)
; NONE-NEXT:    ret ptr %to
define ptr @calls(ptr %to, ptr %from, i64 %size) {
  %int = ptrtoint ptr %from to i64
  call void @__asan_load4(i64 %int)
  call ptr @__asan_memcpy(ptr %to, ptr %from, i64 24)
  call ptr @__asan_memset(ptr %to, i32 1, i64 8)
  %result = call ptr @__asan_memmove(ptr %to, ptr %from, i64 %size)
  ret ptr %result
}

declare void @__asan_report_load4(i64)
declare void @__asan_report_store8(i64)
declare void @__asan_handle_no_return()
declare void @__asan_load4(i64)
declare ptr @__asan_memcpy(ptr, ptr, i64)
declare ptr @__asan_memmove(ptr, ptr, i64)
declare ptr @__asan_memset(ptr, i32, i64)
