; What an executable does before `main`. The `_start` in native.py hands this to glibc.

@variable = private constant [13 x i8] c"CLEF_THREADS\00"

; A `main` that takes no arguments may be called with them, as in C.
declare i32 @main(i32, ptr)
declare ptr @getenv(ptr)
declare i32 @atoi(ptr)
; Weak, so it is null in a sequential program, which does not link OpenMP.
declare extern_weak void @omp_set_num_threads(i32)
declare extern_weak void @kmp_set_stacksize_s(i64)
declare i32 @getrlimit(i32, ptr)
declare i32 @setrlimit(i32, ptr)

; Recursion gets 120 MB of stack, which is what Linux always leaves room for, and twice that on
; other threads, whose frames are larger.
define internal void @deepen() {
  %limit = alloca [2 x i64]
  call i32 @getrlimit(i32 3, ptr %limit)
  %soft = load i64, ptr %limit
  %is_low = icmp ult i64 %soft, 125829120
  %wanted = select i1 %is_low, i64 125829120, i64 %soft
  store i64 %wanted, ptr %limit
  call i32 @setrlimit(i32 3, ptr %limit)
  %is_threaded = icmp ne ptr @kmp_set_stacksize_s, null
  br i1 %is_threaded, label %threads, label %end

threads:
  call void @kmp_set_stacksize_s(i64 251658240)
  br label %end

end:
  ret void
}

define hidden i32 @clef.enter(i32 %argc, ptr %argv) {
  call void @deepen()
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
