;; The handler of the stored-format fixture. It counts "steps" in a step, counts
;; "runs", and answers with its payload.
(module
  (import "runner/v1" "input" (func $input (param i32 i32)))
  (import "runner/v1" "output" (func $output (param i32 i32)))
  (import "runner/v1" "kv_add" (func $add (param i32 i32) (result i64)))
  (import "runner/v1" "step_begin" (func $begin (param i32 i32) (result i64)))
  (import "runner/v1" "step_end" (func $end (param i32 i32) (result i64)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\04\00\00\00once\00\00\00\00")
  (data (i32.const 32) "\05\00\00\00steps\01\00\00\00\00\00\00\00")
  (data (i32.const 64) "\04\00\00\00runs\01\00\00\00\00\00\00\00")
  (func (export "runner_v1_run") (param $size i32) (result i32)
    (if (i64.eq (call $begin (i32.const 4) (i32.const 4)) (i64.const 0x100000000))
      (then
        (drop (call $add (i32.const 32) (i32.const 17)))
        (drop (call $end (i32.const 0) (i32.const 12)))))
    (drop (call $add (i32.const 64) (i32.const 16)))
    (call $input (i32.const 1024) (local.get $size))
    (call $output (i32.const 1024) (local.get $size))
    (i32.const 0)))
