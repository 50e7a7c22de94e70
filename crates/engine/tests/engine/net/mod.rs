//! Generated programs give the same bytes and faults with and without the optimiser, with and without shortcuts, and
//! on any number of threads.
//!
//! Each test also counts what its programs did, and fails if too few were clean, had each fault, or took the path
//! that it is about.

mod accesses;
mod case;
mod compare;
mod flow;
mod plan;
mod shrink;
mod values;
mod writer;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use ruda_test_engine::Executable;
use ruda_test_engine::event::{Event, Now, Observer, Places};
use ruda_test_engine::fault::{Faults, FindingKind};

use self::case::{Case, Ending};
use self::compare::{Verdict, blind_to_habits, compare, forget_wrapping, same};
use self::plan::KINDS;
use self::shrink::shrink;
use crate::random::{seeds, showing};

/// The text of a generated program.
pub fn some_text(seed: u64) -> String {
    Case::draw(seed, false).text
}

/// How many programs had each trait.
#[derive(Default)]
struct Mix(BTreeMap<String, usize>);

impl Mix {
    fn count(&mut self, name: &str, holds: bool) {
        *self.0.entry(name.into()).or_default() += usize::from(holds);
    }

    fn count_faults(&mut self, ending: &Ending) {
        let kinds: Vec<FindingKind> =
            ending.outcome.faults.iter().map(|it| it.fault.kind()).collect();
        self.count("clean", kinds.is_empty());
        KINDS.iter().for_each(|kind| self.count(&format!("{kind:?}"), kinds.contains(kind)));
    }
}

/// Checks a case for each seed. Each trait must be that of 2% of them, or of the percentage that `least` gives it.
fn sweep(
    quick: u64,
    is_for_threads: bool,
    least: &[(&str, usize)],
    check: impl Fn(&Case, &mut Mix) -> Verdict,
) {
    let (mut mix, cases) = (Mix::default(), seeds(quick).count());
    for seed in seeds(quick) {
        let case = Case::draw(seed, is_for_threads);
        if showing(seed, &case, || check(&case, &mut mix)).is_err() {
            let (small, difference) = shrink(case, |case| check(case, &mut Mix::default()));
            panic!(
                "{difference}\nin this part of a program; run it alone with SEED={seed}\n{small}"
            );
        }
    }
    println!("of {cases} programs: {:?}", mix.0);
    let floors = mix.0.keys().map(|name| (&**name, 2)).chain([("clean", 25)]);
    for (name, percent) in floors.chain(least.iter().copied()) {
        assert!(
            cases == 1 || 100 * mix.0[name] >= percent * cases,
            "too few are {name}: {:?}",
            mix.0
        );
    }
}

/// Notes whether any access went by a ramp.
#[derive(Default)]
struct Ramps<const SHORTCUTS: bool>(bool);

impl<const SHORTCUTS: bool> Observer for Ramps<SHORTCUTS> {
    fn allows_shortcuts(&self) -> bool {
        SHORTCUTS
    }

    fn observe(&mut self, event: Event<'_>, now: Now<'_>, _: &mut Faults<'_>) {
        self.0 |= match event {
            Event::Read(batch) | Event::Write(batch, _) => matches!(batch.places, Places::Even(_)),
            Event::Index(indexing) => now.registers.ramp(indexing.index.at).is_some(),
            _ => false,
        };
    }
}

#[test]
fn the_optimiser_changes_nothing() {
    sweep(300, false, &[("shortened", 90), ("alike in habits", 90)], |case, mix| {
        let both = [Executable::new, Executable::literal].map(|prepare| prepare(case.program()));
        let [ours, theirs] = both.each_ref().map(|it| it.program().atomics().map(|it| it.habit));
        let is_alike = ours.eq(theirs);
        mix.count("alike in habits", is_alike);
        let case = &if is_alike { case.clone() } else { blind_to_habits(case) };
        let [mut optimised, mut literal] =
            both.each_ref().map(|it| case.run(it, 1, Ramps::<true>::default).0);
        mix.count_faults(&optimised);
        mix.count("shortened", both[0].program().code.len() < both[1].program().code.len());
        forget_wrapping(&mut optimised.outcome.faults);
        forget_wrapping(&mut literal.outcome.faults);
        compare(&optimised, &literal)
    });
}

#[test]
fn shortcuts_change_nothing() {
    sweep(400, false, &[("accessed by a ramp", 80)], |case, mix| {
        let executable = Executable::new(case.program());
        let (quick, seen) = case.run(&executable, 1, Ramps::<true>::default);
        let (slow, unseen) = case.run(&executable, 1, Ramps::<false>::default);
        mix.count_faults(&quick);
        mix.count("accessed by a ramp", seen[0].0);
        assert!(!unseen[0].0, "a launch without shortcuts had a ramp");
        compare(&quick, &slow)
    });
}

/// Counts the cubes of one thread.
struct Cubes<'a> {
    seen: usize,
    /// How many of these observers the launch has made.
    made: &'a AtomicUsize,
}

impl Observer for Cubes<'_> {
    fn observe(&mut self, event: Event<'_>, _: Now<'_>, _: &mut Faults<'_>) {
        if let Event::Cube { .. } = event {
            self.seen += 1;
            // The cubes are so short that one thread could run them all before another has started.
            if self.made.load(Relaxed) > 1 {
                std::thread::sleep(Duration::from_micros(100));
            }
        }
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    sweep(160, true, &[("merged from threads", 25), ("run again on one", 5)], |case, mix| {
        let executable = Executable::new(case.program());
        let [(alone, ..), (together, seen, made)] = [1, 2 + case.text.len() % 2].map(|threads| {
            let made = AtomicUsize::new(0);
            let (ending, observers) = case.run(&executable, threads, || {
                made.fetch_add(1, Relaxed);
                Cubes { seen: 0, made: &made }
            });
            (ending, Vec::from_iter(observers.iter().map(|it| it.seen)), made.load(Relaxed))
        });
        mix.count_faults(&alone);
        mix.count("merged from threads", seen.iter().filter(|&&cubes| cubes > 0).count() > 1);
        mix.count("run again on one", made > seen.len());
        compare(&alone, &together)?;
        same(
            "the steps of the longest cube",
            alone.outcome.most_steps,
            together.outcome.most_steps,
        )?;
        same("the cubes that observers saw", case.plan.cubes(), seen.iter().sum())
    });
}
