//! The Python that the command carries: a driver for Triton, and a plugin for pytest.

use std::io;
use std::path::Path;

use crate::files;

macro_rules! carried {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../python/", $file)))),*] };
}

const SOURCES: [(&str, &str); 9] = carried!(
    "sitecustomize.py",
    "ruda_test_run/__init__.py",
    "ruda_test_run/arguments.py",
    "ruda_test_run/card.py",
    "ruda_test_run/driver.py",
    "ruda_test_run/hooks.py",
    "ruda_test_run/plugin.py",
    "ruda_test_run/pytorch.py",
    "ruda_test_run/tuning.py"
);

/// pytest finds its plugins among the packages that look installed.
const METADATA: [(&str, &str); 2] = [
    (
        "ruda_test_run.dist-info/METADATA",
        concat!(
            "Metadata-Version: 2.1\nName: ruda-test-run\nVersion: ",
            env!("CARGO_PKG_VERSION"),
            "\n"
        ),
    ),
    (
        "ruda_test_run.dist-info/entry_points.txt",
        "[pytest11]\nruda_test_run = ruda_test_run.plugin\n",
    ),
];

/// Writes it into a directory that is to come first in `PYTHONPATH`.
pub fn write(directory: &Path) -> io::Result<()> {
    SOURCES
        .iter()
        .chain(&METADATA)
        .try_for_each(|(file, text)| files::write(&directory.join(file), text.as_bytes()))
}
