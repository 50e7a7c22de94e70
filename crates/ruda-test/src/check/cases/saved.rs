//! The file of cases that failed once, and run first from then on. It is only ever appended to.
//!
//! The file is named for its check, and two checks can have one name. So a comment that starts with
//! `# test:` says whose the lines below it are. Lines above any such comment are everyone's.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use ruda_test_records::lines;

/// About ten thousand cases. A longer file is something else.
const MAX_BYTES: u64 = 1 << 20;
const OWNER: &str = "test:";
const ADVICE: &str =
    "found these cases failing. They run first. Keep this file in version control.";

pub(in crate::check) struct SavedFile {
    pub path: PathBuf,
    /// What tells this check from others of its name.
    pub owner: String,
}

#[derive(Debug, PartialEq)]
pub(super) struct SavedLine {
    pub number: usize,
    /// Without its comment.
    pub text: String,
    /// The other check that saved it, if another did.
    pub stranger: Option<String>,
}

fn past_the_limit(verb: &str) -> io::Error {
    io::Error::other(format!("the file {verb} past the limit of {} MiB", MAX_BYTES >> 20))
}

fn text_of(file: &mut File) -> io::Result<String> {
    if file.metadata()?.len() > MAX_BYTES {
        return Err(past_the_limit("is"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // A byte that is not UTF-8 matters only outside a comment, and there it spoils its own line.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl SavedFile {
    /// The cases in a file's text, and the owner of its end.
    fn parse(&self, text: &str) -> (Vec<SavedLine>, Option<String>) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let (mut lines, mut owner) = (Vec::new(), None);
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let (case, comment) = line.split_once('#').unwrap_or((line, ""));
            let text = case.split_whitespace().collect::<Vec<_>>().join(" ");
            if !text.is_empty() {
                let stranger = owner.clone().filter(|owner| *owner != self.owner);
                lines.push(SavedLine { number, text, stranger });
            } else if let Some(rest) = comment.trim_start().strip_prefix(OWNER) {
                owner = rest.split_whitespace().next().map(str::to_owned);
            }
        }
        (lines, owner)
    }

    /// A file that is not there has no line.
    pub(super) fn read(&self) -> io::Result<Vec<SavedLine>> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?,
        };
        file.lock_shared()?;
        Ok(self.parse(&text_of(&mut file)?).0)
    }

    /// Adds a case, and says whether it was new.
    pub fn append(&self, line: &str) -> io::Result<bool> {
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        file.lock()?;
        let text = text_of(&mut file)?;
        let (lines, last_owner) = self.parse(&text);
        if lines.iter().any(|known| known.text == line && known.stranger.is_none()) {
            return Ok(false);
        }
        let mut added =
            String::from(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
        if last_owner.as_ref() != Some(&self.owner) {
            added += &format!("# {OWNER} {} {ADVICE}\n", self.owner);
        }
        added += &format!("{line}\n");
        if file.metadata()?.len() + added.len() as u64 > MAX_BYTES {
            return Err(past_the_limit("would grow"));
        }
        lines::append(&file, &added).map(|()| true)
    }
}
