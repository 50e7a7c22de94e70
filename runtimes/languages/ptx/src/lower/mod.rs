//! Makes a kernel a program for the engine.
//!
//! [`state`] holds what is known on the way, [`control`] walks the blocks, and each other file lowers one family of instructions.

mod access;
mod arithmetic;
mod atomic;
mod barriers;
mod bits;
mod compare;
mod control;
mod convert;
mod dispatch;
mod float;
mod forks;
mod integer;
mod kernel;
mod matrix;
mod memories;
mod moves;
mod places;
mod print;
mod registers;
mod state;
mod step;
mod text;
mod transfer;
mod video;
mod warp;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ruda_test_engine::language::{Family, Translation};
use ruda_test_engine::program::{Builder, Invalid, Liberty};

use self::kernel::Kernel;
use self::memories::Memories;
use self::places::Places;
use self::state::Lowerer;
use crate::dialect::{Cuda, Triton};
use crate::files::Files;
use crate::flow::{Graph, Order, Pointers, Usage};
use crate::plan::{Extra, Plan};
use crate::signature::Signature;
use crate::syntax::Entry;
use crate::{Error, Result, flat};

/// What CUDA permits, and what its compilers leave in a right kernel.
const LIBERTIES: [Liberty; 6] = [
    Liberty::RacyLoads,
    Liberty::EarlyExits,
    Liberty::OrderedCubes,
    Liberty::Aliases,
    Liberty::Packing,
    Liberty::WrappingSums,
];

/// Triton's compiler has every thread that holds an element store it to shared memory, after sums that it may fuse. Its authors can branch
/// only on what all threads share. Threads part only inside the math library, which touches none of their tensors.
const TRITONS_LIBERTIES: [Liberty; 2] = [Liberty::Replicas, Liberty::Convergent];

/// A kernel as a program, and the buffers that this takes after those of its plan.
#[derive(Debug, Clone)]
pub struct Lowered {
    /// The program.
    pub translation: Translation,
    /// What each further buffer holds.
    pub extras: Vec<Extra>,
    /// It loads pointers, so its plan must have every buffer that it may reach through them.
    pub follows_pointers: bool,
}

/// Refuses a launch that the kernel's own directives rule out.
fn check_launch(entry: Entry, plan: &Plan) -> Result<()> {
    let (function, dim) = (entry.function(), plan.cube_dim);
    let units = dim.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    match (&function.cluster, function.required_dim, function.most_units) {
        (Some(directive), ..) => Err(Error::Unsupported(format!("clusters (`.{directive}`)"))),
        (_, Some(required), _) if required != dim => Err(Error::Refused(format!(
            "it was compiled for blocks of {required:?}, and not of {dim:?}"
        ))),
        (.., Some(most)) if units > most => Err(Error::Refused(format!(
            "a block of {units} threads is past its `__launch_bounds__` of {most}"
        ))),
        _ => Ok(()),
    }
}

/// Translates a kernel for planes of 32.
pub fn translate(entry: Entry, plan: &Plan, files: &Files) -> Result<Lowered> {
    check_launch(entry, plan)?;
    let mut signature = Signature::new(entry, files);
    for (parameter, name) in signature.parameters.iter_mut().zip(plan.triton_names.iter().flatten())
    {
        parameter.name = Some(name.clone());
    }
    let mut flat = flat::read(entry, &signature)?;
    let pointed_to = memories::add_pointed_to(&mut flat);
    let mut graph = Graph::new(&flat)?;
    let (order, usage) = (Order::new(&graph)?, Usage::new(&flat, &graph)?);
    let mut pointers = Pointers::new(&flat, &graph, &usage, plan);
    pointers.escaped.extend(pointed_to);
    control::turn_branches(&mut flat, &mut graph, &order, &usage);
    let guesses = crate::flow::guesses(&flat, &usage, &pointers);
    let name = entry.short_title();
    let is_nvidias = ["thrust::", "cub::"].iter().any(|scope| name.starts_with(scope));
    // Triton's PTX may also come through the driver or a `SourceKernel`. It fixes the size of its blocks, and has this name for shared memory.
    let is_tritons = plan.triton_names.is_some()
        || entry.required_dim().is_some() && flat.symbols.iter().any(|it| it.name == "global_smem");
    // A launch by Triton runs alone, so no other work reads its atomics either.
    let is_relaxed = plan.triton_names.is_some() && !kernel::reads_atomics(&flat, &usage);
    let kernel = Kernel {
        flat,
        graph,
        order,
        usage,
        pointers,
        guesses,
        plan,
        signature,
        is_nvidias,
        is_tritons,
        is_relaxed,
    };

    let mut program = Builder::new(plan.cube_dim);
    LIBERTIES.into_iter().for_each(|liberty| program.permit(liberty));

    TRITONS_LIBERTIES
        .into_iter()
        .filter(|_| is_tritons)
        .for_each(|liberty| program.permit(liberty));
    let mut places = Places::new(&kernel.flat, files);
    let (memories, extras) = Memories::new(&kernel, &mut places, &mut program)?;
    let shared_bytes = memories.shared_bytes;
    let mut lowerer = Lowerer::new(&kernel, program, memories, places);
    lowerer.blocks()?;
    let Lowerer { mut program, places, .. } = lowerer;
    program.quote(places.listing);
    let program = program.finish().map_err(|invalid| match invalid {
        Invalid::TooLarge => Error::Unsupported(invalid.to_string()),
        _ => Error::Invalid(format!("it could not be translated: {invalid}")),
    })?;

    let own_text = || &entry.module.text[entry.function().body.clone().unwrap_or_default()];
    let family = (crate::names::bare(&name), files.source.as_deref().unwrap_or_else(own_text));
    let family = Family(BuildHasherDefault::<DefaultHasher>::new().hash_one(family));
    let (title, choices) = (name.clone(), Vec::new());
    let translation = Translation {
        name,
        title,
        family,
        choices,
        program,
        shared_bytes,
        is_portable: false,
        dialect: if plan.triton_names.is_some() { &Triton } else { &Cuda },
    };
    Ok(Lowered { translation, extras, follows_pointers: kernel.follows_pointers() })
}
