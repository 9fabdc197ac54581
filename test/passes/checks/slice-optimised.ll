; UBSan's and MSan's checks pass through the optimiser before they are sliced.
;
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-distribute %s \
; RUN:   -mvx-sanitizer=ubsan -mvx-floor -o %t.none.0.bc -mvx-output=%t.none.0.bc
; RUN: opt -passes=verify -S %t.none.0.bc | FileCheck %s
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-distribute %s \
; RUN:   -mvx-sanitizer=ubsan -o %t.0.bc -mvx-output=%t.0.bc -mvx-output=%t.1.bc
; RUN: opt -passes=verify -S %t.0.bc | FileCheck %s --check-prefix=HALF
; RUN: opt -passes=verify -S %t.1.bc | FileCheck %s --check-prefix=HALF

target triple = "x86_64-pc-linux-gnu"

; CHECK-NOT: @location
@location = private unnamed_addr global i32 1

; Two checks that share a report are still two checks.
; CHECK-LABEL: define i32 @shared_sink(
; CHECK-NEXT:  entry:
; CHECK-NEXT:    = add i32
; CHECK-NEXT:    = add i32
; CHECK-NEXT:    ret i32
; HALF-LABEL:  define i32 @shared_sink(
; HALF:          @llvm.sadd.with.overflow
; HALF-NOT:      @llvm.sadd.with.overflow
; HALF:          call void @__ubsan_handle_add_overflow_abort(
; HALF-NOT:      @llvm.sadd.with.overflow
; HALF-LABEL:  define i32 @cases(
define i32 @shared_sink(i32 %a, i32 %b, i32 %c) {
entry:
  %first = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %first.failed = extractvalue { i32, i1 } %first, 1
  br i1 %first.failed, label %sink, label %next
next:
  %sum = extractvalue { i32, i1 } %first, 0
  %second = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %sum, i32 %c)
  %second.failed = extractvalue { i32, i1 } %second, 1
  br i1 %second.failed, label %sink, label %done
done:
  %result = extractvalue { i32, i1 } %second, 0
  ret i32 %result
sink:
  %operand = phi i32 [ %b, %entry ], [ %c, %next ]
  call void @__ubsan_handle_add_overflow_abort(ptr @location, i32 %operand)
  unreachable
}

; CHECK-LABEL: define i32 @cases(
; CHECK:         switch i32 %x, label %done [
; CHECK-DAG:       i32 1, label %done
; CHECK-DAG:       i32 2, label %two
; CHECK-NOT:       sink
; CHECK-NOT:     @__ubsan
define i32 @cases(i32 %x) noinline optnone {
entry:
  switch i32 %x, label %other.sink [
    i32 0, label %sink
    i32 1, label %done
    i32 2, label %two
    i32 3, label %sink
  ]
two:
  br label %done
done:
  %result = phi i32 [ 10, %entry ], [ 20, %two ]
  ret i32 %result
sink:
  call void @__ubsan_handle_add_overflow_abort(ptr null, i32 0)
  unreachable
other.sink:
  call void @__ubsan_handle_add_overflow_abort(ptr null, i32 1)
  unreachable
}

; The callee has checks of its own, so it runs though nothing needs its result.
; CHECK-LABEL: define void @pure_call(
; CHECK-NEXT:  entry:
; CHECK-NEXT:    call i1 @pure()
; CHECK-NEXT:    ret void
define void @pure_call() {
entry:
  %failed = call i1 @pure() nounwind willreturn memory(none)
  br i1 %failed, label %sink, label %done
sink:
  call void @__ubsan_handle_add_overflow_abort(ptr null, i32 0)
  unreachable
done:
  ret void
}

; A shadow value that goes round a loop only to be checked.
; CHECK-LABEL: define void @shadow_in_loop(
; CHECK-NOT:     shadow
; CHECK:         call i1 @effect()
; CHECK-NOT:     shadow
; CHECK:         ret void
define void @shadow_in_loop(ptr %p) {
entry:
  br label %loop
loop:
  %shadow = phi i32 [ 0, %entry ], [ %shadow.next, %loop ]
  %shadow.loaded = load i32, ptr %p
  %shadow.next = or i32 %shadow, %shadow.loaded
  %again = call i1 @effect()
  br i1 %again, label %loop, label %check
check:
  %shadow.set = icmp ne i32 %shadow.next, 0
  br i1 %shadow.set, label %sink, label %done
sink:
  call void @__msan_warning_noreturn()
  unreachable
done:
  ret void
}

; A branch is the program's own if something visible precedes the report, or if
; the report returns.
; CHECK-LABEL: define void @not_checks(
; CHECK:         br i1 %a,
; CHECK:         call i1 @effect()
; CHECK-NEXT:    call void @__ubsan_handle_add_overflow_abort(
; CHECK:         br i1 %b,
; CHECK:         call void @__ubsan_handle_add_overflow(
define void @not_checks(i1 %a, i1 %b) {
entry:
  br i1 %a, label %visible, label %next
visible:
  call i1 @effect()
  call void @__ubsan_handle_add_overflow_abort(ptr null, i32 0)
  unreachable
next:
  br i1 %b, label %recoverable, label %done
recoverable:
  call void @__ubsan_handle_add_overflow(ptr null, i32 0)
  unreachable
done:
  ret void
}

declare i1 @effect()
declare i1 @pure() nounwind willreturn memory(none)
declare void @__msan_warning_noreturn() noreturn
declare void @__ubsan_handle_add_overflow(ptr, i32)
declare void @__ubsan_handle_add_overflow_abort(ptr, i32) noreturn
