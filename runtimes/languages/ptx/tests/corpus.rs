//! Lowers every kernel of other people's modules. `.ci/cuda` compiles those of `candle-kernels`, and names their folder.

use std::time::Instant;

use ruda_test_engine::Executable;
use ruda_test_engine::program::Scalar;
use ruda_test_ptx::{Entry, Files, Module, Plan, Signature, translate};

/// A launch in which every word that could be a pointer is one.
fn plan(entry: Entry, files: &Files) -> Plan {
    let signature = Signature::new(entry, files);
    let pointers = Vec::from_iter(signature.possible_pointers().zip(0..));
    Plan {
        cube_dim: entry.required_dim().unwrap_or([32, 1, 1]),
        dynamic_shared_bytes: 1024,
        buffers: vec![Some(Scalar::U8); pointers.len()],
        pointers,
        ..Plan::default()
    }
}

#[test]
#[ignore = "needs a folder of PTX, in CORPUS"]
fn every_kernel_is_lowered() {
    let (folder, files) =
        (std::env::var("CORPUS").unwrap(), Files { name: "ptx".into(), source: None });
    let (mut count, mut refused, mut slowest, start) =
        (0, Vec::new(), Default::default(), Instant::now());
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let module = Module::new(std::fs::read_to_string(&path).unwrap().into()).unwrap();
        for entry in module.entries() {
            let own = Instant::now();
            match translate(entry, &plan(entry, &files), &files) {
                Ok(lowered) => {
                    count += usize::from(
                        !Executable::new(lowered.translation.program).program().code.is_empty(),
                    )
                }
                Err(error) => {
                    refused.push(format!("{}: {}: {error}", path.display(), entry.title()))
                }
            }
            slowest = (own.elapsed(), entry.title()).max(slowest);
        }
    }
    println!("{count} kernels lowered in {:.1?}; the slowest: {slowest:.1?}", start.elapsed());
    assert!(count > 0 && refused.is_empty(), "{} were not:\n{}", refused.len(), refused.join("\n"));
}
