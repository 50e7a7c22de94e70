//! `ruda-test run`: runs any command with the stand-ins for CUDA, and gives the account of all of its processes.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Args;
use ruda_test_process::{ORDERS_VARIABLE, Orders};
use ruda_test_stand_in::Settings;

use crate::account::ending::{Ending, Endings};
use crate::account::notes::{self, Binary};
use crate::account::outputs::Outputs;
use crate::account::totals::{Account, Close};
use crate::account::{pytest, records, wording};
use crate::cuda::StandIns;
use crate::signals::{self, Interrupts, Waited};
use crate::{Trouble, simulator};

/// Run any CUDA or Triton program on a simulated GPU that checks every launch and copy
#[derive(Args)]
#[command(after_help = "\
Examples:
  ruda-test run -- sh -c 'nvcc a.cu -o a && ./a'
  ruda-test run -- pytest
  ruda-test run --leaks --sarif findings.sarif -- make test

Exit status: the command's if that fails, 1 for a finding, a launch that did not run or no launch at all, 2 for trouble.")]
pub struct Run {
    #[command(flatten)]
    outputs: Outputs,
    /// Report memory that is never freed
    #[arg(long)]
    leaks: bool,
    /// Pass even if nothing is launched, as when the command only builds
    #[arg(long)]
    allow_empty: bool,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Run {
    /// Runs the command to its end, and leaves the notes of its processes in a directory under `notes`.
    fn supervise(
        &self,
        notes: &Path,
        stand_ins: &StandIns,
        settings: Settings,
    ) -> Result<Waited, Trouble> {
        let ((directory, _alive), program) = (notes::enter(notes)?, Path::new(&self.command[0]));
        let orders = Orders {
            simulator: std::env::current_exe()?,
            log: directory.clone(),
            settings: serde_json::to_string(&settings)?,
        };
        let mut command = Command::new(program);
        command.args(&self.command[1..]).env(ORDERS_VARIABLE, orders.to_string());
        stand_ins.give_to_builds(&mut command)?;
        stand_ins.give_to_programs(&mut command)?;
        stand_ins.give_to_python(&mut command)?;
        let mut interrupts = Interrupts::catch()?;
        let mut child = command
            .spawn()
            .map_err(|error| format!("cannot run {}: {error}", program.display()))?;
        let process = child.id();
        let waited = interrupts.wait(&mut child, || vec![process])?;
        if !signals::was_killed(waited.status) && !waited.was_interrupted {
            simulator::wait_for_all(&directory)?;
        }
        let (tests, skipped) = pytest::endings(&directory);
        let has_tests = !(tests.is_empty() && skipped.is_empty());
        let endings = Endings::of_command(
            &program.file_name().unwrap_or_default().to_string_lossy(),
            Ending::of_process(waited.status),
            tests,
        );
        Binary {
            endings,
            lists_programs: !has_tests,
            skipped,
            rules: settings.rules,
            ..Binary::default()
        }
        .save(&directory)?;
        Ok(waited)
    }

    /// Gives the exit status, unless it ends by the signal that ended the command.
    pub fn run(self) -> Result<ExitCode, Trouble> {
        let loaded = ruda_test_config::load()?;
        loaded.announce_weakenings();
        self.outputs.clear()?;
        let scratch = tempfile::Builder::new().prefix("ruda-test-").tempdir()?;
        let (notes, stand_ins) = (scratch.path().join("notes"), StandIns::write(scratch.path())?);
        std::fs::create_dir(&notes)?;
        let (rules, first_profile) =
            (ruda_test_config::rules(&loaded.config.sim), loaded.config.sim.profiles[0].clone());
        let settings = Settings {
            profile: None,
            first_profile,
            rules,
            reports_leaks: self.leaks,
            names_programs: true,
        };
        let Waited { status, was_interrupted } = self.supervise(&notes, &stand_ins, settings)?;
        let close = match () {
            () if status.success() => Close::Succeeded,
            () if was_interrupted => Close::Interrupted,
            () => Close::Failed,
        };
        let account = Account {
            command: Some(status),
            may_be_empty: self.allow_empty,
            ..Account::read(&notes, close)?
        };
        scratch.close()?;
        // A command that fails before any program has started, as a build may, has said why itself.
        if close != Close::Failed || !account.tests.is_empty() {
            eprint!("{}", wording::account(&account, None));
        }
        let has_failed = account.has_faults() || account.has_checked_nothing();
        self.outputs.write(&account, status.success() && !has_failed)?;
        if let Some(directory) =
            loaded.config.save.records.as_ref().filter(|_| !account.tests.is_empty())
        {
            records::write(&account, directory)?;
            eprintln!("for a page: ruda-test report {}", directory.display());
        }
        Ok(if has_failed && status.success() { ExitCode::FAILURE } else { signals::end_as(status) })
    }
}
