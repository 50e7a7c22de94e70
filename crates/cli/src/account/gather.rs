//! Reads the [notes](super::notes) of a run into its [`Account`].

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use ruda_test_process::lost_simulator;
use ruda_test_records::lines::{self, Line};
use ruda_test_records::{Check, Event, HOST, Record, Test, VERSION};
use ruda_test_stand_in::{self as stand_in, Caller, Entry, Fate, LOG_EXTENSION};

use super::ending::{Ending, UNKNOWN_TEST};
use super::notes::{Binary, RECORDS_DIRECTORY, REMARKS_FILE};
use super::totals::{Account, Close, Kind, Occurrences, Place, Problem};
use crate::Trouble;

impl Account {
    pub fn read(notes: &Path, close: Close) -> Result<Self, Trouble> {
        let mut account = Self { close, ..Self::default() };
        for directory in fs::read_dir(notes)? {
            let directory = directory?.path();
            let Some(binary) = Binary::load(&directory)? else { continue };
            account.add_binary(&binary);
            let mut files =
                Vec::from_iter(fs::read_dir(&directory)?.flatten().map(|each| each.path()));
            // The names of logs start with the time, and a problem keeps its first message.
            files.sort();
            for log in files.iter().filter(|path| path.extension() == Some(LOG_EXTENSION.as_ref()))
            {
                account.add_log(&binary, BufReader::new(File::open(log)?))?;
            }
            if let Some(thread) = lost_simulator(&directory).filter(|_| close != Close::Interrupted)
            {
                let message = "cut off: a simulator's process died, so the rest of its device's work was not checked";
                let test = account.add_caller(&binary, Caller::Thread(thread));
                let device =
                    account.tests[&test].devices.keys().next().cloned().unwrap_or(HOST.into());
                account.add_cut_off((test, device), String::new(), message.into());
            }
            let remarks = fs::read_to_string(directory.join(REMARKS_FILE)).unwrap_or_default();
            account
                .remarks
                .extend(remarks.lines().filter_map(|line| serde_json::from_str(line).ok()));
            for file in fs::read_dir(directory.join(RECORDS_DIRECTORY)).into_iter().flatten() {
                account.add_own_records(file?.path())?;
            }
        }
        Ok(account)
    }

    /// Notes how a test ended in one run of a binary.
    fn add_ending(&mut self, binary: &Binary, name: String, ending: &Ending) -> Test {
        let ending = match (self.close, ending) {
            (Close::Interrupted, Ending::Killed(_)) => Ending::Unfinished,
            // The failure was expected, as that of a doctest that should panic is.
            (Close::Succeeded, Ending::Failed | Ending::Killed(_) | Ending::Crashed(_)) => {
                Ending::Passed
            }
            (_, ending) => ending.clone(),
        };
        let test = Test { package: binary.package.clone(), binary: binary.name.clone(), name };
        let tested = self.tests.entry(test.clone()).or_default();
        if (binary.attempt, &ending) > (tested.attempt, &tested.ending) {
            (tested.attempt, tested.ending) = (binary.attempt, ending);
        }
        test
    }

    fn add_caller(&mut self, binary: &Binary, caller: Caller) -> Test {
        let (name, ending) = binary.endings.test_of(caller);
        self.add_ending(binary, name, ending)
    }

    /// Adds the launches of one process.
    fn add_log(&mut self, binary: &Binary, log: impl BufRead) -> Result<(), Trouble> {
        let mut under_way = BTreeMap::new();
        for line in log.split(b'\n') {
            match serde_json::from_slice(&line?) {
                // The process was killed as it wrote its last line.
                Err(error) if error.is_eof() => {}
                Err(error) => return Err(format!("a log of launches is damaged: {error}").into()),
                Ok(stand_in::Line::Began { caller, device, kernel }) => {
                    under_way.insert(device, (caller, kernel));
                }
                Ok(stand_in::Line::Judged(entry)) => {
                    under_way.remove(&entry.device);
                    self.add_launch(binary, entry);
                }
                Ok(stand_in::Line::Call(entry)) => {
                    self.add_fates(binary, entry, |it| &mut it.calls)
                }
                Ok(stand_in::Line::Ended { device }) => drop(under_way.remove(&device)),
            }
        }
        for (device, (caller, kernel)) in under_way {
            let test = self.add_caller(binary, caller);
            self.tests.entry(test.clone()).or_default().devices.entry(device.clone()).or_default();
            let message = format!("cut off: `{kernel}` had begun, and was never judged");
            self.add_cut_off((test, device), kernel, message);
        }
        Ok(())
    }

    fn add_cut_off(&mut self, on: (Test, String), kernel: String, message: String) {
        let problem = Problem { kind: Kind::CutOff, kernel, place: Place::Anywhere };
        let occurrences = self.problems.entry(problem).or_default();
        occurrences.launches += 1;
        occurrences.messages.insert(on, message);
    }

    fn add_binary(&mut self, binary: &Binary) {
        let endings = &binary.endings;
        for (name, ending) in &endings.tests {
            // No test is to blame for an interrupt.
            let is_interrupt =
                self.close == Close::Interrupted && matches!(ending, Ending::Killed(_));
            if !(is_interrupt && name == UNKNOWN_TEST) {
                self.add_ending(binary, name.clone(), ending);
            }
        }
        self.has_run |= endings.has_run;
        self.lists_programs |= binary.lists_programs;
        let test = |name: &String| Test {
            package: binary.package.clone(),
            binary: binary.name.clone(),
            name: name.clone(),
        };
        self.skipped_tests.extend(binary.skipped.iter().map(test));
        self.ignored += endings.ignored;
        self.filtered_out += endings.filtered_out;
        self.allow.extend(&binary.rules.options.allow);
        for it in binary.rules.allowances.iter().cloned() {
            self.allowances.entry((it.finding, it.kernel)).or_insert((it.reason, 0));
        }
    }

    fn add_launch(&mut self, binary: &Binary, entry: Entry) {
        let (Entry { device, kernel, fates, .. }, test) =
            (&entry, self.add_caller(binary, entry.caller.clone()));
        let tested = self.tests.entry(test).or_default();
        let launches = tested.devices.entry(device.clone()).or_default();
        match fates.first() {
            Some(Fate::Checked | Fate::Allowed(_)) => launches.clean += 1,
            Some(Fate::Found { .. } | Fate::Aborted { .. }) => launches.with_findings += 1,
            Some(
                Fate::Refused { reason: why, .. }
                | Fate::Unsupported(why)
                | Fate::NotRun { message: why, .. },
            ) => *launches.refused.entry(why.clone()).or_default() += 1,
            _ => {}
        }
        if matches!(
            fates.first(),
            Some(Fate::Checked | Fate::Allowed(_) | Fate::Found { .. } | Fate::Aborted { .. })
        ) {
            self.kernels.insert(kernel.clone());
        }
        self.add_fates(binary, entry, |it| &mut it.launches);
    }

    /// Adds the problems of one launch or call to the `count` of its kind.
    fn add_fates(
        &mut self,
        binary: &Binary,
        Entry { caller, device, kernel, fates }: Entry,
        count: fn(&mut Occurrences) -> &mut u64,
    ) {
        let (test, mut counted) = (self.add_caller(binary, caller), BTreeSet::new());
        self.tests.entry(test.clone()).or_default().devices.entry(device.clone()).or_default();
        for fate in fates {
            let mut own_detail = None;
            let (kind, place, message) = match fate {
                Fate::Checked => continue,
                Fate::Computed => {
                    *self.computed.entry(kernel.clone()).or_default() += 1;
                    continue;
                }
                Fate::Allowed(it) => {
                    self.allowances.entry((it.finding, it.kernel)).or_default().1 += 1;
                    continue;
                }
                Fate::Skipped => {
                    *self.skipped.entry(kernel.clone()).or_default() += 1;
                    continue;
                }
                Fate::Found { kind, place, message, detail } => {
                    own_detail = Some(detail);
                    (Kind::Finding(kind), Place::Statements(place), message)
                }
                Fate::Aborted { message, detail } => {
                    let place = detail
                        .steps
                        .first()
                        .and_then(|step| step.file.clone().zip(step.line))
                        .map_or(Place::Reason(message.clone()), Place::Line);
                    own_detail = Some(detail);
                    (Kind::Failure, place, message)
                }
                Fate::Failed(why) => (Kind::Failure, Place::Reason(why.clone()), why),
                Fate::NotRun { message, detail } => {
                    own_detail = Some(detail);
                    (Kind::NotRun, Place::Reason(message.clone()), message)
                }
                Fate::Unsupported(why) => (Kind::Unsupported, Place::Reason(why.clone()), why),
                Fate::Refused { limit, reason } => (
                    Kind::Refusal,
                    limit.map_or(Place::Reason(reason.clone()), Place::Limit),
                    reason,
                ),
            };
            let problem = Problem { kind, kernel: kernel.clone(), place };
            let occurrences = self.problems.entry(problem.clone()).or_default();
            *count(occurrences) += u64::from(counted.insert(problem));
            let on = (test.clone(), device.clone());
            if occurrences.messages.keys().next().is_none_or(|first| on < *first) {
                occurrences.detail = own_detail;
            }
            occurrences.messages.entry(on).or_insert(message);
        }
    }

    fn add_own_records(&mut self, path: PathBuf) -> Result<(), Trouble> {
        lines::read((&path, File::open(&path)?), VERSION, |line| {
            if let Line::Whole(Record { test, device, event, .. }) = line {
                let is_result = matches!(event, Event::Outcome(cases) | Event::Check(Check { cases, .. }) if cases.passed > 0 || cases.failure.is_some());
                let tested = self.tests.entry(test).or_default();
                tested.has_own_checks |= is_result && device.starts_with("sim:");
                tested.own_devices.insert(device);
            }
            Ok(())
        })?;
        self.own_records.push(path);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::account::ending::Endings;
    use crate::account::wording;

    const BEGAN: &str = r#"{"Began":{"caller":{"Thread":"t"},"device":"sim:amd","kernel":"k"}}"#;
    const JUDGED: &str = r#"{"Judged":{"caller":{"Thread":"t"},"device":"sim:amd","kernel":"k","fates":["Checked"]}}"#;

    #[test]
    fn a_launch_is_judged_or_cut_off_wherever_its_log_stops() {
        let log = [BEGAN, JUDGED, BEGAN, JUDGED].join("\n");
        let begun = log.rfind(BEGAN).unwrap() + BEGAN.len();
        let judged = log.rfind(JUDGED).unwrap() + JUDGED.len();
        for len in BEGAN.len() + 1 + JUDGED.len()..=log.len() {
            let mut account = Account { has_run: true, ..Account::default() };
            account.add_log(&Binary::default(), &log.as_bytes()[..len]).unwrap();
            let (text, is_cut_off) =
                (wording::account(&account, None), (begun..judged).contains(&len));
            assert_eq!(account.checked(), 1 + u64::from(len >= judged));
            assert_eq!(account.has_faults(), is_cut_off);
            assert_eq!(text.contains("no findings"), !is_cut_off, "{text}");
        }
    }

    #[test]
    fn the_last_try_counts_and_an_interrupt_is_no_crash() {
        let ending = |close, tries: &[(u32, Ending)]| {
            let mut account = Account { close, ..Account::default() };
            for (attempt, ending) in tries.iter().cloned() {
                let endings = Endings::of_one_test("t", ending);
                account.add_binary(&Binary { attempt, endings, ..Binary::default() });
            }
            account.tests.pop_first().unwrap().1.ending
        };
        assert_eq!(
            ending(Close::Failed, &[(2, Ending::Passed), (1, Ending::Failed)]),
            Ending::Passed
        );
        assert_eq!(
            ending(Close::Failed, &[(1, Ending::Failed), (1, Ending::Passed)]),
            Ending::Failed
        );
        assert_eq!(ending(Close::Failed, &[(1, Ending::unseen())]), Ending::unseen());
        assert_eq!(ending(Close::Interrupted, &[(1, Ending::unseen())]), Ending::Unfinished);
    }
}
