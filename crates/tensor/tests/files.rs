//! Tensor files: what is written reads back, and no damage gives a panic.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ruda_test_tensor::{
    DType, DrawOptions, Layout, Tensor, TensorFile, TensorFilter, Tolerance, compare, draw,
};
use zip::write::SimpleFileOptions;

const EXTENSIONS: [&str; 3] = ["npy", "npz", "safetensors"];

fn tensor(dtype: DType, shape: &[usize], seed: u8) -> Tensor {
    let layout = Layout::row_major(shape).unwrap();
    let mask = if dtype == DType::Bool { 1 } else { u8::MAX };
    let bytes: Vec<u8> = (0..layout.len() * dtype.size())
        .map(|at| (at as u8 ^ seed).wrapping_mul(37) & mask)
        .collect();
    Tensor::new(Arc::new(bytes), 0, dtype, layout).unwrap()
}

fn encoded(extension: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(format!("x.{extension}"));
    TensorFile::of_one(&path, tensor(DType::F32, &[2, 3], 0)).write(&path).unwrap();
    std::fs::read(path).unwrap()
}

fn zipped(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file(name, SimpleFileOptions::default()).unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}

/// Each format, and a compressed archive.
fn samples() -> Vec<Vec<u8>> {
    EXTENSIONS.map(encoded).into_iter().chain([zipped("x.npy", &encoded("npy"))]).collect()
}

fn read(bytes: &[u8]) -> Result<TensorFile, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    TensorFile::read(file.path())
        .map_err(|error| error.to_string().split_once(": ").unwrap().1.into())
}

fn npy(descr: &str, shape: &str, data: usize) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        &vec![0; data],
    ]
    .concat()
}

fn safetensors(dtype: &str, shape: &str, end: u64, data: usize) -> Vec<u8> {
    let header =
        format!(r#"{{"x":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[0,{end}]}}}}"#);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; data]].concat()
}

/// Whatever opens must be usable too.
fn exercise(bytes: &[u8]) {
    for tensor in read(bytes).iter().flat_map(|file| file.tensors.values()) {
        let comparison =
            compare(tensor, tensor, &Tolerance::ExactBits, &TensorFilter::default()).unwrap();
        assert!(
            comparison.mismatches.is_none() && draw("x", tensor, &DrawOptions::default()).is_some()
        );
        assert!(tensor.statistics().nan <= tensor.layout().len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_dtype_and_order_reads_back(dtype in 0..15usize, shape in prop::collection::vec(0..4usize, 0..4), format in 0..3usize, seed: u8) {
        let (dtype, directory) = (DType::ALL[dtype], tempfile::tempdir().unwrap());
        let path = directory.path().join(format!("x.{}", EXTENSIONS[format]));
        let reversed = tensor(dtype, &shape, seed).permuted(&(0..shape.len()).rev().collect::<Vec<_>>()).unwrap();
        match TensorFile::of_one(&path, reversed.clone()).write(&path) {
            Ok(()) => prop_assert!(TensorFile::read(&path).unwrap().tensors["x"].is_identical(&reversed)),
            Err(error) => {
                prop_assert!(format < 2 && matches!(dtype, DType::BF16 | DType::E4M3 | DType::E5M2) && error.to_string().contains("use .safetensors"));
                prop_assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 0);
            }
        }
    }

    #[test]
    fn no_mutation_gives_a_panic(edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3u8, prop_oneof![any::<u8>(), 48..58u8, Just(255)]), 1..5)) {
        for mut bytes in samples() {
            for (at, how, byte) in &edits {
                let at = at.index(bytes.len());
                match how {
                    0 => bytes.insert(at, *byte),
                    _ => bytes[at] = *byte,
                }
            }
            exercise(&bytes);
        }
    }

    #[test]
    fn no_shape_gives_a_panic(shape in prop::collection::vec(prop_oneof![0..3u64, (0..64u32).prop_map(|bits| u64::MAX >> bits)], 0..5), data in 0..3usize) {
        exercise(&npy("'>u1'", &format!("({})", shape.iter().map(|extent| format!("{extent},")).collect::<String>()), data));
        exercise(&safetensors("U8", &format!("{shape:?}"), data as u64, data));
    }
}

#[test]
fn every_truncation_is_called_one() {
    for bytes in samples() {
        assert!(read(&bytes).is_ok());
        for end in 0..bytes.len() {
            assert!(
                read(&bytes[..end]).unwrap_err().contains("cut short"),
                "at {end} of {}: {:?}",
                bytes.len(),
                read(&bytes[..end])
            );
        }
    }
}

#[test]
fn each_refusal_names_its_cause() {
    let mut flipped = encoded("npz");
    let at = flipped.windows(2).position(|pair| pair == b" \n").unwrap() + 2;
    flipped[at] ^= 1;
    let files = [
        npy("'|O'", "(1,)", 9),
        npy("'<c8'", "(1,)", 8),
        npy("'<V2'", "(1,)", 2),
        npy("[('a', '<f4')]", "(1,)", 4),
        npy(&"[".repeat(3000), "(1,)", 4),
        npy("'<f4'", "(2,)", 12),
        npy("'<f4'", "(1000000000,)", 4),
        npy("'<f4'", "(1000000000000,)", 4),
        npy("'<f4'", "(4294967296, 4294967296, 0)", 0),
        npy("'<f4'", &format!("({})", "1,".repeat(65)), 4),
        npy("'<f4'", "(-1,)", 4),
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(),
        flipped,
        zipped("model/data.pkl", b""),
        zipped("notes.txt", b""),
        b"\x80\x04\x95\x10\0\0\0\0\0\0\0".to_vec(),
        safetensors("C64", "[1]", 8, 8),
        safetensors("F32", "[3]", 8, 8),
        safetensors("U8", "[9000000000]", 9_000_000_000, 8),
        b"1.0, 2.0, 3.0\n".to_vec(),
    ];
    insta::assert_snapshot!(files.map(|bytes| read(&bytes).unwrap_err()).join("\n"), @r#"
    it holds pickled Python objects, which are never loaded; save an array of numbers with `numpy.save`, or use safetensors
    its dtype `<c8` is not supported; use floats of up to 64 bits, integers or bool
    its dtype `<V2` is how NumPy saves bf16 and fp8, but does not say which format; use safetensors
    its dtype is structured; save each field by itself
    its dtype is structured, or its header is damaged
    it has bytes left over: its header claims 8 bytes of data, and it holds 12
    it is cut short: its header claims 4000000000 bytes of data, and it holds 4
    its header claims too much: shape [1000000000000] in this layout is past the limit of 16 GiB a tensor
    its header claims the shape [4294967296, 4294967296, 0], which no file can hold
    its rank is past the limit of 64
    its header is damaged (error parsing header: illegal value for key shape: (-1,))
    its header claims 4294967295 bytes, past the limit of 10000
    array "x": Invalid checksum
    it holds pickled Python objects, which are never loaded; save an array of numbers with `numpy.save`, or use safetensors
    it holds "notes.txt", which is no .npy array
    it holds pickled Python objects, which are never loaded; save an array of numbers with `numpy.save`, or use safetensors
    tensor "x": its dtype C64 is not supported
    its header is damaged (invalid shape, data type, or offset for tensor)
    it is cut short: its header claims 9000000000 bytes of data, and it holds 8
    it is no .npy, .npz or .safetensors file
    "#);
    assert!(TensorFile::read(Path::new(".")).unwrap_err().to_string().contains("not a plain file"));
}

#[test]
fn a_safetensors_file_that_starts_as_another_format_does_is_still_one() {
    for start in [*b"PK", *b"\x80\x02"] {
        let padding =
            usize::from(u16::from_le_bytes(start)) - (safetensors("U8", "[1]", 1, 0).len() - 8);
        let bytes = safetensors("U8", &format!("[1]{}", " ".repeat(padding)), 1, 1);
        assert!(bytes.starts_with(&start) && read(&bytes).unwrap().tensors.len() == 1);
    }
}

#[test]
fn a_save_clears_what_a_killed_one_left_and_spares_one_that_is_under_way() {
    let directory = tempfile::tempdir().unwrap();
    let [dead, live, path] = [".ruda-test-partial-dead", ".ruda-test-partial-live", "x.npy"]
        .map(|name| directory.path().join(name));
    std::fs::write(&dead, "half a file").unwrap();
    let writer = std::fs::File::create(&live).unwrap();
    writer.lock().unwrap();
    TensorFile::of_one(&path, tensor(DType::F32, &[2], 0)).write(&path).unwrap();
    assert_eq!([dead, live, path].map(|path| path.exists()), [false, true, true]);
}
