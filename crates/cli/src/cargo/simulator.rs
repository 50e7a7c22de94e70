//! This program as the simulator of one wgpu device. It serves its stdin and stdout until the program at their other end is gone.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use ruda_test_process::Orders;
use ruda_test_sim::{Context, Gpu};
use ruda_test_stand_in::Started;
use ruda_test_wgpu_host::Host;
use ruda_test_wire::{Request, Wire};

use crate::{Trouble, notes};

/// Each simulator of a binary holds a shared lock on this file while it runs a submission.
const BUSY_FILE: &str = "simulators.lock";
/// The file to which they add their remarks, each as a line of JSON.
pub const REMARKS_FILE: &str = "remarks";

/// A binary may end while another of its threads has a submission under way. This waits until that is judged.
pub fn wait_for_all(log: &Path) -> io::Result<()> {
    File::open(log.join(BUSY_FILE)).map_or(Ok(()), |busy| busy.lock())
}

/// Rust's own stdout searches all that it is given for the ends of lines.
fn raw_stdout() -> io::Result<File> {
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?.into());
    #[cfg(windows)]
    return Ok(std::os::windows::io::AsHandle::as_handle(&io::stdout())
        .try_clone_to_owned()?
        .into());
}

pub fn run() -> Result<ExitCode, Trouble> {
    let orders = Orders::receive();
    // A program may go on after Ctrl-C, to save its results. This process ends with that program, or else with its runner, which
    // does not wait for a submission of a program that was killed.
    signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default())?;
    std::thread::spawn(|| {
        let _ = notes::outlive(&orders.log);
        // An ordinary exit would wait for the launch that is under way.
        signal_hook::low_level::exit(1)
    });
    let (started, mut context) = (Started::by(orders), Context::default());
    started.govern(&mut context);
    let mut host = Host::new(Gpu::named(started.profile(None))?, context);
    let append =
        |name| File::options().create(true).append(true).read(true).open(orders.log.join(name));
    let busy = append(BUSY_FILE)?;
    let (mut requests, mut replies) =
        (BufReader::new(io::stdin().lock()), BufWriter::new(raw_stdout()?));
    loop {
        let request = match Request::get(&mut requests) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(ExitCode::SUCCESS);
            }
            request => request?,
        };
        let is_submission = matches!(request, Request::Submit { .. });
        is_submission.then(|| busy.lock_shared()).transpose()?;
        let reply = host.answer(request);
        is_submission.then(|| busy.unlock()).transpose()?;
        for remark in host.take_remarks() {
            append(REMARKS_FILE)?.write_all((serde_json::to_string(&remark)? + "\n").as_bytes())?;
        }
        if reply
            .is_some_and(|reply| reply.put(&mut replies).and_then(|()| replies.flush()).is_err())
        {
            // The program has ended, and all that it asked for is in the log.
            return Ok(ExitCode::SUCCESS);
        }
    }
}
