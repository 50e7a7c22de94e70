//! The text form and the verifier.

use ruda_test_engine::program::Program;

/// Each kind of instruction, as the printer writes it.
pub const EVERYTHING: &str = r#"cube 4 2 1 robust racy_loads early_exits ordered_cubes aliases packing wrapping_sums replicas convergent
buffer x 4 tensor 0 exclusive
shared tile 4 256 at 32 zeroed
private own 16 at 8
array local %0 %1
fragment f32 4 4
  %0 = undefined local
  %1 = move unit.y
  %2 = fma f32 %1 1065353216 argument.0.4
  %3 = exp f32 %2
  %4:64 = cast u32 u64 absolute
  %5 = less u64 %4:64 9:64
  %6 = select %5 %2 %3
  %7 = stride 0 lane
  %8 %9 = load f32 x[%7 in 0 8 regrouped 0 2]
  store f32 tile[unit] %8 %9
  %10 = get local[%5]
  set local[%5] %10
@12
  redeclare tile
  %11 = atomic compare_exchange u32 x[0] 1 2
  %12 = atomic max u32 x[0] cube
  atomic store u32 x[0] plane
  unless %11 @20
  unless %12 @19 selecting
  jump @20
@19
  repeat @12
@20
  barrier 0[0] init 8
  copy tile[0] 4 x[0] 4 16 block 16 cooperative
  barrier local 1[0] commit
  barrier 0[0] commit 16
  barrier 0[0] expect 16
  %13 = barrier 0[0] arrive 1
  barrier 0[0] wait %13
  barrier 0[0] wait_parity 0
  %14 = plane inclusive_scan add f32 %6
  %15 = plane ballot 0 u32 %5
  %16 = plane shuffle_xor f32 %6 1
  matrix fill 0 0
  matrix load 0 x[0] 4 4 transposed
  matrix multiply_add 0 0 0 0
  matrix cast 0 0
  %17 = undefined_if 1 lane shift
  matrix store 0 tile[0] 4 4
  %18 = element 2 lane 4 16
  sync global
  sync storage
  %19 %20 = atomic weak compare_exchange u32 x[0] plane_size plane_count
  %21 = load u32 x[0] implied
  %22 = read_only load u32 x[lane] bytes
  store u32 own[4] bytes %22
  %23 = cube_scoped atomic flushing add f32 x[0] %6
  %24 = add.down f32 %23 %6
  %25 = plane among 255 match u32 %22
  sync among %25 plane
  %26 %27 = product f16 0 0 %22 %25
  barrier 0[0] open 64
  commit_copies
  await_copies 1
  fence acquire release device
  require matrix_start 16 %5 lane
  print u32 cube_count.z f32 %14 "%d # \"%f\" [\n"
  unreachable
  exit
"#;

#[test]
fn every_instruction_parses_back() {
    assert_eq!(EVERYTHING.parse::<Program>().unwrap().to_string(), EVERYTHING);
}

#[test]
fn comments_spacing_and_line_ends_change_nothing() {
    let typed = EVERYTHING
        .replace("  %", "\t %")
        .replace("exit\n", "exit  # done\n")
        .replace('\n', "\r\n\r\n");
    assert_eq!(typed.parse::<Program>().unwrap().to_string(), EVERYTHING);
}

#[test]
fn a_wrong_program_is_refused_with_its_line() {
    let cases = [
        ("%a = add u32 %b 1", "a value must be set before it is read"),
        ("%a = sqrt u32 unit", "an operation must suit its type"),
        ("%a = add f16 unit", "an operation must suit its type"),
        ("%a = add u64 unit", "a value must be as wide as its type"),
        ("%a = move 1:64", "both ends must be equally wide"),
        ("%a unit = load u32 x[0]", "an input must not be written"),
        ("%a = load u32 x[%a]", "only arithmetic may write to its own operand"),
        ("%a = atomic store u32 x[0] 1", "it must have its operands"),
        ("%a = shape 3 0", "its tensor must describe a buffer"),
        ("matrix fill 0 0", "its fragment must be declared"),
        ("jump @top", "only `repeat` may jump back"),
        ("repeat @end", "`repeat` must jump back"),
        ("jump @nowhere", "`@nowhere` is not declared"),
        ("%a = load u32 y[0]", "`y` is not declared"),
        ("%a = frobnicate u32 1", "`frobnicate` is no operation"),
        ("%a = move 4294967296", "`4294967296` is no value"),
        ("%a %b = move 1", "it has too many results"),
        ("move 1", "`move` needs a result"),
        ("sync cube twice", "unexpected `twice`"),
    ];
    for (line, problem) in cases {
        let text = format!("cube 1 1 1\nbuffer x 4\n@top\n{line}\n@end\nexit");
        assert_eq!(text.parse::<Program>().unwrap_err().to_string(), format!("line 4: {problem}"));
    }
    let error = |text: &str| text.parse::<Program>().unwrap_err().to_string();
    assert_eq!(error(""), "line 1: the code must end in `exit`");
    assert_eq!(
        error("cube 1 1 1\nfragment f32 4294967296 4294967296\nmatrix cast 0 0\nexit"),
        "line 4: a fragment has too many elements to count"
    );
    assert_eq!(
        error("cube 1 1 1\n@a\nsync cube\n@b\nrepeat @a\nrepeat @b\nexit"),
        "line 6: loops must nest"
    );
}

#[test]
fn the_example_in_the_docs_runs() {
    let page = include_str!("../../../../docs/engine.md");
    let text = page.split("```asm\ncube").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(
        crate::launch(&format!("cube{text}")).input([1, 2, 3]).output(3).result(),
        [2, 4, 6]
    );
}
