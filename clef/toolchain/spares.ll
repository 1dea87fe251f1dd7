; A kernel's `malloc` and `free`. C's give a large block back to the system, and faulting in the
; next takes longer than most work on it. These keep the last four of 512 KiB to 64 MiB.

; Where the process keeps them. While it is null, nothing is kept.
@clef.spares = global ptr null

declare ptr @__real_malloc(i64)
declare void @__real_free(ptr)
declare i64 @malloc_usable_size(ptr)

define internal i1 @is_kept(i64 %size) {
  %excess = sub i64 %size, 524288
  %fits = icmp ule i64 %excess, 66584576
  %slots = load ptr, ptr @clef.spares
  %has_slots = icmp ne ptr %slots, null
  %both = and i1 %fits, %has_slots
  ret i1 %both
}

define internal ptr @exchange(i64 %at, ptr %block) {
  %slots = load ptr, ptr @clef.spares
  %slot = getelementptr ptr, ptr %slots, i64 %at
  %old = atomicrmw xchg ptr %slot, ptr %block acq_rel
  ret ptr %old
}

define ptr @__wrap_malloc(i64 %size) {
entry:
  %is_large = call i1 @is_kept(i64 %size)
  br i1 %is_large, label %look, label %new
look:
  %at = phi i64 [0, %entry], [%next, %put_back]
  %block = call ptr @exchange(i64 %at, ptr null)
  %room = call i64 @malloc_usable_size(ptr %block)
  %waste = sub i64 %room, %size
  %most = lshr i64 %size, 2
  %fits = icmp ule i64 %waste, %most
  br i1 %fits, label %found, label %put_back
put_back:
  %displaced = call ptr @exchange(i64 %at, ptr %block)
  call void @__real_free(ptr %displaced)
  %next = add i64 %at, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %look, label %new
found:
  ret ptr %block
new:
  %fresh = tail call ptr @__real_malloc(i64 %size)
  ret ptr %fresh
}

; The block takes the first slot, and pushes the others along as far as a gap.
define void @__wrap_free(ptr %block) {
entry:
  %room = call i64 @malloc_usable_size(ptr %block)
  %is_large = call i1 @is_kept(i64 %room)
  br i1 %is_large, label %push, label %release
push:
  %at = phi i64 [0, %entry], [%next, %push]
  %held = phi ptr [%block, %entry], [%older, %push]
  %older = call ptr @exchange(i64 %at, ptr %held)
  %next = add i64 %at, 1
  %has_slot = icmp ult i64 %next, 4
  %has_block = icmp ne ptr %older, null
  %more = and i1 %has_slot, %has_block
  br i1 %more, label %push, label %release
release:
  %oldest = phi ptr [%block, %entry], [%older, %push]
  tail call void @__real_free(ptr %oldest)
  ret void
}
