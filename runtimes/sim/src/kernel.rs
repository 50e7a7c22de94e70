//! One compile-time variant of a kernel, as it is lowered for one profile.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::OnceLock;

use ruda_test_engine::Executable;
use ruda_test_engine::mutate::{Mutation, mutations};
use ruda_test_engine::outline::{Fork, Key, forks};
use ruda_test_engine::program::{MemoryId, Place, Program};
use ruda_test_engine::vary::{Variable, Variation};

use crate::language::Language;
use crate::profile::{Compiler, Profile};
use crate::signature::Signature;

pub(crate) struct Kernel {
    pub language: Language,
    pub name: String,
    /// The path of its function, which its variants share.
    pub function: &'static str,
    pub signature: Signature,
    /// As it was built.
    pub program: Program,
    pub executable: Executable,
    /// The sizes that a plane may have, if there are several and the kernel could tell them apart.
    pub plane_sizes: Option<RangeInclusive<u32>>,
    forks: OnceLock<Vec<Fork>>,
    mutations: OnceLock<(Vec<Mutation>, HashMap<Key, usize>)>,
    literal: OnceLock<Executable>,
    has_exact_quotients: bool,
    variable: OnceLock<Variable>,
    varied: [OnceLock<Option<Executable>>; Variation::ALL.len()],
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Kernel {
    pub fn new(
        language: Language,
        name: String,
        function: &'static str,
        signature: Signature,
        program: Program,
        profile: &Profile,
    ) -> Self {
        let (executable, (forks, mutations, literal)) =
            (Executable::new(program.clone()), Default::default());
        let plane_sizes = Some(profile.plane_sizes(language)).filter(|sizes| {
            sizes.start() < sizes.end() && executable.program().depends_on_planes()
        });
        Self {
            language,
            name,
            function,
            signature,
            program,
            executable,
            plane_sizes,
            forks,
            mutations,
            literal,
            has_exact_quotients: profile.compiler != Compiler::Wgsl,
            variable: OnceLock::new(),
            varied: Default::default(),
        }
    }

    /// Whether `name` is the kernel's. A shader also goes by its file, or by that and its entry point, as in `blur.wgsl:main`.
    pub fn is_called(&self, name: &str) -> bool {
        let wanted = name.strip_suffix(&format!(":{}", self.name)).unwrap_or(name);
        let is_its_file = |file: &str| !wanted.is_empty() && Path::new(file).ends_with(wanted);
        name == self.name || self.program.source.file().is_some_and(is_its_file)
    }

    pub fn forks(&self) -> &[Fork] {
        self.forks.get_or_init(|| forks(&self.program))
    }

    fn indexed_mutations(&self) -> &(Vec<Mutation>, HashMap<Key, usize>) {
        self.mutations.get_or_init(|| {
            let all = mutations(&self.program);
            let positions = all.iter().enumerate().map(|(at, each)| (each.key, at)).collect();
            (all, positions)
        })
    }

    pub fn mutations(&self) -> &[Mutation] {
        &self.indexed_mutations().0
    }

    pub fn mutation(&self, key: Key) -> Option<&Mutation> {
        let (all, positions) = self.indexed_mutations();
        positions.get(&key).map(|&at| &all[at])
    }

    pub fn variable(&self) -> &Variable {
        self.variable.get_or_init(|| Variable::of(&self.program, self.has_exact_quotients))
    }

    /// What runs under a variation, or under none.
    pub fn varied(&self, variation: Option<Variation>) -> &Executable {
        let varied = variation.and_then(|variation| {
            let make = || self.variable().apply(&self.program, variation).map(Executable::new);
            self.varied[variation as usize].get_or_init(make).as_ref()
        });
        varied.unwrap_or(&self.executable)
    }

    /// What a tracer needs.
    pub fn literal(&self) -> &Executable {
        self.literal.get_or_init(|| Executable::literal(self.program.clone()))
    }
}

/// What messages call a memory or a local. `label` gives the name of the test tensor in a buffer.
pub(crate) fn name_of<'a>(
    program: &'a Program,
    place: Place,
    label: impl FnOnce(usize) -> Option<&'a str>,
) -> String {
    let number = match place {
        Place::Array(array) => return program.arrays[array.0].name.clone(),
        Place::Memory(memory) => memory.0,
    };
    let given = program.memories[number].name.as_deref();
    match number.checked_sub(program.buffers().count()) {
        Some(shared) => given.map_or_else(|| format!("shared{shared}"), String::from),
        // Beside the author's own lines stand the author's own names.
        None if program.source.is_quoted() => given.unwrap_or_default().into(),
        None => label(number).or(given).map_or_else(|| format!("arg{number}"), String::from),
    }
}

/// What follows a memory's name for its part of `size` bytes at this byte, such as `[3]` or `[3].mass`.
pub(crate) fn path(program: &Program, memory: MemoryId, byte: usize, size: usize) -> String {
    let layout = program.memories[memory.0].layout.as_ref();
    layout.map_or_else(|| format!("[{}]", byte / size), |layout| layout.path(byte, size))
}
