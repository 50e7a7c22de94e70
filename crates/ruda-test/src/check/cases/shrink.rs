//! The cases to try in place of one that fails.

use super::{Case, Device, fitting, line};
use crate::check::declaration::Space;

const SEEDS: std::ops::Range<u64> = 0..6;
const SCHEDULES: std::ops::Range<u64> = 1..25;
/// Up to this product of dims, a case is cheap enough to vary two things at once.
const CHEAP_WORK: usize = 4096;

/// Simpler cases, boldest first. Each has a smaller dim, or the same dims and an earlier choice on
/// some other axis, so shrinking ends.
pub(in crate::check) fn candidates(case: &Case, space: &Space, devices: &[Device]) -> Vec<Case> {
    let simplest = Case::simplest(space, devices[0].clone());
    let mut all = Vec::new();
    let mut add = |change: &dyn Fn(&mut Case)| {
        let mut other = case.clone();
        change(&mut other);
        all.push(other);
    };

    add(&|other| other.schedule = 0);
    add(&|other| other.plane_size = None);
    add(&|other| other.variation = None);
    add(&|other| other.target = None);
    add(&|other| {
        for (size, &least) in other.dims.iter_mut().zip(&simplest.dims) {
            *size = least.min(*size);
        }
    });
    add(&|other| {
        for (own, first) in other.operands.iter_mut().zip(&simplest.operands) {
            own.layout = first.layout;
        }
    });
    for device in devices.iter().take_while(|&device| *device != case.device) {
        add(&|other| (other.device, other.plane_size) = (device.clone(), None));
    }
    for &dtype in space.dtypes.iter().take_while(|&&dtype| dtype != case.dtype) {
        add(&|other| other.dtype = dtype);
    }
    for (at, (_, values)) in space.scalars.iter().enumerate() {
        for &value in
            values.iter().take_while(|value| value.to_bits() != case.scalars[at].to_bits())
        {
            add(&|other| other.scalars[at] = value);
        }
    }
    for (at, &chosen) in case.variants.iter().enumerate() {
        (0..chosen).for_each(|value| add(&|other| other.variants[at] = value));
    }
    for (at, ((_, declared), choice)) in space.operands.iter().zip(&case.operands).enumerate() {
        add(&|other| other.operands[at].special = None);
        add(&|other| other.operands[at].planted = None);
        for layout in
            space.layouts_of(declared).into_iter().take_while(|&layout| layout != choice.layout)
        {
            add(&|other| other.operands[at].layout = layout);
        }
    }

    let below: Vec<Vec<usize>> = (0..case.dims.len()).map(|dim| below(case, space, dim)).collect();
    for (at, sizes) in below.iter().enumerate() {
        sizes.iter().for_each(|&size| add(&|other| other.dims[at] = size));
    }
    // Dims that must stay equal, or that fail only when they are, shrink together.
    for (at, sizes) in below.iter().enumerate() {
        for twin in (0..at).filter(|&twin| case.dims[twin] == case.dims[at]) {
            for &size in sizes.iter().filter(|size| below[twin].contains(size)) {
                add(&|other| (other.dims[at], other.dims[twin]) = (size, size));
            }
        }
    }

    // Values come after sizes: the kind that failed is the likeliest to fail at a smaller size too.
    for (at, ((_, declared), choice)) in space.operands.iter().zip(&case.operands).enumerate() {
        let kinds = space.values_of(declared).iter();
        for &values in kinds.filter(|&&values| declared.is_swept() && values < choice.values) {
            add(&|other| other.operands[at].values = values);
        }
    }
    add(&|other| other.smaller = 0);
    add(&|other| other.seed = 0);

    // A smaller size may fail only with another seed, schedule, kind of values or layout.
    for (dim, sizes) in below.iter().enumerate().filter(|_| case.work() <= CHEAP_WORK) {
        for &size in sizes.iter().take(2).chain(sizes.last()) {
            SEEDS.for_each(|seed| add(&|other| (other.dims[dim], other.seed) = (size, seed)));
            for schedule in SCHEDULES.filter(|_| case.schedule != 0) {
                add(&|other| (other.dims[dim], other.schedule) = (size, schedule));
            }
            for (at, (_, declared)) in space.operands.iter().enumerate() {
                for &values in space.values_of(declared).iter().filter(|_| declared.is_swept()) {
                    SEEDS.take(3).for_each(|seed| {
                        add(&|other| {
                            (other.dims[dim], other.operands[at].values, other.seed) =
                                (size, values, seed)
                        })
                    });
                }
                for layout in space.layouts_of(declared) {
                    add(&|other| (other.dims[dim], other.operands[at].layout) = (size, layout));
                }
            }
        }
    }

    let own = line(case, space);
    all.retain(|other| line(other, space) != own && other.exclusion(space).is_none());
    all
}

/// The smaller sizes of one dim. One that a constraint rules out gives way to its nearest that fit.
fn below(case: &Case, space: &Space, dim: usize) -> Vec<usize> {
    let mut sizes = space.dims[dim].1.below(case.dims[dim]);
    for size in sizes.clone() {
        let mut other = case.clone();
        other.dims[dim] = size;
        if !other.meets_constraints(space) {
            sizes.extend(fitting::nearest(space, &other, dim).iter().map(|fit| fit.dims[dim]));
        }
    }
    sizes.retain(|&size| size < case.dims[dim]);
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}
