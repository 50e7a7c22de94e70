//! Sends each builtin function to the file that lowers its kind.

use naga::MathFunction;
use ruda_test_engine::program::{Layout, Parts};

use super::Lowerer;
use super::value::{Lane, Lanes};
use crate::error::Result;

impl Lowerer<'_> {
    /// Lowers a call of a builtin function. `first` is the layout of the first argument.
    pub(super) fn builtin(
        &mut self,
        function: MathFunction,
        args: &[Lanes],
        first: &Layout,
    ) -> Result<Vec<Lane>> {
        // Fill the unused places with the first argument, so that every function gets four.
        let args: [&[Lane]; 4] = std::array::from_fn(|at| &**args.get(at).unwrap_or(&args[0]));
        let columns = if let Parts::List { len: Some(len), .. } = first.parts { len } else { 1 };
        if let Some(lanes) =
            self.geometry(function, args, columns).or_else(|| self.packing(function, args))
        {
            return Ok(lanes);
        }
        if let MathFunction::Modf | MathFunction::Frexp = function {
            let split = if function == MathFunction::Modf { Self::modf } else { Self::frexp };
            let (first, second): (Vec<_>, Vec<_>) =
                args[0].iter().map(|&lane| split(self, lane)).unzip();
            return Ok([first, second].concat());
        }
        let mut is_known = true;
        let lanes = self.each(args, |this, lanes| {
            let lane = this.math(function, lanes).or_else(|| this.bits(function, lanes));
            is_known &= lane.is_some();
            lane.map_or(lanes[0], |result| this.open_builtin(function, lanes, result))
        });
        if is_known { Ok(lanes) } else { self.unknown() }
    }
}
