//! Offsets that would pass 2³¹, found at sizes that fit in memory.

use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::reference::RealTensor;
use ruda_test::{Check, Layouts, Operand, Sizes, dtype};

use crate::{sweep, units};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Offset {
    WidenedFirst,
    /// Products of a unit's position, or of what a remainder bounds, cannot grow.
    WithBoundedProducts,
    OfALoadedIndex,
    OfAStride,
    OfAPosition,
    Narrowed,
    Clamped,
}

#[cube(launch, address_type = "u64")]
fn first_of_each_page(
    pool: &Tensor<f32>,
    table: &[i32],
    y: &mut [f32],
    #[comptime] offset: Offset,
) {
    let at = match offset {
        Offset::OfAPosition => (CUBE_POS_X * CUBE_DIM_X + UNIT_POS_X) as usize,
        _ => ABSOLUTE_POS,
    };
    if at < y.len() {
        let (page, stride) = (table[at], pool.stride(0));
        y[at] = match offset {
            Offset::OfALoadedIndex => pool[(page * stride as i32) as usize],
            Offset::Narrowed => pool[i32::cast_from(page as usize * stride) as usize],
            Offset::Clamped => {
                pool[(page as u32 * stride as u32).min(pool.len() as u32 - 1) as usize]
            }
            Offset::OfAStride => {
                pool[page as usize * stride + (UNIT_POS_Y * stride as u32) as usize]
            }
            Offset::WithBoundedProducts => {
                let mut rest = page as u32;
                while rest > 16 {
                    rest /= 2;
                }
                let mut bounded =
                    ((UNIT_POS + rest % 16) * 70_000 + page as u32 / 65_536 * 65_536) as usize;
                for k in 0..8u32 {
                    bounded += (k * 8192 + (CUBE_POS_Y + 1) * 40_000 + (page as u32 >> 24) * 65_536)
                        as usize;
                }
                pool[page as usize * stride + bounded - bounded]
            }
            _ => pool[page as usize * stride],
        };
    }
}

fn passes(offset: Offset, large: &str) -> Result<(), String> {
    let sizes = |name| if name == large { Sizes::up_to(5).large() } else { Sizes::up_to(5) };
    let check = ["pages", "width", "n"]
        .into_iter()
        .fold(Check::new("pages"), |check, name| check.dim(name, sizes(name)));
    let check = check
        .input("pool", ["pages", "width"])
        .input("table", Operand::new(["n"]).dtype(dtype::I32).indices("pages"))
        .output("y", ["n"])
        .layouts(Layouts::Contiguous)
        .cases(16)
        .kernel(move |client, t| {
            let cubes = CubeCount::new_1d(t.dim("n").div_ceil(256) as u32);
            let (table, y) = (t.buffer_arg("table"), t.buffer_arg("y"));
            first_of_each_page::launch(client, cubes, units(256), t.arg("pool"), table, y, offset)
        })
        .reference(|t| {
            RealTensor::from_fn([t.dim("n")], |at| {
                t["pool"][[t.host("table").get::<i32>(at) as usize, 0]]
            })
        });
    sweep(check, |_| {}).map(drop).map_err(|error| error.to_string())
}

#[test]
fn a_narrow_product_that_grows_fails_a_large_check() {
    for (offset, large) in [
        (Offset::OfAStride, "width"),
        (Offset::OfAPosition, "n"),
        (Offset::Narrowed, "width"),
        (Offset::Clamped, "width"),
        (Offset::OfALoadedIndex, "width"),
    ] {
        assert!(
            passes(offset, large).is_err_and(|error| error.contains("[index-overflow]")),
            "{offset:?}"
        );
        assert_eq!(passes(offset, "none"), Ok(()));
    }
    let error = passes(Offset::OfALoadedIndex, "pages").unwrap_err();
    let finding = error.lines().skip_while(|line| !line.starts_with("[index")).take(5);
    assert_snapshot!(Vec::from_iter(finding).join("\n"), @r"
    [index-overflow] in `first_of_each_page`: a 32-bit product, here 16384 × 2, grows with the sizes and is only then widened into a 64-bit address, so it overflows past 2³¹ or 2³² elements
      multiplied by cube (0, 0, 0), plane 0, unit 0:
          if ABSOLUTE_POS < y.len() {
            table[ABSOLUTE_POS] * pool.stride(0)
      fix: cast the factors to `usize` first, and then multiply
    ");
}

#[test]
fn one_that_is_widened_first_or_cannot_grow_passes() {
    for large in ["pages", "width", "n"] {
        assert_eq!(passes(Offset::WidenedFirst, large), Ok(()));
        assert_eq!(passes(Offset::WithBoundedProducts, large), Ok(()));
    }
    assert_eq!(passes(Offset::OfAPosition, "pages"), Ok(()));
}
