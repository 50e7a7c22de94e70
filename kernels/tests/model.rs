//! Each kernel of a model passes its check on the device under test, and its faulty twin fails.

use ruda_test::check::{CheckError, FailureKind};
use ruda_test::{Check, Config, NoticeCode};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::model::*;

/// The faulty twin must fail in one of these ways, and be shrunk to dims whose product is at most `size`.
fn judge(check: fn(Twin) -> Check<'static>, kinds: &[FailureKind], size: usize) {
    let mut config = Config::current();
    config.check.save = false;
    let summary = config.scope(|| check(Twin::Corrected).try_run()).unwrap();
    println!("{summary}");
    assert!(summary.ran > 200 && summary.missed.is_empty() && summary.notices().is_empty());

    config.notices.allow.push(NoticeCode::FailureIgnored);
    let Err(CheckError::Failed(failure)) = config.scope(|| check(Twin::Faulty).try_run()) else {
        panic!("the faulty twin did not fail")
    };
    println!("{failure}");
    assert!(kinds.contains(&failure.kind));
    assert!(failure.dims.iter().map(|(_, size)| size.max(&1)).product::<usize>() <= size);

    config.check.replay = Some(format!("{} {}", summary.name, failure.case));
    let Err(CheckError::Failed(again)) = config.scope(|| check(Twin::Faulty).try_run()) else {
        panic!("the case did not replay")
    };
    assert_eq!(again.kind, failure.kind);
}

macro_rules! tests {
    ($($name:ident: $check:path, $($kind:expr),+; $size:literal)*) => {$(
        #[test]
        fn $name() {
            use FailureKind::*;
            judge($check, &[$($kind),+], $size);
        }
    )*};
}

tests! {
    rope: rope::check, WrongValues; 2
    cross_entropy: cross_entropy::check, WrongValues; 2
    cross_entropy_backward: cross_entropy::check_backward, WrongValues; 1
    int4: int4::check, WrongValues; 1
    paged_attention: paged_attention::check, Finding(ruda_test::sim::FindingKind::Uninitialized), WrongValues; 4
    broadcast: broadcast::check, WrongValues; 2
    scan: scan::check, WrongValues; 129
    dropout: dropout::check, Property; 500
    compaction: compaction::check, StrayWrite; 2
}
