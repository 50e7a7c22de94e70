//! Copies the worked kernels' source, with a switch on each barrier and each half of each guard.

use std::path::{Path, PathBuf};
use std::{env, fs};

const WORKED: &str = "../../kernels/src/worked";

/// A file's source with its switches. Each adds where it stands, and what it removes, to `points`.
fn with_switches(file: &str, points: &mut Vec<String>) -> String {
    let source = fs::read_to_string(Path::new(WORKED).join(file)).unwrap();
    let mut lines = Vec::new();
    for (at, line) in source.lines().map(str::trim).enumerate() {
        let mut switch = |part: &str| {
            points.push(format!("{file}:{}: {part}", at + 1));
            format!("comptime!(crate::is_removed({}))", points.len() - 1)
        };
        let guard = line.strip_prefix("if ").and_then(|rest| rest.strip_suffix(" {"));
        let module = line.strip_prefix("pub mod ").and_then(|rest| rest.strip_suffix(';'));
        lines.push(match (guard.filter(|guard| guard.contains(" < ")), module) {
            (Some(guard), _) => {
                let halves =
                    guard.split(" && ").map(|half| format!("({} || {half})", switch(half)));
                format!("if {} {{", halves.collect::<Vec<_>>().join(" && "))
            }
            (_, Some(module)) => {
                format!(
                    "pub mod {module} {{\n{}\n}}",
                    with_switches(&format!("{module}.rs"), points)
                )
            }
            _ if line.starts_with("sync_") => format!("if {} {{}} else {{ {line} }}", switch(line)),
            _ if line.starts_with("//") => continue,
            _ => line.into(),
        });
    }
    lines.join("\n")
}

fn main() {
    println!("cargo::rerun-if-changed={WORKED}");
    let mut points = Vec::new();
    let kernels = with_switches("mod.rs", &mut points);
    let code = format!(
        "#[allow(clippy::all)]\nmod worked {{\n{kernels}\n}}\nconst POINTS: &[&str] = &{points:?};\n"
    );
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("worked.rs"), code).unwrap();
}
