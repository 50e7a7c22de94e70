//! Saved lines, damaged at random. Each is an error that says why, or else a case whose own line gives that case again.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use ruda_test::check::CheckError;
use ruda_test::{Layouts, Special};

use crate::{negation, unsaved};

const WHOLE: [&str; 2] = [
    "v1 device=sim:nvidia seed=7 n=5 a=0.5 mode=fast x=pitched,uniform y=contiguous dtype=f32",
    "v1 device=sim:webgpu/16/rounded-down seed=1/3 smaller=2 n=33 x=offset,normal,nan@last,near@2.0 dtype=f32",
];
/// What is put into a line. A size that these make is small or past the limit, so no case is slow.
const PIECES: &str = "0 1 - -1 255 256 9999999999 18446744073709551615 18446744073709551616 1e999 NaN inf -0.0 = , / @ : # \
    v1 v2 device= seed= smaller= n= a= x= y= mode= dtype= sim sim:amd /4 /128 in-place broadcast transposed zeros all-bits \
    ,at@ ,near@ inf@row f16 u32 bool tf32 é \u{feff} \0";

/// A line as its words and marks.
fn pieces(line: &str) -> Vec<String> {
    let parts = line.split_inclusive([' ', '=', ',', '/', '@']);
    parts
        .flat_map(|part| [&part[..part.len() - 1], &part[part.len() - 1..]])
        .map(String::from)
        .collect()
}

/// `Ok` with the line of the case that ran, if the kernel, which is always wrong, was seen to be so.
fn replay(line: &str) -> Result<String, CheckError> {
    let mut config = unsaved();
    config.check.replay = Some(format!("negate {line}"));
    let check =
        negation(0).scalar("a", [0.5]).variant("mode", ["slow", "fast"]).layouts(Layouts::Any);
    match config.scope(|| check.special_values([Special::NaN]).try_run()) {
        Err(CheckError::Failed(failure)) => Ok(failure.case),
        Err(other) => Err(other),
        Ok(summary) => Err(CheckError::NotRun(summary.to_string())),
    }
}

#[test]
fn the_whole_lines_are_cases() {
    WHOLE.into_iter().for_each(|line| assert!(replay(line).is_ok(), "{line}: {:?}", replay(line)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_line_is_refused_or_reads_back(
        whole in select(&WHOLE[..]),
        edits in prop::collection::vec((any::<Index>(), 0..4, select(Vec::from_iter(PIECES.split(' ')))), 1..3),
    ) {
        let mut parts = pieces(whole);
        for (at, how, piece) in edits {
            let at = at.index(parts.len());
            match how {
                0 => parts[at].clear(),
                1 => parts.insert(at, format!("{piece} ")),
                _ => parts[at] = piece.into(),
            }
        }
        match replay(&parts.concat()) {
            Ok(line) => prop_assert_eq!(replay(&line).map_err(|error| error.to_string()), Ok(line)),
            Err(error) => prop_assert!(!error.to_string().contains("panicked"), "{error}"),
        }
    }
}
