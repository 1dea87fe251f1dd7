; What a library that launches kernels calls. `clef/launching.py` sets the pointer.

@clef_gpu_hook = protected global ptr null

define hidden i64 @clef_gpu(i64 %service, i64 %a, i64 %b, i64 %c) {
  %hook = load ptr, ptr @clef_gpu_hook
  %result = call i64 %hook(i64 %service, i64 %a, i64 %b, i64 %c)
  ret i64 %result
}
