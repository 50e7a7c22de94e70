//! Where in its source a program made a call.
//!
//! A [`Site`] holds only addresses. The program's debug information is read once a message needs a line.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use addr2line::Loader;
use ruda_test_sim::{Access, call_site};

use crate::program::Program;

/// Parts of the paths of files that a program's author did not write.
const FOREIGN_FILES: [&str; 12] = [
    "/include/cuda",
    "/include/crt/",
    "/include/cccl/",
    "/include/cub/",
    "/include/thrust/",
    "/include/c++/",
    "/include/driver_",
    ".stub.c",
    "/rustc/",
    "/rustlib/",
    "/registry/src/",
    "/sysdeps/",
];
/// The same for the files of code.
const FOREIGN_CODE: [&str; 4] = ["/libruda-test-cuda.so", "/libc.so", "/libstdc++.so", "/ld-linux"];
/// The libraries through which PyTorch uses a card.
const PYTORCH: [&str; 2] = ["libc10_cuda.so", "libtorch_cuda.so"];
/// nvcc puts this in the name of the function that `<<<..>>>` calls.
const STUB: &str = "__device_stub_";
/// The system cuts a thread's name at this many bytes.
const NAME_BYTES: usize = 15;
/// The author's calls that are named before a site's own, as it may lie in a helper or a destructor.
const CALLERS: usize = 2;
/// A larger source file is not quoted.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// One call, and the stack that led to it.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    /// The function that was called. It is empty for an access by the program's own code.
    pub call: String,
    frames: Vec<u64>,
    /// The files and the lines of a script that made the call, innermost first. They stand in place of the frames.
    lines: Vec<(String, usize)>,
}

impl Site {
    pub fn in_a_script(call: &str, lines: Vec<(String, usize)>) -> Self {
        Self { call: call.into(), frames: Vec::new(), lines }
    }
}

/// Code that the program has loaded from a file.
struct Code {
    addresses: Range<u64>,
    file: PathBuf,
    /// What its addresses have beyond those in the file.
    bias: u64,
}

/// One function of a stack, which may have been inlined.
struct Frame {
    function: String,
    line: Option<(String, usize)>,
}

#[derive(Default)]
pub(crate) struct Places {
    /// A program makes the same calls over and over, so each site is kept once.
    sites: HashSet<Rc<Site>>,
    code: Vec<Code>,
    /// The addresses of [`PYTORCH`].
    pytorch: Vec<Range<u64>>,
    loaders: HashMap<PathBuf, Option<Loader>>,
    accesses: HashMap<Rc<Site>, Access>,
}

/// Reads the program's `maps`.
fn loaded_code(program: &Program) -> Vec<Code> {
    /// Where an ELF header says what kind of file it is, and the kind whose addresses are fixed.
    const KIND_AT: u64 = 16;
    const FIXED: u16 = 2;
    let maps = std::fs::read(program.file("maps")).unwrap_or_default();
    let (maps, mut starts) = (String::from_utf8_lossy(&maps), HashMap::new());
    let code = |line: &str| {
        let [range, rights, offset, .., file] =
            <[&str; 6]>::try_from(Vec::from_iter(line.splitn(6, ' '))).ok()?;
        let ((start, end), file) = (range.split_once('-')?, PathBuf::from(file.trim_start()));
        let [start, end, offset] =
            [start, end, offset].map(|digits| u64::from_str_radix(digits, 16).unwrap_or(0));
        starts.extend((offset == 0).then(|| (file.clone(), start)));
        let first = starts.get(&file).copied().filter(|_| rights.contains('x'))?;
        let bias = if program.get::<u16>(first + KIND_AT).is_ok_and(|kind| kind == FIXED) {
            0
        } else {
            first
        };
        Some(Code { addresses: start..end, file, bias })
    };
    maps.lines().filter_map(code).collect()
}

/// A function's name without its parameters, and without what Rust adds for a closure.
fn plain_name(symbol: &str) -> String {
    let name = addr2line::demangle_auto(symbol.into(), None);
    name.split('(')
        .next()
        .unwrap_or_default()
        .trim_end_matches("::{{closure}}")
        .trim_end_matches("::{closure#0}")
        .into()
}

impl Places {
    /// The code that its frames lie in is noted now, as the program may have ended by the time that a message needs it.
    pub fn site(&mut self, program: &Program, call: &str, frames: Vec<u64>) -> Rc<Site> {
        let site = Site { call: call.into(), frames, lines: Vec::new() };
        if let Some(known) = self.sites.get(&site) {
            return known.clone();
        }
        if site.frames.iter().any(|&frame| self.code_at(frame).is_none()) {
            self.code = loaded_code(program);
            let pytorch =
                self.code.iter().filter(|it| PYTORCH.iter().any(|name| it.file.ends_with(name)));
            self.pytorch = pytorch.map(|it| it.addresses.clone()).collect();
        }
        let site = Rc::new(site);
        self.sites.insert(site.clone());
        site
    }

    fn code_at(&self, address: u64) -> Option<&Code> {
        self.code.iter().find(|code| code.addresses.contains(&address))
    }

    /// The file and the address there of each frame that is not ours or the system's.
    fn own_code<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = (PathBuf, u64)> + 'a {
        let code = site
            .frames
            .iter()
            .filter_map(|&frame| self.code_at(frame).map(|it| (it.file.clone(), frame - it.bias)));
        code.filter(|(file, _)| {
            !FOREIGN_CODE.iter().any(|part| file.to_string_lossy().contains(part))
        })
    }

    fn loader(&mut self, file: PathBuf) -> Option<&Loader> {
        self.loaders.entry(file).or_insert_with_key(|file| Loader::new(file).ok()).as_ref()
    }

    /// Innermost first.
    fn frames(&mut self, site: &Site) -> Vec<Frame> {
        let mut all = Vec::from_iter(
            site.lines
                .iter()
                .map(|line| Frame { function: String::new(), line: Some(line.clone()) }),
        );
        for (file, address) in Vec::from_iter(self.own_code(site)) {
            let Some(loader) = self.loader(file) else { continue };
            let (mut inlined, known) = (loader.find_frames(address).ok(), all.len());
            while let Some(Ok(Some(frame))) = inlined.as_mut().map(|frames| frames.next()) {
                let function =
                    frame.function.as_ref().and_then(|it| it.raw_name().ok()).unwrap_or_default();
                let line = frame.location.and_then(|it| Some((it.file?.into(), it.line? as usize)));
                all.push(Frame { function: function.into(), line });
            }
            if all.len() == known {
                all.extend(
                    loader
                        .find_symbol(address)
                        .map(|name| Frame { function: name.into(), line: None }),
                );
            }
        }
        all
    }

    /// The file of the code that made a call.
    pub fn caller(&self, site: &Site) -> PathBuf {
        self.own_code(site).next().unwrap_or_default().0
    }

    /// Whether PyTorch's own CUDA has made a call.
    pub fn is_pytorchs(&self, site: &Site) -> bool {
        self.pytorch
            .iter()
            .any(|addresses| site.frames.iter().any(|frame| addresses.contains(frame)))
    }

    /// Whether a launch was written with `<<<..>>>`, and so gives the program no status.
    pub fn is_chevron(&mut self, site: &Site) -> bool {
        site.call.starts_with("__")
            || self.frames(site).iter().any(|frame| frame.function.contains(STUB))
    }

    /// A thread's whole name, if the system has cut it and it is that of a function on its stack. Rust's tests have such names.
    pub fn whole_name(&mut self, site: &Site, name: &str) -> Option<String> {
        let code = Vec::from_iter(self.own_code(site).filter(|_| name.len() == NAME_BYTES));
        code.into_iter().rev().find_map(|(file, address)| {
            let function = plain_name(self.loader(file)?.find_symbol(address)?);
            function
                .split_once("::")
                .map(|(_, path)| path)
                .filter(|path| path.starts_with(name))
                .map(String::from)
        })
    }

    fn find_access(&mut self, site: &Site) -> Access {
        let mut frames = self.frames(site);
        // The stub's name holds the kernel's, and the function of that name which calls it is nvcc's too.
        if let Some(stub) = frames.iter().rposition(|frame| frame.function.contains(STUB)) {
            let is_the_kernel = |frame: &Frame| {
                let name = plain_name(&frame.function);
                let bare = name
                    .split('<')
                    .next()
                    .and_then(|it| it.rsplit([':', ' ']).next())
                    .unwrap_or_default();
                let own = &frames[stub].function;
                own.contains(&format!("{}{bare}", bare.len()))
                    || own.contains(&format!("{STUB}{bare}"))
            };
            let first = stub + 1 + usize::from(frames.get(stub + 1).is_some_and(is_the_kernel));
            frames.drain(..first);
        }
        let lines = frames.iter().filter_map(|frame| frame.line.as_ref());
        let mut own =
            lines.filter(|(file, _)| !FOREIGN_FILES.iter().any(|part| file.contains(part)));
        let Some((file, number)) = own.next() else {
            let function =
                frames.first().map(|frame| format!(", in `{}`", plain_name(&frame.function)));
            return call_site(function.unwrap_or_default(), None, &[]);
        };
        let (path, here) = (Path::new(file), std::env::current_dir().unwrap_or_default());
        let is_fit = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES);
        let bytes = is_fit.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
        let shown = |file: &str| {
            Path::new(file)
                .strip_prefix(&here)
                .map_or(file.into(), |rest| rest.display().to_string())
        };
        let callers = Vec::from_iter(
            own.take(CALLERS).map(|(file, number)| format!("{}:{number}", shown(file))),
        );
        let text = String::from_utf8_lossy(&bytes);
        call_site(
            String::new(),
            Some((&shown(file), *number, text.lines().nth(number.wrapping_sub(1)))),
            &callers,
        )
    }

    /// A site as a part of a finding, at the innermost line that the program's author wrote.
    pub fn access(&mut self, role: &str, site: &Rc<Site>) -> Access {
        if !self.accesses.contains_key(site) {
            let access = self.find_access(site);
            self.accesses.insert(site.clone(), access);
        }
        let mut access = self.accesses[site].clone();
        access.role.insert_str(0, role);
        access
    }

    /// Such as ` at a.cu:7:5`, or nothing.
    pub fn at(&mut self, site: &Rc<Site>) -> String {
        self.access("", site).location.map(|location| format!(" at {location}")).unwrap_or_default()
    }
}
