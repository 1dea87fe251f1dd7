; What an executable does before `main`. The `_start` in native.py hands this to glibc.

@variable = private constant [13 x i8] c"CLEF_THREADS\00"

; A `main` that takes no arguments may be called with them, as in C.
declare i32 @main(i32, ptr)
declare ptr @getenv(ptr)
declare i32 @atoi(ptr)
; Weak, so it is null in a sequential program, which does not link OpenMP.
declare extern_weak void @omp_set_num_threads(i32)

define hidden i32 @clef.enter(i32 %argc, ptr %argv) {
  %text = call ptr @getenv(ptr @variable)
  %is_set = icmp ne ptr %text, null
  %is_threaded = icmp ne ptr @omp_set_num_threads, null
  %matters = and i1 %is_set, %is_threaded
  br i1 %matters, label %parse, label %run

parse:
  %count = call i32 @atoi(ptr %text)
  %is_valid = icmp sgt i32 %count, 0
  br i1 %is_valid, label %apply, label %run

apply:
  call void @omp_set_num_threads(i32 %count)
  br label %run

run:
  %status = call i32 @main(i32 %argc, ptr %argv)
  ret i32 %status
}
