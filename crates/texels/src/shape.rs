//! Where texels lie. A texture holds its levels in order, each as packed slices of packed rows.

use std::ops::Range;

use crate::format::TexelFormat;

/// The layers that make one cube.
pub const FACES: u32 = 6;

/// The size of a whole texture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// The width, the height and the slices of its first level. A slice is a layer of an array, or one depth of a volume.
    pub size: [u32; 3],
    /// How many levels it has.
    pub levels: u32,
    /// Whether its slices halve from level to level, as a volume's do.
    pub is_volume: bool,
    /// The width and the height of the texels that are stored together. Only a compressed format has more than one.
    pub block: [u32; 2],
}

/// Some slices of one level, counted in blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Level {
    /// The blocks that lie before it.
    pub start: u64,
    /// Its width, its height and its slices.
    pub size: [u32; 3],
}

/// What a shader sees of a texture. Its first level starts its binding.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct View {
    /// The format in which it is read and written.
    pub format: TexelFormat,
    /// At least one.
    pub levels: Vec<Level>,
}

impl Level {
    /// The blocks that it covers.
    pub fn blocks(&self) -> Range<u64> {
        self.start..self.start + self.size.map(u64::from).iter().product::<u64>()
    }

    /// Only these of its slices.
    pub fn slices(self, slices: Range<u32>) -> Self {
        let [width, height, _] = self.size;
        let start = self.start + u64::from(slices.start) * u64::from(width) * u64::from(height);
        Self { start, size: [width, height, slices.end - slices.start] }
    }
}

impl Shape {
    /// Its levels, largest first.
    pub fn each_level(self) -> impl Iterator<Item = Level> {
        let [width, height, slices] = self.size;
        (0..self.levels).scan(0, move |start, number| {
            let halved = |extent: u32| extent.checked_shr(number).unwrap_or(0).max(1);
            let slices = if self.is_volume { halved(slices) } else { slices };
            let size = [
                halved(width).div_ceil(self.block[0]),
                halved(height).div_ceil(self.block[1]),
                slices,
            ];
            let level = Level { start: *start, size };
            *start = level.blocks().end;
            Some(level)
        })
    }

    /// The blocks of all its levels.
    pub fn blocks(self) -> u64 {
        self.each_level().last().map_or(0, |level| level.blocks().end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_halve_down_to_one_and_layers_do_not() {
        let levels = |is_volume, block| {
            let shape = Shape { size: [5, 2, 4], levels: 3, is_volume, block };
            Vec::from_iter(shape.each_level().map(|level| (level.start, level.size)))
        };
        assert_eq!(levels(false, [1, 1]), [(0, [5, 2, 4]), (40, [2, 1, 4]), (48, [1, 1, 4])]);
        assert_eq!(levels(true, [1, 1]), [(0, [5, 2, 4]), (40, [2, 1, 2]), (44, [1, 1, 1])]);
        assert_eq!(levels(false, [4, 4]), [(0, [2, 1, 4]), (8, [1, 1, 4]), (12, [1, 1, 4])]);
    }
}
