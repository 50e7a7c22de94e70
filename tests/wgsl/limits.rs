//! A shader that is huge or deeply nested is refused, and one just under a limit runs.

use insta::assert_snapshot;

use super::{error, kernel, run, simulator};

fn main_of(declarations: &str, body: &str) -> ruda_test::SourceKernel {
    kernel(&format!("{declarations}\n@compute @workgroup_size(1) fn main() {{ {body} }}"))
}

/// Functions of which each calls the one before `calls` times.
fn chain(len: usize, calls: usize) -> String {
    let function = |at: usize| {
        let body = vec![format!("f{}(a)", at - 1); calls].join(" + ");
        format!("fn f{at}(a: u32) -> u32 {{ return {body}; }}\n")
    };
    "fn f0(a: u32) -> u32 { return a; }".to_owned() + &String::from_iter((1..=len).map(function))
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inner + &close.repeat(depth)
}

#[test]
fn each_limit_is_named() {
    let doubling = (1..40).map(|at| format!("struct S{at} {{ a: S{0}, b: S{0} }}", at - 1));
    let constants = (1..28).map(|at| format!("const a{at} = array(a{0}, a{0});", at - 1));
    let types = (1..5000).map(|at| format!("struct S{at} {{ a: S{} }}", at - 1));
    let kernels = [
        main_of("", &"y[0] += 1;\n".repeat(100_000)),
        main_of("", &format!("y[0] = {};", nested("(", "1", ")", 100_000))),
        main_of("", &nested("if x[0] == 0 {", "", "}", 20_000)),
        main_of("", &format!("y[0] = x[0]{};", " + x[0]".repeat(100_000))),
        main_of("", &format!("y[0] = {}x[0];", "~".repeat(100_000))),
        main_of("", &format!("{} {{}}", "if x[0] == 0 {} else ".repeat(20_000))),
        main_of("", &format!("var a: {};", nested("array<", "u32", ", 1>", 50_000))),
        main_of(
            "",
            &format!("y[0] = x[0]{};", format!("{} * -x[0]", " * x[0]".repeat(300)).repeat(300)),
        ),
        main_of("", &format!("y[0] = x[0]{};", " >> x[0]".repeat(100_000))),
        main_of(
            &format!("const a0 = 1u; {}", String::from_iter(constants.rev())),
            "y[0] = a27[0][0];",
        ),
        main_of(&chain(60, 2), "y[0] = f60(x[0]);"),
        main_of(&chain(10_000, 1), "y[0] = f10000(x[0]);"),
        main_of("", "var big: array<u32, 100000000>; y[0] = big[x[0]];"),
        main_of(
            &format!("struct S0 {{ a: u32 }} {}", String::from_iter(doubling)),
            "var s: S39; y[0] = 1;",
        ),
        main_of(
            &format!("struct S0 {{ a: u32 }} {}", String::from_iter(types)),
            "var s: S4999; y[0] = 1;",
        ),
    ];
    let first_line = |kernel| {
        String::from_iter(error(kernel).lines().take(1).flat_map(|line| line.chars().take(200)))
    };
    assert_snapshot!(kernels.map(first_line).join("\n"), @"
    `main`: the source has 1100155 bytes, past the simulator's limit of 1048576
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: brackets, operators and `else`s nest more than 1024 deep at wgsl:2; split it with `let`, or use `switch`
    `main`: its constants are past the simulator's limit of 4000000 values, counting each use anew
    [unsupported] in `main`: the simulator cannot run a shader of more than 500000 operations, counting each call anew. This is no fault of the kernel; run it on a real device.
    [unsupported] in `main`: the simulator cannot run blocks and calls nested more than 2048 deep. This is no fault of the kernel; run it on a real device.
    [unsupported] in `main`: the simulator cannot run a value of 100000000 scalars, at wgsl:2:41; the limit is 131072. This is no fault of the kernel; run it on a real device.
    `main`: error: type is too large
    `main`: its types nest more than 255 deep
    ");
}

#[test]
fn a_large_shader_runs() {
    let gives = |kernel| run(&simulator(), kernel, 1, 1).unwrap()[0];
    assert_eq!(gives(main_of("", &"y[0] += 1;\n".repeat(5000))), 5000);
    assert_eq!(gives(main_of("", &format!("y[0] = x[1]{};", " + x[1] * x[1]".repeat(1000)))), 1001);
    let table = format!("const TABLE = array({});", "3u, ".repeat(4096));
    assert_eq!(gives(main_of(&table, &"y[0] += TABLE[7];".repeat(100))), 300);
    assert_eq!(gives(main_of("", &nested("if x[0] == 0 {", "y[0] = 1;", "}", 100))), 1);
    assert_eq!(gives(main_of(&chain(500, 1), "y[0] = f500(x[7]);")), 7);
    assert_eq!(gives(main_of(&chain(10, 2), "y[0] = f10(x[1]);")), 1024);
    assert_eq!(gives(main_of("", "var big: array<u32, 20000>; big[x[5]] = 3; y[0] = big[5];")), 3);
}
