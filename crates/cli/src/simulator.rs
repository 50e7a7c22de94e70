//! Either command as a simulator: of one wgpu device, or of one CUDA program. It serves the program that started it, until that is gone.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ruda_test_process::Orders;
use ruda_test_sim::{Context, Gpu};
use ruda_test_stand_in::Started;
use ruda_test_wire::{Request, Wire};

use crate::Trouble;
use crate::account::notes::{self, REMARKS_FILE};

/// Each simulator of a binary holds a shared lock on this file while it runs a submission or a call.
const BUSY_FILE: &str = "simulators.lock";

/// That of a CUDA program holds one on this file too, until it has noted what the program left undone.
const SERVING_FILE: &str = "serving.lock";
/// How long a run waits for that. A program that its command has left running may never end.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);

/// A binary may end while another of its threads has a submission under way. This waits until that is judged.
pub(crate) fn wait_for_all(log: &Path) -> io::Result<()> {
    File::open(log.join(BUSY_FILE)).map_or(Ok(()), |busy| busy.lock())?;
    let (serving, start) = (File::open(log.join(SERVING_FILE)), Instant::now());
    while serving.as_ref().is_ok_and(|file| file.try_lock().is_err()) && start.elapsed() < PATIENCE
    {
        std::thread::sleep(POLL);
    }
    Ok(())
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

fn append(name: &str) -> io::Result<File> {
    File::options().create(true).append(true).read(true).open(Orders::receive().log.join(name))
}

fn note(remarks: impl IntoIterator<Item = String>) -> io::Result<()> {
    remarks.into_iter().try_for_each(|remark| {
        append(REMARKS_FILE)?.write_all((serde_json::to_string(&remark)? + "\n").as_bytes())
    })
}

/// Starts the log, and gives the context that writes to it.
fn start() -> io::Result<(Started, Context)> {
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
    Ok((started, context))
}

/// Its stdin and its stdout are pipes to the device.
fn serve_wgpu() -> Result<(), Trouble> {
    let ((started, context), busy) = (start()?, append(BUSY_FILE)?);
    let mut host = ruda_test_wgpu_host::Host::new(Gpu::named(started.profile(None))?, context);
    let (mut requests, mut replies) =
        (BufReader::new(io::stdin().lock()), BufWriter::new(raw_stdout()?));
    loop {
        let request = match Request::get(&mut requests) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            request => request?,
        };
        let is_submission = matches!(request, Request::Submit { .. });
        is_submission.then(|| busy.lock_shared()).transpose()?;
        let reply = host.answer(request);
        is_submission.then(|| busy.unlock()).transpose()?;
        note(host.take_remarks())?;
        if reply
            .is_some_and(|reply| reply.put(&mut replies).and_then(|()| replies.flush()).is_err())
        {
            // The program has ended, and all that it asked for is in the log.
            return Ok(());
        }
    }
}

/// Its stdin is a socket to the program, and its stdout that program's memory. The `arguments` are the number of the program's
/// process, and one more word once the simulator is no longer the program's child.
#[cfg(unix)]
fn serve_cuda(arguments: &[OsString]) -> Result<(), Trouble> {
    use std::os::fd::AsFd;

    use ruda_test_cuda_host::{Host, Options, Program};

    use crate::account::pytest;

    let process = arguments
        .first()
        .and_then(|number| number.to_str()?.parse().ok())
        .ok_or("only a stand-in starts a simulator")?;
    if arguments.len() == 1 {
        // Otherwise a pipe or a lock that the program has open would stay so for as long as the simulator lives.
        let open = std::fs::read_dir("/proc/self/fd")?
            .flatten()
            .filter_map(|it| it.file_name().to_str()?.parse().ok());
        for descriptor in Vec::from_iter(open.filter(|&it| it > libc::STDERR_FILENO)) {
            // SAFETY: this process has inherited the descriptor, or has closed it with the listing. Nothing here owns it.
            unsafe { libc::close(descriptor) };
        }
        let mut orphan = std::process::Command::new(std::env::current_exe()?);
        return Ok(orphan
            .arg(ruda_test_wire::cuda::SIMULATOR_FLAG)
            .args(arguments)
            .arg("orphaned")
            .spawn()
            .map(drop)?);
    }
    let ((started, mut context), busy) = (start()?, append(BUSY_FILE)?);
    let faults = ruda_test_sim::Installed::new(pytest::Faults(append(pytest::FAULTS_FILE)?));
    context.install(&faults);
    let program =
        Program::new(process, raw_stdout()?, io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let options = Options {
        reports_leaks: started.settings.reports_leaks,
        names_programs: started.settings.names_programs,
    };
    let (mut host, serving) = (Host::new(program, context, options), append(SERVING_FILE)?);
    serving.lock_shared()?;
    while let Some(message) = host.receive() {
        busy.lock_shared()?;
        let answered =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| host.answer(message)));
        // The program aborts once the simulator is gone, but a script may ignore that.
        answered
            .map_err(|_| ruda_test_process::note_lost_simulator())
            .map_err(|_| "the simulator has crashed")?;
        note(host.take_remarks())?;
        busy.unlock()?;
    }
    host.end();
    Ok(note(host.take_remarks())?)
}

/// Serves a program, if the command's arguments ask for that.
pub fn serve(arguments: &[OsString]) -> Option<Result<ExitCode, Trouble>> {
    let served = match arguments.split_first()? {
        (flag, _) if flag == ruda_test_wire::SIMULATOR_FLAG => serve_wgpu(),
        #[cfg(unix)]
        (flag, rest) if flag == ruda_test_wire::cuda::SIMULATOR_FLAG => serve_cuda(rest),
        _ => return None,
    };
    Some(served.map(|()| ExitCode::SUCCESS))
}
