; RUN: opt -passes=instcombine -S < %s | FileCheck %s --check-prefixes=CHECK,FAST
; RUN: opt -passes=instsimplify -S < %s | FileCheck %s --check-prefixes=CHECK,SLOW
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.usub.sat.i32(i32, i32)
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
declare float @llvm.fma.f32(float, float, float)
declare void @quiet(ptr readonly) #0
declare noundef i32 @loud()

define i1 @power(i32 %x) {
; CHECK-LABEL: @power(
; FAST-NEXT:    [[BITS:%.*]] = call range(i32 0, 33) i32 @llvm.ctpop.i32(i32 [[X:%.*]]) #[[QUIET:[0-9]+]]
; SLOW-NEXT:    [[BITS:%.*]] = and i32 [[X:%.*]], [[X]]
; CHECK-NEXT:   [[FEW:%.*]] = icmp ult i32 [[BITS]], 2
; CHECK-NOT:    mul i32
; UNUSED-NEXT:  udiv i32 [[X]], 3
; CHECK-NEXT:   ret i1 [[FEW]]
  %less = add nsw i32 %x, -1
  %both = and i32 %less, %x
  %is_power = icmp eq i32 0, %both
  ret i1 %is_power
}

define <2 x i32> @splats(<2 x i32> %v, <vscale x 2 x i32> %s, i128 noundef %wide) {
  %listed = ashr <2 x i32> %v, <i32 31, i32 31>
  %named = ashr <2 x i32> %listed, splat (i32 31)
  %holed = ashr <2 x i32> %named, <i32 poison, i32 31>
  %unsure = ashr <2 x i32> %holed, <i32 undef, i32 31>
  %mixed = ashr <2 x i32> %unsure, <i32 30, i32 31>
  %shuffled = ashr <vscale x 2 x i32> %s, shufflevector (<vscale x 2 x i32> insertelement (<vscale x 2 x i32> poison, i32 31, i64 0), <vscale x 2 x i32> poison, <vscale x 2 x i32> zeroinitializer)
  %negated = sub <2 x i32> zeroinitializer, %mixed
  %same = xor <2 x i32> <i32 7, i32 7>, splat (i32 7)
  %scalar = ashr i128 %wide, 31
  %narrow = trunc i128 %scalar to i32
  ret <2 x i32> %negated
}

define i32 @orders(i32 %a, i32 %b, i32 %c, float %f, half %h) {
  %greater = icmp sgt i32 %b, %a
  %least = select i1 %greater, i32 %a, i32 %b
  %most = call i32 @llvm.smax.i32(i32 7, i32 %least)
  %floor = call i32 @llvm.usub.sat.i32(i32 7, i32 %least)
  %pair = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 1, i32 %a)
  %sum = extractvalue { i32, i1 } %pair, 0
  %carry = extractvalue { i32, i1 } %pair, 1
  %either = or i32 %a, %b
  %other = and i32 %c, %b
  %joined = xor i32 %either, %other
  %fused = call float @llvm.fma.f32(float 2.0, float %f, float 0x3FB99999A0000000)
  %halved = fmul half %h, 0xH3800
  %signed = fadd float -0.0, %f
  %flipped = xor i1 %carry, true
  %unknown = select i1 false, i32 poison, i32 undef
  ret i32 %joined
}

define void @loops(ptr %p, i32 %n) {
entry:
  %before = load i32, ptr %p, align 4, !range !0, !noundef !{}
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %tail ]
  %empty = icmp eq ptr %p, null
  br i1 %empty, label %side, label %tail
side:
  %inside = load volatile i32, ptr %p
  call void @quiet(ptr %p)
  br label %tail
tail:
  %merged = phi i32 [ %i, %head ], [ %inside, %side ]
  %next = add nuw i32 %merged, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %head, label %exit, !llvm.loop !1
exit:
  %plain = call i32 @loud()
  %hushed = call i32 @loud() #0
  ret void
}

attributes #0 = { nounwind memory(none) }
; CHECK: attributes #[[QUIET]] = { nounwind }
!0 = !{i32 0, i32 9}
!1 = distinct !{!1}
