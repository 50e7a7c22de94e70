//! Each worked kernel against its reference, in every dtype and layout, at ragged shapes.

use cubecl::ir::ElemType;
use cubecl::prelude::Client;
use half::f16;
use ruda_test::{
    Element, HostData, StrideSpec, TestInput, TestTensor, Tolerance, assert_equals_within,
    capture_launch, sim,
};
use ruda_test_kernels::worked::{
    attention, cmma_matmul, elementwise, layer_norm, matmul, plane_reduction, reduction, softmax,
    transpose,
};
use ruda_test_kernels::{faulty, reference};

/// One choice of dtype and layouts.
struct Case {
    client: Client,
    dtype: ElemType,
    /// Of the inputs by seed, then of the output.
    layouts: [StrideSpec; 3],
}

fn cases() -> Vec<Case> {
    use StrideSpec::{Broadcast, ColMajor, PaddedRows, RowMajor};
    let layouts = [
        [RowMajor, RowMajor, RowMajor],
        [ColMajor, PaddedRows(3), PaddedRows(1)],
        [PaddedRows(1), ColMajor, ColMajor],
        [Broadcast(vec![0]), RowMajor.offset(128), RowMajor.offset(256)],
    ];
    let client = ruda_test::client();
    let mut cases = Vec::new();
    for client in if sim::Profile::of(&client).is_some() { sim::clients() } else { vec![client] } {
        for dtype in [f32::ELEM_TYPE, f16::ELEM_TYPE] {
            cases.extend(layouts.clone().map(|layouts| Case {
                client: client.clone(),
                dtype,
                layouts,
            }));
        }
    }
    cases
}

impl Case {
    fn input(&self, seed: u64, shape: &[usize], lo: f64, hi: f64) -> TestTensor {
        TestInput::builder(self.client.clone(), shape)
            .dtype(self.dtype)
            .stride(self.layouts[seed as usize % 2].clone())
            .uniform(seed, lo, hi)
            .generate_test_tensor()
    }

    /// Sums are in f32, so the error is theirs plus one rounding to the dtype.
    fn verify(&self, inputs: &[&TestTensor], expected: HostData, launch: impl FnOnce(&TestTensor)) {
        let output = TestInput::builder(self.client.clone(), expected.shape())
            .dtype(self.dtype)
            .stride(self.layouts[2].clone())
            .output()
            .generate_test_tensor();
        let tolerance =
            Tolerance::atol_rtol(2e-5, if self.dtype.size() == 2 { 1e-3 } else { 1e-5 });
        capture_launch(&self.client, &[&output.handle], || launch(&output))
            .validate(|| {
                inputs.iter().try_for_each(|input| input.read().map(drop))?;
                Ok(assert_equals_within(&output.read()?, &expected, &tolerance))
            })
            .enforce();
    }
}

const MATRICES: [[usize; 2]; 4] = [[1, 1], [3, 5], [17, 64], [2, 131]];

#[test]
fn scale_add_is_right() {
    for case in cases() {
        for shape in [&[300][..], &[3, 5], &[2, 7, 33]] {
            let (a, b) = (case.input(0, shape, -1.0, 1.0), case.input(1, shape, -1.0, 1.0));
            case.verify(&[&a, &b], reference::scale_add(1.5, &a.host, &b.host), |out| {
                elementwise::scale_add(&case.client, 1.5, &a.handle, &b.handle, &out.handle)
            });
        }
    }
}

#[test]
fn transpose_is_right() {
    for case in cases() {
        for shape in MATRICES {
            let x = case.input(0, &shape, -1.0, 1.0);
            case.verify(&[&x], x.host.permute([1, 0]), |y| {
                transpose::transpose(&case.client, &x.handle, &y.handle)
            });
        }
    }
}

#[test]
fn row_sum_is_right() {
    for case in cases() {
        for shape in MATRICES {
            let x = case.input(0, &shape, -1.0, 1.0);
            case.verify(&[&x], reference::row_sum(&x.host), |sums| {
                reduction::row_sum(&case.client, &x.handle, &sums.handle)
            });
        }
    }
}

#[test]
fn softmax_is_right_also_where_exp_would_overflow() {
    for case in cases() {
        for (shape, centre) in MATRICES.into_iter().zip([0.0, 200.0, 0.0, -200.0]) {
            let x = case.input(0, &shape, centre - 3.0, centre + 3.0);
            case.verify(&[&x], reference::softmax(&x.host), |y| {
                softmax::softmax(&case.client, &x.handle, &y.handle)
            });
        }
    }
}

#[test]
fn layer_norm_is_right() {
    for case in cases() {
        for shape in MATRICES {
            let x = case.input(0, &shape, 2.0, 6.0);
            let (gain, bias) =
                (case.input(1, &shape[1..], 0.5, 1.5), case.input(3, &shape[1..], -1.0, 1.0));
            case.verify(
                &[&x, &gain, &bias],
                reference::layer_norm(&x.host, &gain.host, &bias.host, 0.125),
                |y| {
                    layer_norm::layer_norm(
                        &case.client,
                        &x.handle,
                        &gain.handle,
                        &bias.handle,
                        0.125,
                        &y.handle,
                    )
                },
            );
        }
    }
}

#[test]
fn matmul_is_right() {
    for case in cases() {
        for [m, k, n] in [[1, 1, 1], [4, 3, 1], [16, 32, 16], [17, 33, 19], [3, 0, 2]] {
            let (a, b) = (case.input(0, &[m, k], -1.0, 1.0), case.input(1, &[k, n], -1.0, 1.0));
            case.verify(&[&a, &b], reference::matmul(&a.host, &b.host), |c| {
                matmul::matmul(&case.client, &a.handle, &b.handle, &c.handle)
            });
        }
    }
}

/// The cases whose device has a feature. If the device under test lacks it, a profile stands in.
fn cases_with(has: fn(&Client) -> bool) -> Vec<Case> {
    let mut cases = cases();
    if !cases.iter().any(|case| has(&case.client)) {
        cases.iter_mut().for_each(|case| case.client = sim::client(&sim::Profile::nvidia()));
    }
    cases.retain(|case| has(&case.client));
    cases
}

#[test]
fn plane_row_sum_is_right() {
    for case in cases_with(|client| client.features().plane.contains(cubecl::features::Plane::Ops))
    {
        for shape in MATRICES {
            let x = case.input(0, &shape, -1.0, 1.0);
            case.verify(&[&x], reference::row_sum(&x.host), |sums| {
                plane_reduction::plane_row_sum(&case.client, &x.handle, &sums.handle).unwrap()
            });
        }
    }
}

#[test]
fn cmma_matmul_is_right() {
    for case in cases_with(|client| !client.features().matmul.cmma.is_empty()) {
        for [m, k, n] in [[1, 1, 1], [16, 32, 16], [17, 33, 19]] {
            let (a, b) = (case.input(0, &[m, k], -1.0, 1.0), case.input(1, &[k, n], -1.0, 1.0));
            let [left, right] = [&a, &b].map(|operand| operand.host.cast(f16::ELEM_TYPE));
            let before = sim::activity().matrix_products;
            case.verify(&[&a, &b], reference::matmul(&left, &right), |c| {
                cmma_matmul::cmma_matmul(&case.client, &a.handle, &b.handle, &c.handle).unwrap()
            });
            assert!(
                sim::Profile::of(&case.client).is_none()
                    || sim::activity().matrix_products > before
            );
        }
    }
}

#[test]
fn attention_is_right() {
    for case in cases() {
        for [queries, keys, size, columns] in [[1, 1, 1, 1], [3, 70, 9, 67], [2, 128, 4, 5]] {
            let q = case.input(0, &[queries, size], -2.0, 2.0);
            let (k, v) = (
                case.input(1, &[keys, size], -2.0, 2.0),
                case.input(2, &[keys, columns], -1.0, 1.0),
            );
            case.verify(&[&q, &k, &v], reference::attention(&q.host, &k.host, &v.host), |out| {
                attention::attention(&case.client, &q.handle, &k.handle, &v.handle, &out.handle)
            });
        }
    }
}

#[test]
fn a_softmax_that_does_not_shift_is_caught_and_its_twin_is_not() {
    let client = ruda_test::client();
    let x =
        TestInput::builder(client.clone(), [2, 5]).uniform(0, 95.0, 100.0).generate_test_tensor();
    for (twin, passes) in [(faulty::Twin::Faulty, false), (faulty::Twin::Corrected, true)] {
        let y = TestInput::builder(client.clone(), [2, 5]).output().generate_test_tensor();
        faulty::softmax::unshifted(&client, twin, &x.handle, &y.handle);
        let comparison = ruda_test::compare(
            &y.read().unwrap(),
            &reference::softmax(&x.host),
            &Tolerance::epsilon(1e-5),
        );
        assert_eq!(comparison.unwrap().mismatches.is_none(), passes);
    }
}
