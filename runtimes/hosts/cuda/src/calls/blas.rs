//! cuBLAS's handles, and its products of real matrices.

use ruda_test_sim::engine::memory::unpack;
use ruda_test_sim::engine::program::Scalar;
use ruda_test_wire::cuda::WORDS;

use crate::computations::{Factor, Matrices, Product};
use crate::findings::Role;
use crate::host::Host;
use crate::objects::{Blas, Work};
use crate::order::Handle;
use crate::rows::{Rows, Side};
use crate::status::{Result, Status, require, unknown};

/// `CUBLAS_OP_C`, which is the last operation. It transposes a real matrix, as `CUBLAS_OP_T` does.
const LAST_OPERATION: u32 = 2;

/// The release that it gives as its own.
const VERSION: [u32; 3] = [13, 0, 0];

/// How one function's list of arguments differs from the next one's.
#[derive(Clone, Copy)]
struct Form {
    /// The type of all that it takes. Otherwise a type follows each matrix, and that of the factors ends the list.
    scalar: Option<Scalar>,
    /// A stride follows each leading dimension, and a count the last of those.
    is_batched: bool,
}

fn size(word: u64, name: &str) -> Result<usize> {
    usize::try_from(word as i32)
        .map_err(|_| Status::InvalidValue.because(format!("{name} is negative")))
}

impl Host {
    fn blas(&mut self, handle: u64) -> Result<&mut Blas> {
        self.blas.get_mut(&Handle(handle)).ok_or_else(|| {
            Status::InvalidResourceHandle.because("that handle has been destroyed, or is none")
        })
    }

    /// The type that a `cudaDataType` names, or that of the factors under a `cublasComputeType_t`. C++ takes either for the latter.
    fn data_type(&self, number: u64) -> Result<Scalar> {
        Ok(match number as u32 {
            0 | 68 | 69 | 74 | 75 | 77 => Scalar::F32,
            1 | 70 | 71 => Scalar::F64,
            2 | 64 | 65 => Scalar::F16,
            14 => Scalar::BF16,
            _ => return Err(self.lacking("products of types other than f16, bf16, f32 and f64")),
        })
    }

    fn read_factor(&mut self, address: u64, scalar: Scalar, blas: Blas) -> Result<Factor> {
        if blas.are_factors_on_device {
            return Ok(Factor::OnDevice(Matrices::single(address, scalar)));
        }
        if let Some(start) =
            self.memory.find(address).filter(|it| !it.kind.is_shared()).map(|it| it.start)
        {
            return Err(self.found_wrong_side(Role::Operand("alpha or beta"), Some(start)));
        }
        let bytes = self.program.read(address, scalar.size() as u64)?;
        Ok(Factor::Given(scalar.decode(unpack(&bytes, bytes.len())).to_f64()))
    }

    /// Reads one matrix's arguments. The product takes it with this `shape`, after its `operation`.
    fn matrices(
        &self,
        next: &mut impl FnMut() -> u64,
        form: Form,
        (name, operation): (&str, u64),
        shape: [usize; 2],
    ) -> Result<Matrices> {
        require(operation as u32 <= LAST_OPERATION, "an operation is not one of cuBLAS's")?;
        let (address, is_transposed) = (next(), operation as u32 != 0);
        let scalar = form.scalar.map_or_else(|| self.data_type(next()), Ok)?;
        let (leading, shape) =
            (size(next(), name)?, if is_transposed { [shape[1], shape[0]] } else { shape });
        require(
            leading >= shape[0].max(1),
            &format!(
                "{name} is {leading}, which is less than the {} rows of its matrix",
                shape[0].max(1)
            ),
        )?;
        let stride = if form.is_batched { next() as i64 } else { 0 };
        Ok(Matrices { address, scalar, shape, leading, stride, is_transposed })
    }

    fn gemm(
        &mut self,
        form: Form,
        [handle, on_a, on_b, m, n, k, rest @ ..]: [u64; WORDS],
    ) -> Result {
        let (blas, [m, n, k]) =
            (*self.blas(handle)?, [size(m, "m")?, size(n, "n")?, size(k, "k")?]);
        let mut words = rest.into_iter();
        let next = &mut || words.next().expect("WORDS counts the longest list");
        let (alpha, a, b) = (
            next(),
            self.matrices(next, form, ("lda", on_a), [m, k])?,
            self.matrices(next, form, ("ldb", on_b), [k, n])?,
        );
        let (beta, c) = (next(), self.matrices(next, form, ("ldc", 0), [m, n])?);
        let count = if form.is_batched { size(next(), "the count of matrices")? } else { 1 };
        let scalar = form.scalar.map_or_else(|| self.data_type(next()), Ok)?;
        // A sum in f32 may have inputs and a result of 16 bits. Any other has its own type throughout.
        let is_listed = a.scalar == b.scalar
            && (c.scalar == a.scalar || c.scalar == scalar)
            && (a.scalar == scalar || scalar == Scalar::F32 && a.scalar.size() == 2);
        if !is_listed {
            return Err(Status::NotSupported.because(format!(
                "cuBLAS has no product of {} and {} into {} that sums in {scalar}",
                a.scalar, b.scalar, c.scalar
            )));
        } else if [m, n, count].contains(&0) {
            return Ok(());
        }
        let factors =
            [self.read_factor(alpha, scalar, blas)?, self.read_factor(beta, scalar, blas)?];
        let stream = self.stream(blas.stream)?;
        self.submit(
            stream,
            Work::Multiply(Box::new(Product { operands: [a, b, c], factors, count })),
        )
    }

    /// Copies a matrix to the device or from it. A vector is one row, whose increment is its leading dimension.
    fn move_matrix(
        &mut self,
        name: &str,
        [rows, columns, element, from, from_leading, to, to_leading]: [u64; 7],
        stream: Option<u64>,
    ) -> Result {
        let element = size(element, "the size of an element")? as u64;
        let extent = [size(rows, "a count")? as u64 * element, size(columns, "a count")? as u64, 1];
        let sides = if name.starts_with("cublasSet") {
            [Side::Either, Side::Device]
        } else {
            [Side::Device, Side::Either]
        };
        let end = |address, leading, side| {
            Ok(Rows {
                address,
                pitches: [size(leading, "a leading dimension")? as u64 * element, 0],
                side,
            })
        };
        let ends = [end(from, from_leading, sides[0])?, end(to, to_leading, sides[1])?];
        require(
            ends.iter().all(|it| it.pitches[0] >= extent[0].max(1)),
            "a leading dimension or an increment is too small",
        )?;
        // Packed columns are quicker to copy as one.
        let is_packed = ends.iter().all(|it| it.pitches[0] == extent[0]);
        self.submit_copy(
            ends,
            if is_packed { [extent[0].saturating_mul(extent[1]), 1, 1] } else { extent },
            stream,
        )
    }

    pub(super) fn blas_call(
        &mut self,
        name: &str,
        words @ [a, b, c, d, e, f, g, h, ..]: [u64; WORDS],
    ) -> Result {
        let form = |scalar| Form { scalar, is_batched: name.contains("StridedBatched") };
        match name {
            "cublasCreate_v2" | "cublasLtCreate" => {
                let handle = self.context().map(|_| self.new_handle())?;
                self.blas.insert(handle, Blas::default());
                self.program.put(a, handle.0)
            }
            "cublasDestroy_v2" | "cublasLtDestroy" => {
                self.blas(a).map(drop).map(|()| _ = self.blas.remove(&Handle(a)))
            }
            "cublasSetStream_v2" => self.blas(a).map(|it| it.stream = b),
            "cublasGetStream_v2" => {
                self.blas(a).map(|it| it.stream).and_then(|it| self.program.put(b, it))
            }
            "cublasSetPointerMode_v2" => {
                self.blas(a).map(|it| it.are_factors_on_device = b as u32 != 0)
            }
            "cublasGetPointerMode_v2" => self
                .blas(a)
                .map(|it| u32::from(it.are_factors_on_device))
                .and_then(|it| self.program.put(b, it)),
            "cublasSetMathMode" => self.blas(a).map(|it| it.math_mode = b as u32),
            "cublasGetMathMode" => {
                self.blas(a).map(|it| it.math_mode).and_then(|it| self.program.put(b, it))
            }
            "cublasSetAtomicsMode" => self.blas(a).map(|it| it.atomics_mode = b as u32),
            "cublasGetAtomicsMode" => {
                self.blas(a).map(|it| it.atomics_mode).and_then(|it| self.program.put(b, it))
            }
            "cublasGetVersion_v2" => {
                self.program.put(b, VERSION.iter().fold(0, |whole, part| 100 * whole + part))
            }
            "cublasGetProperty" => {
                let part = VERSION
                    .get(a as u32 as usize)
                    .ok_or_else(|| Status::InvalidValue.because("there is no such property"))?;
                self.program.put(b, *part)
            }
            "cublasSetVector" | "cublasGetVector" => {
                self.move_matrix(name, [1, a, b, c, d, e, f], None)
            }
            "cublasSetVectorAsync" | "cublasGetVectorAsync" => {
                self.move_matrix(name, [1, a, b, c, d, e, f], Some(g))
            }
            "cublasSetMatrix" | "cublasGetMatrix" => {
                self.move_matrix(name, [a, b, c, d, e, f, g], None)
            }
            "cublasSetMatrixAsync" | "cublasGetMatrixAsync" => {
                self.move_matrix(name, [a, b, c, d, e, f, g], Some(h))
            }
            // These choose among kernels, and none runs here.
            "cublasSetWorkspace_v2" | "cublasSetSmCountTarget" => self.blas(a).map(drop),
            "cublasHgemm" | "cublasHgemmStridedBatched" => {
                self.gemm(form(Some(Scalar::F16)), words)
            }
            "cublasSgemm_v2" | "cublasSgemmStridedBatched" => {
                self.gemm(form(Some(Scalar::F32)), words)
            }
            "cublasDgemm_v2" | "cublasDgemmStridedBatched" => {
                self.gemm(form(Some(Scalar::F64)), words)
            }
            "cublasGemmEx" | "cublasGemmStridedBatchedEx" => self.gemm(form(None), words),
            _ => Err(unknown()),
        }
    }
}
