//! A set of indices, as a few ranges.

use std::ops::Range;

/// The ranges that are given before the rest is only counted.
const LISTED: usize = 4;

/// Such as `x[0, 16..20], x[1..3, 0]`. The indices have one rank.
pub fn ranges(name: &str, indices: Vec<Vec<usize>>) -> String {
    let mut boxes: Vec<Vec<Range<usize>>> =
        indices.iter().map(|index| index.iter().map(|&at| at..at + 1).collect()).collect();
    for axis in (0..boxes.first().map_or(0, Vec::len)).rev() {
        let others = |ranges: &[Range<usize>]| {
            let others = ranges[..axis].iter().chain(&ranges[axis + 1..]);
            Vec::from_iter(others.map(|range| (range.start, range.end)))
        };
        boxes.sort_by_cached_key(|ranges| (others(ranges), ranges[axis].start));
        boxes.dedup_by(|next, kept| {
            let joins = next[axis].start <= kept[axis].end && others(next) == others(kept);
            if joins {
                kept[axis].end = next[axis].end;
            }
            joins
        });
    }
    boxes.dedup();
    boxes.sort_by_cached_key(|ranges| Vec::from_iter(ranges.iter().map(|range| range.start)));
    let text = |ranges: &Vec<Range<usize>>| {
        let axis = |range: &Range<usize>| {
            if range.len() == 1 { range.start.to_string() } else { format!("{range:?}") }
        };
        format!("{name}[{}]", Vec::from_iter(ranges.iter().map(axis)).join(", "))
    };
    let listed = Vec::from_iter(boxes.iter().take(LISTED).map(text)).join(", ");
    match boxes
        .iter()
        .skip(LISTED)
        .map(|ranges| ranges.iter().map(Range::len).product::<usize>())
        .sum()
    {
        0usize => listed,
        more => format!("{listed} {}", ruda_test_words::and_more(more)),
    }
}

#[cfg(test)]
mod tests {
    use super::ranges;

    #[test]
    fn neighbours_join_on_every_axis() {
        let block = (1..3).flat_map(|row| (4..7).map(move |column| vec![row, column]));
        assert_eq!(
            ranges("x", block.chain([vec![0, 16], vec![0, 16]]).collect()),
            "x[0, 16], x[1..3, 4..7]"
        );
        assert_eq!(
            ranges("x", (0..6).map(|at| vec![2 * at]).collect()),
            "x[0], x[2], x[4], x[6] and 2 more"
        );
    }
}
