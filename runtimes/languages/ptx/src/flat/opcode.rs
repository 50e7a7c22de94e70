//! The instructions that the simulator runs, and names for those that it does not.

use strum::{Display, EnumString};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Opcode {
    // Arithmetic.
    Add,
    Sub,
    Mul,
    Mad,
    Mul24,
    Mad24,
    Sad,
    Div,
    Rem,
    Abs,
    Neg,
    Min,
    Max,
    Addc,
    Subc,
    Madc,
    Dp4a,
    Dp2a,
    Fma,
    Rcp,
    Sqrt,
    Rsqrt,
    Sin,
    Cos,
    Lg2,
    Ex2,
    Tanh,
    Testp,
    Copysign,
    // Bits.
    And,
    Or,
    Xor,
    Not,
    Cnot,
    Lop3,
    Shl,
    Shr,
    Shf,
    Popc,
    Clz,
    Bfind,
    Fns,
    Brev,
    Bfe,
    Bfi,
    Szext,
    Bmsk,
    Prmt,
    // Video.
    Vadd,
    Vsub,
    Vabsdiff,
    Vmin,
    Vmax,
    Vshl,
    Vshr,
    Vmad,
    Vset,
    Vadd2,
    Vsub2,
    Vavrg2,
    Vabsdiff2,
    Vmin2,
    Vmax2,
    Vset2,
    Vadd4,
    Vsub4,
    Vavrg4,
    Vabsdiff4,
    Vmin4,
    Vmax4,
    Vset4,
    // Comparisons and moves.
    Set,
    Setp,
    Selp,
    Slct,
    Mov,
    Cvt,
    Cvta,
    Isspacep,
    // Memory.
    Ld,
    Ldu,
    St,
    Atom,
    Red,
    Cp,
    Membar,
    Fence,
    // Warps and blocks.
    Shfl,
    Vote,
    Match,
    Redux,
    Activemask,
    Bar,
    Barrier,
    Mbarrier,
    Wmma,
    Mma,
    Ldmatrix,
    Movmatrix,
    // Control.
    Bra,
    Ret,
    Exit,
    Call,
    Trap,
    Brkpt,
    Brx,
    // Hints, which change no result.
    Prefetch,
    Prefetchu,
    Applypriority,
    Createpolicy,
    Nanosleep,
    Pmevent,
    /// The calls that the driver answers. No module can write these as opcodes.
    #[strum(serialize = "vprintf()")]
    Print,
    #[strum(serialize = "__assertfail()")]
    Assert,
    /// A call through a pointer that is no function's.
    #[strum(serialize = "call()")]
    WildCall,
    /// One of a function that has not returned.
    #[strum(serialize = "call(again)")]
    Recursion,
}

/// The features that are left out, each with the starts of the words that show an instruction or a register to be of it.
const LEFT_OUT: [(&str, &[&str]); 7] = [
    ("TMA", &["bulk", "tensormap"]),
    (
        "clusters",
        &["cluster", "ncluster", "shared::cluster", "mapa", "getctarank", "is_explicit_cluster"],
    ),
    ("textures", &["tex", "tld4", "txq", "istypep"]),
    ("surfaces", &["suld", "sust", "sured", "suq"]),
    ("the matrix units of sm_90 and later", &["wgmma", "tcgen05"]),
    ("sparse matrices", &["sp::"]),
    ("a stack that grows at run time", &["alloca", "stacksave", "stackrestore"]),
];

/// What a refusal calls an instruction or a register, given as its parts between dots.
pub(crate) fn left_out(parts: &[&str]) -> String {
    let is_of = |starts: &[&str]| {
        let mut parts = parts
            .iter()
            .map(|part| if *part == "sp" { "sp::" } else { part.trim_start_matches('%') });
        parts.any(|part| starts.iter().any(|start| part.starts_with(start)))
    };
    let text = format!("`{:.120}`", parts.join("."));
    match LEFT_OUT.iter().find(|(_, starts)| is_of(starts)) {
        Some((feature, _)) => format!("{feature} ({text})"),
        None => text,
    }
}
