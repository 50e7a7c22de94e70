//! The docs show only real output, and every page with an example is a doctest.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn files(directory: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(directory)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

fn pages() -> Vec<PathBuf> {
    let is_page = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "md");
    files("docs").into_iter().chain(files(".")).filter(is_page).collect()
}

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_block_of_output_is_in_a_snapshot() {
    let directories = [
        "examples",
        "kernels/tests/snapshots",
        "crates/ruda-test/tests/api",
        "tests/simulator",
        "tests/check",
        "tests/cuda",
        "tests/check/notices",
        "tests/timing",
        "tests/stepping",
        "tests/wgsl",
        "tests/wgsl/findings",
        "tests",
        "crates/cli/tests/cli",
        "crates/cli/tests/cli/outsider",
        "crates/cli/tests/cli/run/snapshots",
        "crates/cli/tests/cli/snapshots",
        "crates/experiment/tests",
    ];
    let snapshots: String =
        directories.into_iter().flat_map(files).map(|path| read_to_string(path).unwrap()).collect();
    let (snapshots, mut blocks) = (unindented(&snapshots), 0);
    for page in pages() {
        for rest in read_to_string(&page).unwrap().split("```text\n").skip(1) {
            let block = rest.split("```").next().unwrap();
            assert!(
                snapshots.contains(&unindented(block)),
                "{page:?} shows what no test printed:\n{block}"
            );
            blocks += 1;
        }
    }
    assert!(blocks >= 10);
}

#[test]
fn the_readme_s_example_is_a_test() {
    let example =
        include_str!("../README.md").split("```rust\n").nth(1).unwrap().split("```").next();
    assert!(include_str!("readme.rs").ends_with(example.unwrap()));
}

#[test]
fn each_recipe_is_the_check_of_a_kernel() {
    let source: String =
        files("kernels/src/model").into_iter().map(|path| read_to_string(path).unwrap()).collect();
    let blocks = include_str!("../docs/recipes.md").split("```rust,ignore\n").skip(1);
    let functions = Vec::from_iter(
        blocks.flat_map(|rest| rest.split("```").next().unwrap().split_inclusive("\n}\n")),
    );
    assert!(
        functions.len() > 8 && functions.iter().all(|function| source.contains(function.trim()))
    );
}

#[test]
fn each_page_with_an_example_is_a_doctest() {
    for page in pages().into_iter().filter(|page| {
        !page.ends_with("README.md")
            && read_to_string(page).unwrap().replace("```rust,ignore", "").contains("```rust")
    }) {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(include_str!("../src/lib.rs").contains(name), "{name} is not in src/lib.rs");
    }
}

#[test]
fn the_table_of_notices_has_each_code_under_its_kind() {
    let rows = include_str!("../docs/notices.md").lines().filter(|line| line.starts_with("| `"));
    let shown = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split(" | ").take(2)).join(" ")));
    let codes = <ruda_test::NoticeCode as strum::VariantArray>::VARIANTS.iter();
    assert_eq!(shown, Vec::from_iter(codes.map(|code| format!("| `{code}` {}", code.kind()))));
}
