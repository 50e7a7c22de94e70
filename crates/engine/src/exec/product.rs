//! Runs a [`Product`].

use half::slice::HalfFloatSliceExt;
use multiversion::multiversion;

use super::machine::Machine;
use crate::event::Observer;
use crate::program::{Product, Scalar, TF32_DROPPED};

const LINES: usize = Product::LINES;
const LANES: usize = Product::LANES;

/// Puts the elements of these words in `out`, in their order.
#[inline(always)]
fn widen(ty: Scalar, words: &[u32], out: &mut [f32]) {
    match ty {
        Scalar::F16 => bytemuck::cast_slice::<_, half::f16>(words).convert_to_f32_slice(out),
        Scalar::BF16 => {
            for (pair, word) in out.as_chunks_mut::<2>().0.iter_mut().zip(words) {
                *pair = [word << 16, word & !0xffff].map(f32::from_bits);
            }
        }
        _ => out
            .iter_mut()
            .zip(words)
            .for_each(|(out, word)| *out = f32::from_bits(word & !TF32_DROPPED)),
    }
}

/// Adds the products of `planes` planes to their `sums`. A line of a tile has `LEN` elements.
#[inline(always)]
fn accumulate<const LEN: usize>(elements: &[f32], sums: &mut [f32], planes: usize) {
    let (tiles, sums) = (
        elements.as_chunks::<LEN>().0.as_chunks::<LINES>().0,
        sums.as_chunks_mut::<LINES>().0.as_chunks_mut::<LINES>().0,
    );
    let pairs = sums.len() / planes;
    let depth = tiles.len() / planes / (pairs + 1);
    for (plane, step) in (0..planes).flat_map(|plane| (0..depth).map(move |step| (plane, step))) {
        let columns = &tiles[(depth * pairs + step) * planes + plane];
        let across: [[f32; LINES]; LEN] =
            std::array::from_fn(|at| std::array::from_fn(|column| columns[column][at]));
        for pair in 0..pairs {
            for (row, factors) in sums[pair * planes + plane]
                .iter_mut()
                .zip(&tiles[(step * pairs + pair) * planes + plane])
            {
                let mut own = *row;
                for at in 0..LEN {
                    for column in 0..LINES {
                        own[column] = factors[at].mul_add(across[at][column], own[column]);
                    }
                }
                *row = own;
            }
        }
    }
}

/// It is generic so that the calling crate compiles it.
#[multiversion(targets("x86_64+avx2+fma"))]
fn multiply<O: Observer>(machine: &mut Machine<'_, O>, product: &Product) {
    let Machine { registers, active, factors: [elements, sums], .. } = machine;
    let (first, end) = (active.span.start.next_multiple_of(LANES), active.span.end / LANES * LANES);
    let (span, in_a_word) = (first..end.max(first), if product.ty == Scalar::TF32 { 1 } else { 2 });
    if span.is_empty() {
        return product.dst.iter().for_each(|&dst| registers.fill(dst, 0, active));
    }
    elements.resize((product.a.len() + product.b.len()) * span.len() * in_a_word, 0.0);
    for (value, out) in
        product.a.iter().chain(&product.b).zip(elements.chunks_exact_mut(span.len() * in_a_word))
    {
        registers.spell(value.low, &span);
        widen(product.ty, &registers.row(value.low)[span.clone()], out);
    }
    // The two values of a pair take turns, which makes each tile of sums whole rows.
    sums.resize(product.sums.len() * span.len(), 0.0);
    for (pair, out) in
        product.sums.as_chunks::<2>().0.iter().zip(sums.chunks_exact_mut(2 * span.len()))
    {
        pair.iter().for_each(|value| registers.spell(value.low, &span));
        let [even, odd] = pair.map(|value| &registers.row(value.low)[span.clone()]);
        for ((out, &even), &odd) in out.as_chunks_mut::<2>().0.iter_mut().zip(even).zip(odd) {
            *out = [f32::from_bits(even), f32::from_bits(odd)];
        }
    }
    match in_a_word {
        1 => accumulate::<{ Product::GROUP }>(elements, sums, span.len() / LANES),
        _ => accumulate::<{ 2 * Product::GROUP }>(elements, sums, span.len() / LANES),
    }
    for (number, dst) in product.dst.iter().enumerate() {
        let pairs =
            &bytemuck::cast_slice::<_, [u32; 2]>(sums)[number / 2 * span.len()..][..span.len()];
        registers.write(
            dst.low,
            active,
            #[inline(always)]
            |_, out| {
                for (out, &[even, odd]) in out[first - active.span.start..].iter_mut().zip(pairs) {
                    *out = if number % 2 == 0 { even } else { odd };
                }
                if !(active.dense && active.span == span) {
                    let partial = active.planes(LANES).filter(|units| units.len() < LANES);
                    partial
                        .flatten()
                        .for_each(|&unit| out[usize::from(unit) - active.span.start] = 0);
                }
            },
        );
    }
}

impl<O: Observer> Machine<'_, O> {
    #[inline(never)]
    pub(super) fn product(&mut self, product: &Product) {
        multiply(self, product);
        self.steps += (product.a.len() * self.active.span.len() / LANES) as u64;
    }
}
