//! Damaged, respelled and deeply nested shaders, through the crate's entry points. None may panic or overflow a stack.
//!
//! Each case follows from its seed. `PROPTEST_CASES` raises their number, and `SEED` runs one alone.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use naga::valid::Capabilities;
use ruda_test_wgsl::{Author, Error, Offer, Plan, Shader, Source, for_cubecl, translate};

/// It has each word that the crate looks for among the tokens. Spaces part all its tokens.
const SHADER: &str = "enable f16 ; alias Word = u32 ; const SIZES = array ( 1u , 2u ) ; const TWO = SIZES [ 1 ] ;
    override scale : f32 = 1.5 ; struct Pair { a : u32 , b : vec2 < f32 > }
    @ group ( 1 ) @ binding ( 2 ) var < storage , read_write > größe : array < u32 > ;
    @ group ( 0 ) @ binding ( 0 ) var < uniform > pair : Pair ;
    var < workgroup > tile : array < u32 , 4 > ; var < private > 数 : u32 ;
    fn half ( x : f32 ) -> i32 { return frexp ( f16 ( x ) ) . exp ; }
    @ compute @ workgroup_size ( 4 ) fn main ( @ builtin ( local_invocation_index ) i : u32 ) {
        tile [ i ] = bitcast < Word > ( pair . b . x * scale ) / TWO ; workgroupBarrier ( ) ;
        switch i { case 0u , 1u : { 数 = pair . a % i ; } default : { 数 = u32 ( half ( scale ) ) ; } }
        for ( var k = 0u ; k < 2u ; k ++ ) { if k == i { continue ; } else if ! ( k > 3u ) { 数 += tile [ k ] ; } }
        größe [ i ] = 数 << 1u ; }";
/// What WGSL takes between two tokens: each of its blanks, and comments that each of its line breaks ends.
const GAPS: [&str; 20] = [
    "\n",
    "\r\n",
    "\r",
    "\t",
    "\u{b}",
    "\u{c}",
    "\u{85}",
    "\u{200e}",
    "\u{200f}",
    "\u{2028}",
    "\u{2029}",
    " /**/",
    " /* é { /* var ; */ // */",
    " /*/ ( */",
    " // ✓ } fn /*\n",
    " // (\r\n",
    " // \u{b}",
    " //\u{c}",
    " // ; \u{85}",
    " // \u{2028}",
];
/// Names that WGSL allows. The last two have a combining accent and a middle dot, which are no letters.
const NAMES: [&str; 5] = ["y", "数値", "𐐷_1", "e\u{301}var", "fn\u{b7}l"];
const ODD: &str = "/* */ // /*/ \u{feff} \0 é ✓ 𐐷 \u{301} \u{a0} \" ' # \\ 0 -1 4294967295 0x7fffffff 1e39 1. .5 _ \
    const var fn override alias else case default frexp bitcast immediate loop break true & ~ << >> { } ( ) [ ] < > ;";

/// The SplitMix64 generator, which gives the same draws on every machine.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn word(&mut self) -> &'static str {
        let words = self.pick(&[SHADER, ODD]);
        self.pick(&Vec::from_iter(words.split_ascii_whitespace()))
    }

    /// Joins tokens with blanks and comments, perhaps after a byte order mark.
    fn join(&mut self, tokens: &[&str]) -> String {
        let mut text = self.pick(&["", "", "\u{feff}"]).to_owned();
        for &token in tokens {
            text.extend([token, if self.below(6) == 0 { self.pick(&GAPS) } else { " " }]);
        }
        text
    }
}

/// The seeds of a test whose cases are `cost` times as slow as the quickest.
fn seeds(cost: u64) -> Range<u64> {
    let number = |name| Some(std::env::var(name).ok()?.parse::<u64>().expect(name));
    match number("SEED") {
        Some(seed) => seed..seed + 1,
        None => 0..number("PROPTEST_CASES").unwrap_or(0).max(1000) / cost,
    }
}

/// Checks the text of each seed, and gives the percentage for which the check said yes.
fn sweep(cost: u64, draw: impl Fn(&mut Random) -> String, check: impl Fn(&str) -> bool) -> usize {
    let held = seeds(cost).filter(|&seed| {
        let text = draw(&mut Random(seed));
        catch_unwind(AssertUnwindSafe(|| check(&text))).unwrap_or_else(|_| {
            panic!("this text failed; run it alone with SEED={seed}\n{text:.4000}")
        })
    });
    let (held, cases) = (held.count(), seeds(cost).count());
    println!("{held} of {cases}");
    if cases == 1 { 50 } else { 100 * held / cases }
}

fn source(text: &str) -> Source {
    Source {
        text: text.into(),
        entry: "main".into(),
        zeroes_workgroup_memory: true,
        ..Source::default()
    }
}

/// Reads, rewrites and translates a text. Gives the length of its program, and the slots of its rewritten bindings.
fn read(text: &str) -> Result<(usize, Vec<(u32, u32)>), Error> {
    let shader = Shader::to_simulate(source(text))?;
    let plan = Plan { buffers: (0..shader.bindings.len()).map(Some).collect(), ..Plan::default() };
    let rewritten = for_cubecl(&shader, &plan)?;
    let offer = Offer {
        is_native: false,
        device: "it",
        capabilities: Capabilities::all(),
        storage_buffers: 64,
        immediate_bytes: 64,
    };
    let program = translate(&shader, &plan, &offer, Author::Person)?.program;
    let slots = Shader::new(source(&rewritten))?.bindings.iter().filter_map(|it| it.slot).collect();
    Ok((program.code.len(), slots))
}

#[test]
fn blanks_comments_and_names_change_nothing() {
    let plain = read(SHADER).unwrap();
    assert_eq!(plain.1, [(0, 0), (0, 1)]);
    let draw = |random: &mut Random| {
        let renamed = SHADER.replace("größe", random.pick(&NAMES));
        random.join(&Vec::from_iter(renamed.split_whitespace()))
            + random.pick(&["", "// no line break"])
    };
    sweep(20, draw, |text| {
        assert_eq!(read(text).as_ref(), Ok(&plain));
        true
    });
}

#[test]
fn each_blank_and_each_name_is_read_as_naga_reads_it() {
    let gaps = GAPS.map(|gap| SHADER.replace("var < storage", &format!("{gap}var{gap}< storage")));
    for text in gaps.into_iter().chain(NAMES.map(|name| SHADER.replace("größe", name))) {
        assert_eq!(read(&text).unwrap().1, [(0, 0), (0, 1)], "{text}");
    }
}

#[test]
fn a_damaged_shader_is_read_or_refused() {
    let draw = |random: &mut Random| {
        let mut tokens = Vec::from_iter(SHADER.split_whitespace());
        for _ in 0..random.pick(&[1, 1, 1, 2, 8]) {
            let (at, other) = (random.below(tokens.len()), random.below(tokens.len()));
            match random.below(6) {
                0 => drop(tokens.remove(at)),
                1 => tokens.insert(at, random.word()),
                2 => tokens.swap(at, other),
                3 => tokens[at] = random.word(),
                // A whole statement goes, which often leaves a shader valid.
                _ => {
                    let ends =
                        Vec::from_iter((at..tokens.len()).filter(|&at| tokens[at] == ";").take(2));
                    if let [first, second] = ends[..] {
                        tokens.drain(first..second);
                    }
                }
            }
        }
        if random.below(10) == 0 {
            tokens = (0..random.below(40)).map(|_| random.word()).collect();
        }
        let mut text = random.join(&tokens);
        if random.below(8) == 0 {
            text.truncate(text.floor_char_boundary(random.below(text.len() + 1)));
        }
        text
    };
    assert!((2..90).contains(&sweep(1, draw, |text| read(text).is_ok())));
}

#[test]
fn a_deep_shader_is_read_or_refused() {
    // What goes before and after an expression to deepen it, and the same for a statement.
    const EXPRESSIONS: [[&str; 2]; 14] = [
        ["array<i32,", ">()[0]"],
        ["select(x, x, x <", ")"],
        ["(", ")"],
        ["~", ""],
        ["- ", ""],
        ["", "+ x"],
        ["", "* x"],
        ["", "/ x"],
        ["", "+ 1"],
        ["x - ", ""],
        ["abs(", ")"],
        ["y[", "]"],
        ["vec2(", ").x"],
        ["*&y[", "]"],
    ];
    const STATEMENTS: [[&str; 2]; 5] = [
        ["{", "}"],
        ["if x > 0 {", "}"],
        ["if x > 0 {} else ", ""],
        ["loop {", "break; }"],
        ["switch x { default {", "}}"],
    ];
    let draw = |random: &mut Random| {
        // The limit is 1,024. The greatest depth would overflow the stack if the limit missed it.
        let (depth, gap) = (random.pick(&[20, 100, 500, 1020, 1030, 60_000]), random.pick(&GAPS));
        let is_statement = random.below(3) == 0;
        let ways: &[_] = if is_statement { &STATEMENTS } else { &EXPRESSIONS };
        let ways = [random.pick(ways), random.pick(ways)];
        let [before, after] = [0, 1].map(|side| {
            let [inner, outer] = if side == 0 { ways } else { [ways[1], ways[0]] };
            [inner[side], outer[side]].concat().repeat(depth / 2)
        });
        let body = match is_statement {
            true => format!("{before} {{ y[0] = x; }} {after}"),
            false => format!("y[0] = {before} x {after};"),
        };
        format!(
            "@group(0) @binding(0) var<storage, read_write> y: array<i32>;
            @compute @workgroup_size(1) fn main() {{ let x = y[1]; {gap} {body} }}"
        )
    };
    assert!((10..90).contains(&sweep(20, draw, |text| read(text).is_ok())));
}

#[test]
fn a_long_chain_of_declarations_is_read_or_refused() {
    // The first link, each later one, and a use of the last. `NEW` is a link's name, and `OLD` that of the one before.
    const CHAINS: [[&str; 3]; 8] = [
        ["const NEW = 1;", "const NEW = OLD;", "y = OLD;"],
        ["const NEW = 1;", "const NEW = array(OLD, OLD);", "let a = OLD;"],
        ["override NEW = 1;", "override NEW = OLD + 1;", "y = OLD;"],
        ["alias NEW = i32;", "alias NEW = OLD;", "y = bitcast<OLD>(1u);"],
        ["alias NEW = i32;", "alias NEW = array<OLD, 1>;", "var a: OLD; let b = a;"],
        ["alias NEW = i32;", "struct NEW { a: OLD }", "var a: OLD; let b = a;"],
        ["fn NEW() { y++; }", "fn NEW() { OLD(); }", "OLD();"],
        ["fn NEW() { y++; }", "fn NEW() { OLD(); OLD(); }", "OLD();"],
    ];
    let draw = |random: &mut Random| {
        let ([first, link, last], len) = (random.pick(&CHAINS), random.pick(&[3, 8, 100, 1030]));
        let named = |text: &str, at: usize| {
            text.replace("NEW", &format!("n{}", at + 1)).replace("OLD", &format!("n{at}")) + "\n"
        };
        let mut lines =
            Vec::from_iter((0..len).map(|at| named(if at == 0 { first } else { link }, at)));
        // A declaration may come after its use.
        if random.below(2) == 0 {
            lines.reverse();
        }
        format!(
            "@group(0) @binding(0) var<storage, read_write> y: i32;
            @compute @workgroup_size(1) fn main() {{ y = 0; {} }} {}",
            named(last, len),
            lines.concat()
        )
    };
    assert!((10..95).contains(&sweep(50, draw, |text| read(text).is_ok())));
}
