//! Kernels with one fault each, beside their corrected twins.

pub mod softmax;

/// Which of a pair of kernels to run. They differ only where this is tested, at compile time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Twin {
    Faulty,
    Corrected,
}

impl Twin {
    pub fn is_faulty(self) -> bool {
        self == Self::Faulty
    }

    /// `faulty` for the faulty twin, and `corrected` for the other.
    pub fn pick<T>(self, faulty: T, corrected: T) -> T {
        if self.is_faulty() { faulty } else { corrected }
    }

    pub fn is_corrected(self) -> bool {
        self == Self::Corrected
    }
}
