//! Damaged, respelled and huge modules, through the crate's entry points. None may panic, hang or overflow a stack.
//!
//! The cases are seeded. `PROPTEST_CASES` raises their number.

use std::panic::catch_unwind;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use ruda_test_engine::Executable;
use ruda_test_ptx::{Error, Files, Module, Plan, Signature, translate};

/// It has each kind of declaration, and an instruction of each family. Spaces part all its tokens.
const MODULE: &str = r#".version 8.1 .target sm_80 .address_size 64 .file 1 "k.cu"
.extern .func ( .param .b32 r ) vprintf ( .param .b64 f , .param .b64 a ) ;
.global .align 1 .b8 $text [ 4 ] = { 37 , 100 , 10 } ;
.const .v2 .f32 pairs [ ] = { { 1.5 , 0f3f800000 } } ;
.extern .shared .align 16 .b8 dynamic [ ] ;
.func ( .param .b32 out ) twice ( .param .align 4 .b8 in [ 8 ] ) { .reg .b32 a ; ld.param.b32 a , [ in + 4 ] ; shl.b32 a , a , 1 ; st.param.b32 [ out ] , a ; ret ; }
.func ( .reg .v2 .b32 out ) swap ( .reg .v2 .b32 in ) { mov.v2.b32 out , { in.y , in.x } ; ret ; }
.global .u64 table [ 2 ] = { twice , generic ( $text ) + 1 } ;
.visible .entry k ( .param .u64 .ptr x , .param .align 8 .b8 shape [ 16 ] ) .maxntid 64 , 1 , 1 {
.local .align 8 .b8 __local_depot0 [ 16 ] ; .shared .align 16 .b32 tile [ 64 ] ;
.reg .b64 %SP , %SPL , %rd < 6 > ; .reg .b32 %r < 9 > ; .reg .b16 %h < 2 > ; .reg .pred %p < 3 > ; .reg .v2 .b32 pair ;
.loc 1 3 5 mov.u64 %SPL , __local_depot0 ; cvta.local.u64 %SP , %SPL ; add.u64 %rd3 , %SP , 8 ;
ld.param.u64 %rd1 , [ x ] ; ld.param.v2.u32 { %r1 , %r2 } , [ shape + 8 ] ; mov.u32 %r3 , %tid.x ;
top : .loc 1 9 1 , function_name $name , inlined_at 1 3 5
mad.wide.u32 %rd2 , %r3 , 4 , %rd1 ; ld.global.nc.f32 %r4 , [ %rd2 + -4 ] ; fma.rz.ftz.sat.f32 %r4 , %r4 , %r4 , 0f40000000 ;
cvt.rn.f16.f32 %h0 , %r4 ; mov.b32 %r5 , { %h0 , %h0 } ; add.cc.u32 %r1 , %r1 + 1 , 0x10 ; addc.u32 %r2 , %r2 , 0 ;
prmt.b32.f4e %r6 , %r1 , %r2 , %r3 ; vadd4.u32.u32.u32.sat %r6.b10 , %r1.b3210 , %r2 , %r3 ; bfe.s32 %r6 , %r6 , 3 , 9 ;
shfl.sync.bfly.b32 %r7 | %p2 , %r4 , 1 , 31 , -1 ; vote.sync.ballot.b32 %r7 , ! %p2 , -1 ;
setp.lt.s32 %p1 , %r3 , %r1 ; selp.b64 %rd4 , %rd3 , %rd2 , %p1 ; st.u32 [ %rd4 ] , %r7 ; @ ! %p1 bra end ;
{ .param .b8 in [ 8 ] ; .param .b32 out ; st.param.b64 [ in ] , %rd2 ; ld.global.u64 %rd5 , [ table ] ;
kind : .callprototype ( .param .b32 _ ) _ ( .param .b8 _ [ 8 ] ) ; call ( out ) , %rd5 , ( in ) , kind ; ld.param.b32 %r8 , [ out ] ; }
mov.v2.b32 pair , { %r1 , %r8 } ; call ( pair ) , swap , ( pair ) ; atom.acq_rel.gpu.global.cas.b32 %r8 , [ %rd1 ] , pair.x , 1 ;
cp.async.ca.shared.global [ tile + 16 ] , [ %rd2 ] , 16 , 8 ; cp.async.wait_all ; bar.red.popc.u32 %r8 , 0 , %p1 ; fence.sc.cta ;
ldmatrix.sync.aligned.m8n8.x1.shared.b16 { %r8 } , [ dynamic ] ; mbarrier.init.shared.b64 [ tile ] , 32 ;
mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 { %r5 , %r6 } , { %r8 , %r8 } , { %r5 } , { %r5 , %r6 } ;
ways : .branchtargets top , end ; brx.idx %r8 , ways ;
end : { .param .b64 f ; .param .b64 a ; .param .b32 r ; mov.u64 %rd5 , $text ; st.param.b64 [ f ] , %rd5 ; st.param.b64 [ a ] , %rd3 ; call.uni ( r ) , vprintf , ( f , a ) ; }
exit ; }"#;

const ODD: &str = "/* */ // \u{feff} \0 é ✓ \" \\ 0 -1 255 4294967295 18446744073709551615 0x8000000000000000 1e999 08 0f 0d _ % $ . .. :: \
    .b128 .b8 .pred .f64 .v8 .func .entry .param .alias .section .pragma %clock64 %laneid trap ret bra call";
const MODIFIERS: &str = "b8 b16 b32 b64 b128 s8 s16 s32 s64 u8 u64 f16 f16x2 bf16x2 tf32 f32 f64 e4m3x2 pred v2 v4 v8 wide hi rn rzi sat cc \
    shared local const param volatile x4 trans m16n8k16 m8n8k4 m16n16k16 b1 s4 red arrive";
const OPCODES: &str = "add mul mad div rem min abs sad dp4a dp2a mul24 fma rcp ex2 testp copysign lop3 shf bfi fns szext bmsk vset vmad set slct \
    mov cvt cvta isspacep ld st atom red match redux activemask barrier wmma.load.a.row wmma.mma movmatrix createpolicy not cnot";
const GAPS: [&str; 8] =
    [" // ;\r", "\n", "\r\n", "\t", "  ", " /**/ ", " /* é ; } */", " // ✓ { /*\n"];

/// Reads and translates a text, and gives the length of its program.
fn read(text: &str) -> Result<usize, Error> {
    let (module, files) = (Module::new(text.into())?, Files::default());
    let entry = module.entry("k")?;
    let pointers =
        Vec::from_iter(Signature::new(entry, &files).possible_pointers().take(2).zip(0..));
    let plan = Plan {
        cube_dim: [32, 1, 1],
        buffers: vec![None; pointers.len()],
        pointers,
        ..Plan::default()
    };
    let program = translate(entry, &plan, &files)?.translation.program;
    Ok(Executable::new(program).program().code.len())
}

fn runner(cases: u32) -> TestRunner {
    let config =
        Config { failure_persistence: None, rng_seed: RngSeed::Fixed(30), ..Config::default() };
    TestRunner::new(Config {
        cases: if config.cases > 256 { config.cases } else { cases },
        ..config
    })
}

fn word(words: &'static str) -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(words.split_ascii_whitespace()))
}

#[test]
fn blanks_and_comments_change_nothing() {
    let (plain, tokens) = (read(MODULE).unwrap(), Vec::from_iter(MODULE.split_whitespace()));
    let check = |gaps: Vec<&str>| {
        prop_assert_eq!(
            read(&String::from_iter(tokens.iter().zip(gaps).flat_map(|(it, gap)| [*it, gap]))),
            Ok(plain)
        );
        Ok(())
    };
    TestRunner::new(Config { cases: 20, ..runner(0).config().clone() })
        .run(&prop::collection::vec(select(&GAPS), tokens.len()), check)
        .unwrap();
}

#[test]
fn a_damaged_module_is_read_or_refused() {
    let any = (
        0..9,
        any::<[Index; 2]>(),
        prop_oneof![word(MODULE), word(ODD)],
        word(MODIFIERS),
        word(OPCODES),
    );
    let counts = std::cell::Cell::new([0; 2]);
    let check = |changes: Vec<(i32, [Index; 2], &str, &str, &str)>| {
        let mut tokens = Vec::from_iter(MODULE.split_whitespace().map(String::from));
        for (way, [first, second], word, modifier, opcode) in changes {
            let (at, other) = (first.index(tokens.len()), second.index(tokens.len()));
            let is_dotted = |it: &String| it.starts_with(char::is_alphabetic) && it.contains('.');
            let next = (at..tokens.len()).find(|&at| is_dotted(&tokens[at])).unwrap_or(at);
            let mut parts = Vec::from_iter(tokens[next].split('.'));
            let (part, ends) = (
                second.index(parts.len()),
                (at..tokens.len()).filter(|&at| tokens[at] == ";").take(2),
            );
            match (way, &Vec::from_iter(ends)[..]) {
                (0, _) if tokens.len() > 1 => drop(tokens.remove(at)),
                (1, _) => tokens.insert(at, word.into()),
                (2, _) => tokens.swap(at, other),
                (3, _) => tokens[at] = word.into(),
                (4, &[first, second]) => drop(tokens.drain(first..second)),
                (5, _) if other % 4 == 0 => tokens.truncate(at + 1),
                (6, _) => tokens[next] += &format!(".{modifier}"),
                _ => {
                    parts[part] = if part == 0 { opcode } else { modifier };
                    tokens[next] = parts.join(".");
                }
            }
        }
        let text = tokens.join(" ");
        let result = catch_unwind(|| read(&text)).map_err(|_| TestCaseError::fail(text.clone()))?;
        // The engine refuses a program only if the translation has a fault.
        prop_assert!(
            !result.as_ref().is_err_and(|it| it.to_string().contains("could not be translated")),
            "{result:?}\n{text}"
        );
        counts.set([counts.get()[0] + 1, counts.get()[1] + usize::from(result.is_ok())]);
        Ok(())
    };
    runner(1500).run(&prop::collection::vec(any, 1..3), check).unwrap();
    let [cases, read] = counts.get();
    assert!((2..90).contains(&(100 * read / cases)), "{read} of {cases}");
}

fn module(before: &str, body: &str) -> String {
    format!(
        ".version 8.1\n{before}\n.entry k() {{ .reg .b32 r; .reg .pred p; mov.u32 r, %tid.x; setp.eq.u32 p, r, 0; {body} }}"
    )
}

fn repeated(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

#[test]
fn a_module_past_a_limit_is_refused_by_that_limit() {
    let chain = |len, calls: usize| {
        let link =
            |at| format!(".func f{}() {{ {} }}\n", at + 1, format!("call f{at};").repeat(calls));
        module(
            &format!(".func f0() {{ membar.cta; }}\n{}", repeated(len, link)),
            &format!("call f{len};"),
        )
    };
    let cases = [
        (" ".repeat((256 << 20) + 1), "the limit is 256 MiB"),
        (
            module("", &("{".repeat(100_000) + &"}".repeat(100_000))),
            "braces nest more than 64 deep",
        ),
        (chain(100_000, 1), "calls that nest more than 100 deep"),
        (chain(60, 2), "more than 500000 instructions"),
        (module(".func f() { call f; }", "call f;"), "recursion (`f`)"),
        (module(&format!(".global .b8 a{};", "[2]".repeat(100_000)), ""), "`a` is too large"),
        (module(".global .b8 a[4000000000][4000000000];", ""), "`a` is too large"),
        (
            module(".global .b8 a[9][200000000] = {{}, {}, {1}};", ""),
            "values past its first 256 MiB",
        ),
        (
            module(".global .b8 a[4000000000];", "st.u8 [a], 1;"),
            "more than 1 GiB of `__device__` variables",
        ),
        (module("", ".local .b8 a[4000000000]; st.local.u8 [a], 1;"), "bytes of locals"),
        (module("", ".shared .b8 a[50000];st.shared.u8 [a], 1;"), "must be `extern __shared__`"),
    ];
    for (text, limit) in cases {
        let error = read(&text).unwrap_err().to_string();
        assert!(error.contains(limit) && error.len() < 200, "{limit}: {error:.300}");
    }
}

#[test]
fn deep_branches_and_loops_and_many_registers_need_no_stack() {
    const DEPTH: usize = 3000;
    let closing = |each: fn(usize) -> String| repeated(DEPTH, |at| each(DEPTH - 1 - at));
    let bodies = [
        repeated(DEPTH, |at| format!("@p bra l{at}; membar.cta;"))
            + &closing(|at| format!("l{at}: add.u32 r, r, 1;")),
        repeated(DEPTH, |at| format!("l{at}: add.u32 r, r, 1;"))
            + &closing(|at| format!("@p bra l{at};")),
        ".reg .b32 %r<4000000000>; mov.u32 %r3999999999, 1;".into(),
    ];
    for body in bodies {
        assert!(read(&module("", &body)).is_ok());
    }
}
