%struct.node = type { i32, [4 x i16], %struct.node* }
@text = internal constant [3 x i8] c"%d\00"

declare i32 @printf(i8*, ...)
declare void @callee(i32)

define i16 @old(%struct.node* %node) {
	%field = getelementptr %struct.node* %node, i32 0, i32 1, i32 2		; <i16*> [#uses=1]
	%value = volatile load i16* %field
	call i32 (i8*, ...)* @printf(i8* getelementptr ([3 x i8]* @text, i32 0, i32 0), i16 %value)
	call void bitcast (void (i32)* @callee to void (i16)*)(i16 %value)
	%heap = malloc i32
	free i32* %heap
	icmp eq i32 %1, 0
	br i1 %2, label %3, label %fail

; <label>:3		; preds = %0
	ret i16 %value

fail:
	unwind
}
