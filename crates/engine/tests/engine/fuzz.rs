//! The parser of the text form on damaged and random texts. It never panics, and what it takes prints and parses back.

use ruda_test_engine::program::Program;

use crate::net::some_text;
use crate::random::{Random, seeds, showing};
use crate::text::EVERYTHING;

/// Words that no valid text of these tests has.
const ODD: &str = "0 1 -1 3 4294967295 4294967296 9223372036854775808 18446744073709551615 18446744073709551616 \
    0:64 -1:64 1e999 nan % %:64 @ [ ] = # \" \\ é ✓ \u{feff} \0 argument.0.0 argument.18446744073709551615.8 unit.w \
    function update reduce weak in regrouped array shared fragment bool f16 u64 i8 packed_stride exchange";
const GAPS: [&str; 8] = ["\n", "\r\n", "\r", "\t", "\u{a0}", "\u{2028}", "", " # "];

fn word(random: &mut Random) -> &'static str {
    let words = random.pick(&[EVERYTHING, ODD]);
    random.word(words)
}

/// Changes one word or one line.
fn damage(lines: &mut Vec<Vec<String>>, random: &mut Random) {
    let (at, other) = (random.below(lines.len()), random.pick(lines));
    let line = &mut lines[at];
    let place = random.below(line.len().max(1));
    let one = place..line.len().min(place + 1);
    match random.below(10) {
        0 => drop(line.drain(one)),
        1 => line.truncate(place),
        2 => line.insert(place, word(random).into()),
        3 => line.insert(place, random.pick(&GAPS).into()),
        4 => line.clear(),
        5 => lines.insert(at, other),
        6 => drop(line.splice(one, other.get(place).cloned())),
        // Another number often leaves a text valid, and so gets past the parser to the verifier and the printer.
        7 => {
            for number in line.iter_mut().filter(|word| word.parse::<u64>().is_ok()) {
                *number = random
                    .word("0 1 2 8 4294967295 9223372036854775808 18446744073709551615")
                    .into();
            }
        }
        _ => drop(line.splice(one, [word(random).into()])),
    }
}

fn draw(random: &mut Random) -> String {
    if random.one_in(8) {
        let words =
            (0..random.below(12)).map(|_| [word(random), random.pick(&[" ", " ", " ", "\n"])]);
        return format!("cube 1 1 1\nbuffer x 4\n{}\nexit", String::from_iter(words.flatten()));
    }
    let valid = if random.one_in(16) { some_text(random.bits()) } else { EVERYTHING.into() };
    let words = |line: &str| {
        Vec::from_iter(
            line.replace('[', "[ ").replace(']', " ]").split_whitespace().map(String::from),
        )
    };
    let mut lines = Vec::from_iter(valid.lines().map(words));
    (0..random.pick(&[1, 1, 1, 2, 4])).for_each(|_| damage(&mut lines, random));
    let mut text = String::from_iter(lines.iter().map(|line| line.join(" ") + "\n"));
    if random.one_in(8) {
        text.truncate(text.floor_char_boundary(random.below(text.len())));
        text += random.pick(&["", "\nexit"]);
    }
    text
}

#[test]
fn any_text_is_refused_or_parses_back() {
    let (mut taken, cases) = (0, seeds(3000).count());
    for seed in seeds(3000) {
        let text = draw(&mut Random(seed));
        showing(seed, &text, || match text.parse::<Program>() {
            Ok(program) => {
                let printed = program.to_string();
                assert_eq!(printed.parse::<Program>().unwrap().to_string(), printed);
                taken += 1;
            }
            Err(error) => {
                assert!((1..=text.lines().count().max(1)).contains(&error.line), "{error}")
            }
        });
    }
    println!("{taken} of {cases} texts were programs");
    assert!(cases == 1 || (cases / 10..cases * 9 / 10).contains(&taken));
}
