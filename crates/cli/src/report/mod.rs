//! `ruda-test report`: records are gathered by process, merged into one grid, and shown two ways.

mod gather;
mod grid;
mod heat_map;
mod page;
mod shards;
mod summary;
mod times;

use std::path::PathBuf;

use clap::Args;

use self::gather::Gathered;
use self::grid::{Grid, Status};
use crate::{Answer, Exit, Trouble};

/// Merge run records into a summary and one HTML page
///
/// Tests write records when RUDA_TEST_SAVE_RECORDS names a directory. Of several runs of one test
/// on one device, the latest counts.
#[derive(Args)]
#[command(after_help = "\
Examples:
  RUDA_TEST_SAVE_RECORDS=records cargo test; ruda-test report records
  ruda-test report laptop/ gpu-box/ --require-checked --output nightly.html
  ruda-test report records --history timings.jsonl

Exit status: 0 written, 1 a requirement is not met, 2 trouble.")]
pub struct Report {
    /// Directories of records, searched to any depth
    #[arg(required = true, value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "ruda-test-report.html")]
    output: PathBuf,
    /// Fail if a test ran on no device, or a shard is missing
    #[arg(long)]
    require_run: bool,
    /// Fail if a test failed
    #[arg(long)]
    require_pass: bool,
    /// Both of those, and fail too if a test caught a failure, or one of its checks never ran
    #[arg(long)]
    require_checked: bool,
    /// A timing history to plot too; may be repeated
    #[arg(long, value_name = "FILE")]
    history: Vec<PathBuf>,
}

impl Report {
    pub fn run(self) -> Result<Answer, Trouble> {
        let mut gathered = Gathered::read(&self.directories)?;
        self.history.iter().try_for_each(|path| gathered.times.add_history(path))?;
        let grid = Grid::merge(gathered.runs, gathered.warnings, &gathered.weakened);
        let page = page::page(&grid, &gathered.times).into_string();
        std::fs::write(&self.output, page)
            .map_err(|error| format!("{}: {error}", self.output.display()))?;
        let has_passed = grid.cells().all(|(.., cell)| cell.status() != Status::Failed);
        let is_complete = grid.never_run().next().is_none() && grid.missing_shards.is_empty();
        let is_checked = has_passed
            && is_complete
            && grid.unrun_checks.is_empty()
            && grid.cells().all(|(.., cell)| cell.status() != Status::Caught);
        let is_fine = (is_complete || !self.require_run)
            && (has_passed || !self.require_pass)
            && (is_checked || !self.require_checked);
        Ok(Answer {
            text: format!("{}page: {}\n", summary::summary(&grid), self.output.display()),
            exit: Exit::fine_if(is_fine),
        })
    }
}
