//! An account, as the records that `ruda-test report` reads.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use ruda_test_records::{
    Event, Failure, HOST, Process, Record, SUFFIX, Shard, Tally, Test, VERSION,
};

use crate::Trouble;
use crate::account::{Account, Kind};

/// What a record keeps of a message. With every character escaped, it still fits a line.
const MESSAGE_CHARACTERS: usize = 30_000;
/// The reasons for refusal that a record tells apart, and what it keeps of each.
const REASONS: usize = 50;
const REASON_CHARACTERS: usize = 500;

fn events(account: &Account) -> Vec<(&Test, &str, Event)> {
    let mut events = Vec::new();
    let failure = |message: &str| Failure {
        message: message.chars().take(MESSAGE_CHARACTERS).collect(),
        repeats: Some(false),
        ..Failure::default()
    };
    for (problem, occurrences) in account.problems.iter().filter(|(problem, _)| problem.is_fault())
    {
        let finding =
            if let Kind::Finding(code) = &problem.kind { Some(code.clone()) } else { None };
        for ((test, device), message) in &occurrences.messages {
            events.push((
                test,
                &**device,
                Event::Panic(Failure { finding: finding.clone(), ..failure(message) }),
            ));
        }
    }
    for (test, tested) in
        account.tests.iter().filter(|(_, each)| !(each.has_own_checks && each.devices.is_empty()))
    {
        for (device, launches) in &tested.devices {
            let mut refused = BTreeMap::new();
            for (number, (why, count)) in launches.refused.iter().enumerate() {
                let why = if number < REASONS {
                    why.chars().take(REASON_CHARACTERS).collect()
                } else {
                    String::from("other reasons")
                };
                *refused.entry(why).or_default() += count;
            }
            events.push((
                test,
                device,
                Event::Outcome(Tally { passed: launches.clean, refused, ..Tally::default() }),
            ));
        }
        let device = tested.devices.keys().next().map_or(HOST, String::as_str);
        events.push((
            test,
            device,
            if tested.has_failed {
                Event::Panic(failure("the test failed; the run's output says how"))
            } else {
                Event::Opened
            },
        ));
        events.push((test, HOST, Event::Ended));
    }
    events
}

pub fn write(account: &Account, directory: &Path) -> Result<(), Trouble> {
    let started = SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64;
    let process = Process { started, id: std::process::id(), shard: Shard::default() };
    let allowed =
        std::env::var("RUDA_TEST_SIM_ALLOW").ok().filter(|codes| !codes.trim().is_empty());
    let weakened_by =
        BTreeMap::from_iter(allowed.map(|codes| ("RUDA_TEST_SIM_ALLOW".into(), codes)));
    let mut text = String::new();
    for (test, device, event) in events(account) {
        let (test, device, weakened_by) = (test.clone(), device.into(), weakened_by.clone());
        text += &(serde_json::to_string(&Record {
            version: VERSION,
            process,
            test,
            device,
            event,
            weakened_by,
        })? + "\n");
    }
    crate::crates::write(
        &directory.join(format!("{started}-{}{SUFFIX}", process.id)),
        text.as_bytes(),
    )?;
    for path in &account.own_records {
        fs::copy(path, directory.join(path.file_name().unwrap_or_default()))?;
    }
    Ok(())
}
