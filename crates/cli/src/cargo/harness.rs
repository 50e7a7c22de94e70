//! Learns which tests a binary ran, and which of them failed.
//!
//! Rust's test harness has no stable form of that for programs. So this passes its output on, notes the
//! few lines that each of its formats has, and then asks it for its list.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// No line that the harness itself prints is longer.
const MAX_LINE: usize = 1 << 16;
/// More pieces than a pipe holds, and the longest wait for one.
const LAST_PIECES: usize = 256;
const PATIENCE: Duration = Duration::from_secs(5);

/// What a binary's output has shown.
#[derive(Debug, Default, PartialEq)]
pub struct Seen {
    /// It started as the harness does.
    pub has_started: bool,
    /// It got as far as the harness's last line.
    pub has_ended: bool,
    /// The names under the latest `failures:`.
    pub failed: BTreeSet<String>,
    is_listing: bool,
}

impl Seen {
    fn note(&mut self, line: &str) {
        let count = line
            .strip_prefix("running ")
            .and_then(|rest| rest.trim_end_matches('s').strip_suffix(" test"));
        self.has_started |= count.is_some_and(|count| count.parse::<u64>().is_ok());
        self.has_ended |= line.starts_with("test result: ");
        match line.strip_prefix("    ") {
            Some(name) if self.is_listing => _ = self.failed.insert(name.into()),
            _ if line == "failures:" => (self.failed, self.is_listing) = (BTreeSet::new(), true),
            _ => self.is_listing = false,
        }
    }
}

/// Output that is being passed on as it comes, so that progress shows.
pub struct Passing {
    seen: Arc<Mutex<Seen>>,
    /// It gets a message for each piece, and is cut off at the end.
    progress: Receiver<()>,
}

impl Passing {
    pub fn start(
        mut from: impl Read + Send + 'static,
        mut to: impl Write + Send + 'static,
    ) -> Self {
        let (seen, (sender, progress)) = (Arc::<Mutex<Seen>>::default(), sync_channel(1));
        let shared = seen.clone();
        std::thread::spawn(move || {
            let (mut line, mut buffer) = (Vec::new(), [0; 8192]);
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                let mut seen = shared.lock().unwrap_or_else(PoisonError::into_inner);
                // A reader that has seen enough, as `head` has, changes no result.
                let _ = to.write_all(&buffer[..len]).and_then(|()| to.flush());
                for &byte in &buffer[..len] {
                    match byte {
                        b'\n' => seen
                            .note(String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end()),
                        _ => line.extend((line.len() < MAX_LINE).then_some(byte)),
                    }
                }
                let _ = sender.try_send(());
            }
        });
        Self { seen, progress }
    }

    /// Waits for the rest, once the binary has ended. A process that it left behind may hold its output open for good.
    pub fn finish(self) -> Seen {
        for _ in 0..LAST_PIECES {
            if self.progress.recv_timeout(PATIENCE).is_err() {
                break;
            }
        }
        std::mem::take(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The tests that a harness runs when it is given these arguments.
pub fn tests(binary: &OsStr, arguments: &[OsString]) -> BTreeSet<String> {
    let list = |more: &[&str]| {
        let mut command = Command::new(binary);
        let output = command.args(more).args(arguments).stdin(Stdio::null()).output();
        let text =
            output.map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into());
        BTreeSet::from_iter(
            text.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from),
        )
    };
    match arguments.iter().any(|each| each == "--ignored" || each == "--include-ignored") {
        true => list(&["--list"]),
        false => &list(&["--list"]) - &list(&["--list", "--ignored"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_list_of_failures_counts() {
        let output = "\nrunning 2 tests\n.F\nfailures:\n\n---- a stdout ----\nfailures:\n    printed\n\nfailures:\r\n    a::b\r\n\ntest result: FAILED.\n    late\n";
        let (mut copy, to) = std::io::pipe().unwrap();
        let seen = Passing::start(output.as_bytes(), to).finish();
        assert!(
            seen.has_started
                && seen.has_ended
                && std::io::read_to_string(&mut copy).unwrap() == output
        );
        assert_eq!(Vec::from_iter(seen.failed), ["a::b"]);
        assert_eq!(
            Passing::start(&b"running all tests\n\xff\n"[..], std::io::sink()).finish(),
            Seen::default()
        );
    }
}
