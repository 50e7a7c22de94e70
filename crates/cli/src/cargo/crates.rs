//! The crates that are patched in, written out from the sources that this program carries.

use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};
use ruda_test_stand_in::{ENGINE_SOURCE, SIM_SOURCE, SOURCE};
use toml::{Table, Value};

/// The runtimes that the simulator stands in for.
pub const RUNTIMES: [&str; 3] = ["cpu", "cuda", "hip"];
/// The packages that are optimised whatever the profile. The engine's hot loops compile in the first.
pub const HOT: [&str; 2] = ["ruda-test-stand-in-sim", "ruda-test-stand-in-engine"];

/// The manifests, by directory. Their packages have names of their own, so that a test can depend on
/// `ruda-test` too.
const MANIFESTS: &str = include_str!("manifests.toml");

/// Leaves a file alone if it holds this already, so that Cargo rebuilds nothing. A kill leaves it whole.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let (new, at_path) = (path.with_extension("new"), |error: io::Error| {
        io::Error::other(format!("{}: {error}", path.display()))
    });
    std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::fs::write(&new, contents))
        .and_then(|()| std::fs::rename(&new, path))
        .map_err(at_path)
}

fn unpack(source: &Dir, to: &Path) -> io::Result<()> {
    source.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(inner) => unpack(inner, to),
        DirEntry::File(file) => write(&to.join(file.path()), file.contents()),
    })
}

fn manifest(name: &str) -> Value {
    let mut all: Table = MANIFESTS.parse().expect("a test has parsed it");
    all.remove(name).expect("each crate has a manifest")
}

fn write_manifest(directory: &Path, manifest: &Value) -> io::Result<()> {
    write(
        &directory.join("Cargo.toml"),
        toml::to_string(manifest).map_err(io::Error::other)?.as_bytes(),
    )
}

/// Writes the simulator under `root`.
pub fn write_simulator(root: &Path) -> io::Result<()> {
    [("engine", &ENGINE_SOURCE), ("sim", &SIM_SOURCE), ("stand-in", &SOURCE)]
        .into_iter()
        .try_for_each(|(name, source)| {
            unpack(source, &root.join(name).join("src"))?;
            write_manifest(&root.join(name), &manifest(name))
        })
}

/// Writes the crate that takes the name and version of one of CubeCL's runtimes, and gives its place.
pub fn write_runtime(
    root: &Path,
    runtime: &str,
    version: &str,
    validates_wgsl: bool,
) -> io::Result<PathBuf> {
    let directory =
        root.join(format!("{runtime}-{version}{}", if validates_wgsl { "-wgsl" } else { "" }));
    let mut manifest = manifest("runtime");
    manifest["package"]["name"] = format!("cubecl-{runtime}").into();
    manifest["package"]["version"] = version.into();
    manifest["dependencies"]["ruda-test-sim"]["features"] =
        Vec::from_iter(validates_wgsl.then_some("validate-wgsl")).into();
    let source =
        format!("pub use ruda_test_stand_in::{runtime}::{{self as device, self as runtime, *}};\n");
    write(&directory.join("src/lib.rs"), source.as_bytes())?;
    write_manifest(&directory, &manifest).map(|()| directory)
}

/// Writes a package under `root` that needs all that the simulator does, and gives its manifest for `cargo vendor`.
pub fn write_vendor_manifest(root: &Path) -> io::Result<PathBuf> {
    let directory = root.join("vendoring");
    write(&directory.join("src/lib.rs"), b"")?;
    write_manifest(&directory, &manifest("vendoring")).map(|()| directory.join("Cargo.toml"))
}

#[cfg(test)]
mod tests {
    use cargo_metadata::{DependencyKind, MetadataCommand};

    use super::*;

    #[test]
    fn each_manifest_has_the_dependencies_of_its_crate() {
        let metadata = MetadataCommand::new().no_deps().exec().unwrap();
        for name in ["engine", "sim", "stand-in"] {
            let package = metadata
                .packages
                .iter()
                .find(|each| *each.name == format!("ruda-test-{name}"))
                .unwrap();
            let real = package.dependencies.iter().filter(|each| {
                each.kind == DependencyKind::Normal
                    && !["ruda-test-wgsl", "ruda-test-tensor"].contains(&&*each.name)
            });
            let written = manifest(name)["dependencies"].as_table().unwrap().clone();
            assert_eq!(real.clone().count(), written.len(), "{name}");
            for real in real.filter(|real| real.path.is_none()) {
                let written = &written[&real.name];
                let flag = |key, default| {
                    written.get(key).map_or(default, |value: &Value| value.as_bool().unwrap())
                };
                let features = written
                    .get("features")
                    .map_or(Vec::new(), |list| list.clone().try_into::<Vec<String>>().unwrap());
                assert_eq!(
                    (
                        format!("^{}", written["version"].as_str().unwrap()),
                        features,
                        flag("default-features", true),
                        flag("optional", false)
                    ),
                    (
                        real.req.to_string(),
                        real.features.clone(),
                        real.uses_default_features,
                        real.optional
                    ),
                );
            }
        }
    }
}
