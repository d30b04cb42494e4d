; RUN: opt -S < %s | FileCheck %s
%pair = type { i32, i1 }
%0 = type { i64, i64 }
$shared = comdat any
@counter = global i32 0, comdat($shared)
@outside = external global i32
@"odd name" = constant [5 x i8] c"a;b\22\00"
@resume.at = constant ptr blockaddress(@jumps, %second)

declare i32 @personality(...)
declare void @sink(ptr, ...)
declare dereferenceable(4) ptr @source()
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @walk(
; CHECK: %sum = phi
define i32 @walk(ptr %base, i32 %n) #0 {
entry:
  %slot = alloca %pair, align 4
  call void (ptr, ...) @sink(ptr nonnull align 4 %slot, i32 %n)
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %base, i64 8, i1 false)
  br label %loop

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 1, %entry ],
                 [ %least, %loop ]
  %wide = zext i32 %i to i64
  %incdec.ptr.1 = getelementptr inbounds i32, ptr %base, i64 %wide
  %item = load i32, ptr %incdec.ptr.1, !range !0
  %odd = or i32 %i, 2
  %less = icmp slt i32 %item, %sum
  %least = select i1 %less, i32 %item, i32 %sum
  %next = add nsw i32 %i, 1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %"the end", label %loop

"the end":
  store i32 %item, ptr %base
  ret i32 %least
}

define i32 @bits(i32 %n, i8 %byte, float nofpclass(nan sub zero) %real, <4 x i32> %lanes) {
  %zero = xor i32 %n, %n
  %not = xor i8 %byte, 255
  %mask = and i32 %n, ptrtoint (ptr getelementptr (i8, ptr @counter, i64 1) to i32)
  %up = shl i32 %n, 3
  %down = lshr i32 %n, 29
  %turned = or i32 %up, %down
  %square = fmul nnan ninf nsz arcp contract afn reassoc float %real, 1.000000e+00
  %seen = load volatile i32, ptr @counter
  %from = call dereferenceable(4) ptr @source()
  %swap = cmpxchg weak ptr %from, i32 0, i32 %n syncscope("one") seq_cst monotonic
  %won = extractvalue { i32, i1 } %swap, 1
  %old = atomicrmw volatile add ptr %from, i32 1 acquire
  fence syncscope("one") seq_cst
  %mixed = shufflevector <4 x i32> %lanes, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %long = zext i32 %n to i64
  %product = mul i64 %long, 7
  %high = lshr i64 %product, 32
  %short = trunc i64 %high to i32
  ret i32 %short
}

define i64 @numbered(%0, i1) {
  extractvalue %0 %0, 1
  br i1 %1, label %4, label %5
; <label>:4
  ret i64 %3
  ret i64 0
}

define void @jumps(i32 %key, ptr %where) {
entry:
  switch i32 %key, label %first [
    i32 -1, label %second
    i32 7, label %second
  ]
first:
  indirectbr ptr %where, [label %second, label %third]
second:
  callbr void asm "", "!i"() to label %third [label %first]
third:
  unreachable
orphan:
  br label %third
}

define void @throws() personality ptr @personality {
entry:
  invoke void (ptr, ...) @sink(ptr null)
          to label %fine unwind label %pad
fine:
  ret void
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr @counter
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @personality {
entry:
  invoke void (ptr, ...) @sink(ptr null) to label %out unwind label %dispatch
dispatch:
  %choice = catchswitch within none [label %handler] unwind label %tidy
handler:
  %pad = catchpad within %choice [ptr null]
  call void (ptr, ...) @sink(ptr null) [ "funclet"(token %pad) ]
  catchret from %pad to label %out
tidy:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
out:
  ret void
}

define i32 @one_line(i32 %n) { entry: %twice = add i32 %n, %n  ret i32 %twice }

attributes #0 = { nounwind memory(argmem: readwrite) }
!0 = !{i32 0,
       i32 9}
