; Accesses whose check cannot fail are marked, so that ASan leaves them alone.
;
; RUN: opt -load-pass-plugin=%plugin -passes=mvx-spare-redundant,verify -S %s | FileCheck %s

target triple = "x86_64-pc-linux-gnu"

; CHECK-LABEL: @repeated(
; CHECK:       load i32, ptr %p, align 4{{$}}
; CHECK:       store i32 1, ptr %p, align 4, !nosanitize
; CHECK:       call void @mayFree()
; CHECK:       store i32 2, ptr %p, align 4{{$}}
define void @repeated(ptr %p, i1 %c) sanitize_address {
  load i32, ptr %p, align 4
  br i1 %c, label %again, label %done
again:
  store i32 1, ptr %p, align 4
  call void @mayFree()
  br label %done
done:
  store i32 2, ptr %p, align 4
  ret void
}

; A granule's later bytes vouch for its earlier ones, and not the other way.
; CHECK-LABEL: @adjacent(
; CHECK:       load i16, ptr %middle, align 2{{$}}
; CHECK:       load i16, ptr %p, align 8, !nosanitize
; CHECK:       load i32, ptr %end, align 4{{$}}
define void @adjacent(ptr %p) sanitize_address {
  %middle = getelementptr i8, ptr %p, i64 2
  %end = getelementptr i8, ptr %p, i64 4
  load i16, ptr %middle, align 2
  load i16, ptr %p, align 8
  load i32, ptr %end, align 4
  ret void
}

; CHECK-LABEL: @one_path_only(
; CHECK-NOT:   !nosanitize
define void @one_path_only(ptr %p, i1 %c) sanitize_address {
  br i1 %c, label %some, label %done
some:
  load i64, ptr %p, align 8
  br label %done
done:
  load i64, ptr %p, align 8
  ret void
}

; Another thread may free the block before it releases a lock.
; CHECK-LABEL: @after_atomic(
; CHECK-NOT:   !nosanitize
define void @after_atomic(ptr %p, ptr %lock) sanitize_address {
  load i64, ptr %p, align 8
  load atomic i32, ptr %lock acquire, align 4
  br label %done
done:
  load i64, ptr %p, align 8
  ret void
}

; Only what the first round surely loads is checked before the loop.
; CHECK-LABEL: @invariant(
; CHECK:       entry:
; CHECK-NEXT:    %[[EARLY:.*]] = getelementptr i8, ptr %limit, i64 0
; CHECK-NEXT:    load i64, ptr %[[EARLY]], align 8{{$}}
; CHECK-NEXT:    br label %loop
; CHECK:         load i64, ptr %limit, align 8, !nosanitize
; CHECK:         load i64, ptr %rare, align 8{{$}}
define void @invariant(ptr %limit, ptr %rare, i1 %c) sanitize_address {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %n = load i64, ptr %limit, align 8
  br i1 %c, label %sometimes, label %latch
sometimes:
  load i64, ptr %rare, align 8
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @mayFree()
